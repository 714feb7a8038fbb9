#include "miniflow.h"

#include <map>

namespace miniflow {

OpKernel::~OpKernel() {}

std::string NewString() { return "pool"; }

void Register(const std::string& name, OpKernel* kernel) {
  static std::map<std::string, OpKernel*> kernels;
  kernels[name] = kernel;
}

}  // namespace miniflow
