#pragma once

#include <functional>

#include "dl4cpp/nd/op.h"
#include "dl4cpp/nd/ops/neural.h"

namespace dl4cpp::nd {

/// This says how a kernel slides along one spatial axis.
struct WindowAxis {
  int64_t size = 1;  ///< This is the input's size.
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  int64_t extent() const { return dilation * (kernel - 1) + 1; }
  int64_t positions() const { return (before + size + after - extent()) / stride + 1; }

  /// Returns the input index that `cell` of the kernel reads at `position`. Outside [0, size) it is padding.
  int64_t source(int64_t position, int64_t cell) const { return position * stride + cell * dilation - before; }
};

/// This is a sliding window over an input [B, C, ...], checked and with its defaults filled in.
struct Window {
  Window(const Shape& input, const Shape& kernel, const Attributes& attributes);

  /// Returns the value of `member` on each axis.
  template <class Member>
  Shape each(Member member) const {
    Shape values;
    for (const WindowAxis& axis : axes) values.push_back(std::invoke(member, axis));
    return values;
  }

  int64_t cellCount() const { return elementCount(each(&WindowAxis::kernel)); }
  int64_t positionCount() const { return elementCount(each(&WindowAxis::positions)); }

  /// Returns `leading`, followed by the number of positions along each axis.
  Shape outputShape(Shape leading) const;

  std::vector<WindowAxis> axes;
};

Attributes attributesOf(const Sliding& sliding);

/// Returns a shape without its first two axes.
Shape spatial(const Shape& shape);

/// This is `patches`, with the sliding given as attributes.
Tensor patchesOf(const Tensor& x, const Shape& kernel, const Attributes& sliding, double padding = 0);

/// This is the transpose of `patches`. It adds each cell back to where it came from, in a tensor of shape `input`.
Tensor foldPatches(const Tensor& cells, const Shape& input, const Shape& kernel, const Attributes& sliding);

}  // namespace dl4cpp::nd
