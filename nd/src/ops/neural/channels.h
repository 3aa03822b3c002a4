#pragma once

#include "dl4cpp/nd/op.h"
#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"

// These functions serve vectors with one value per channel, such as biases.
namespace dl4cpp::nd {

/// Returns `vector`, shaped to broadcast along `axis` of a tensor of `rank`.
inline Tensor along(const Tensor& vector, int64_t rank, int64_t axis = 1) {
  Shape shape(rank, 1);
  shape[axis] = vector.size();
  return vector.reshape(shape);
}

inline Tensor plusBias(const Tensor& x, const Tensor& bias, int64_t axis = 1) {
  return bias.defined() ? x + along(bias, x.rank(), axis) : x;
}

inline Axes allButChannels(int64_t rank) {
  Axes axes = allAxes(rank);
  axes.erase(axes.begin() + 1);
  return axes;
}

inline Tensor biasGradient(const Tensor& gradient) { return sum(gradient, allButChannels(gradient.rank())); }

}  // namespace dl4cpp::nd
