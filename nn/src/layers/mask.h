#pragma once

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nn {

/// `mask` with the rank of `x` [B, C, ...]. It may be one of examples, of steps or pixels, or of single values.
nd::Tensor alignMask(const nd::Tensor& mask, const nd::Tensor& x);

}  // namespace dl4cpp::nn
