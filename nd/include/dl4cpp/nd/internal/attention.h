#pragma once

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// Computes `attention` with a `bias` that is added to the scaled scores, and broadcasts to [B, heads, Tq, Tk]. It may
/// be absent. A query whose bias is minus infinity for every key gives zeros.
Tensor biasedAttention(const Tensor& queries, const Tensor& keys, const Tensor& values, int64_t heads,
                       const Tensor& bias);

}  // namespace dl4cpp::nd
