// A framework in miniature. Like TensorFlow 1.x, it is built with the old string ABI.
#pragma once
#include <string>

namespace miniflow {

class OpKernel {
 public:
  virtual ~OpKernel();
  virtual int Compute(int input) = 0;
};

std::string NewString();
void Register(const std::string& name, OpKernel* kernel);

}  // namespace miniflow
