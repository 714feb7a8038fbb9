#include "miniflow.h"

namespace {

struct Pool : miniflow::OpKernel {
  Pool() { miniflow::Register(miniflow::NewString(), this); }
  int Compute(int input) override { return input / 2; }
} pool;

}  // namespace
