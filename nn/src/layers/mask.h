#pragma once

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nn {

/// Gives the shape of a mask of the steps of `x`, a sequence, or of the examples of anything else.
inline nd::Shape maskShape(const nd::Tensor& x) { return {x.dim(0), x.rank() == 3 ? x.dim(2) : 1}; }

/// Gives `mask` if it has that shape, and otherwise an absent tensor.
inline nd::Tensor maskIfFitting(const nd::Tensor& mask, const nd::Tensor& x) {
  return mask.defined() && mask.shape() == maskShape(x) ? mask : nd::Tensor();
}

/// Throws an InputError for a mask that should have had the shape `expected` to go with `x`.
[[noreturn]] void failToMask(const nd::Tensor& mask, const nd::Tensor& x, const nd::Shape& expected);

/// Gives `mask` with the rank of `x` [B, C, ...]. It may be one of examples, of steps or pixels, or of single values.
nd::Tensor alignMask(const nd::Tensor& mask, const nd::Tensor& x);

}  // namespace dl4cpp::nn
