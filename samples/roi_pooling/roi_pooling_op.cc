// Max-pools each region of interest of an image into a grid of fixed size.
// Builds against every TensorFlow from 1.2 on.

#include <algorithm>
#include <limits>

#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"

using namespace tensorflow;

REGISTER_OP("RoiPooling")
    .Attr("size: int >= 1")
    .Input("image: float")    // [height, width]
    .Input("regions: int32")  // [count, 4]: top, left, bottom, right; the ends are excluded
    .Output("pooled: float"); // [count, size, size]

class RoiPoolingOp : public OpKernel {
 public:
  explicit RoiPoolingOp(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("size", &size_));
  }

  void Compute(OpKernelContext* context) override {
    const auto image = context->input(0).matrix<float>();
    const auto regions = context->input(1).matrix<int>();
    CHECK_EQ(regions.dimension(1), 4);

    Tensor* output = nullptr;
    const TensorShape shape({regions.dimension(0), size_, size_});
    OP_REQUIRES_OK(context, context->allocate_output(0, shape, &output));
    auto pooled = output->tensor<float, 3>();

    for (int n = 0; n < regions.dimension(0); ++n) {
      const int top = std::max(regions(n, 0), 0), left = std::max(regions(n, 1), 0);
      const int height = std::min<int>(regions(n, 2), image.dimension(0)) - top;
      const int width = std::min<int>(regions(n, 3), image.dimension(1)) - left;
      for (int row = 0; row < size_; ++row) {
        for (int column = 0; column < size_; ++column) {
          float best = std::numeric_limits<float>::lowest();
          for (int y = Start(row, height); y < End(row, height); ++y) {
            for (int x = Start(column, width); x < End(column, width); ++x) {
              best = std::max(best, image(top + y, left + x));
            }
          }
          pooled(n, row, column) = height > 0 && width > 0 ? best : 0;
        }
      }
    }
  }

 private:
  int Start(int cell, int extent) const { return cell * extent / size_; }
  int End(int cell, int extent) const { return ((cell + 1) * extent + size_ - 1) / size_; }

  int size_;
};

REGISTER_KERNEL_BUILDER(Name("RoiPooling").Device(DEVICE_CPU), RoiPoolingOp);
