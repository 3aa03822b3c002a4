#pragma once

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// Returns `softmaxCrossEntropy` along axis 1 for labels that are class numbers, in int64 and without that axis.
[[nodiscard]] Tensor sparseSoftmaxCrossEntropy(const Tensor& logits, const Tensor& classes);

}  // namespace dl4cpp::nd
