#pragma once

#include "engine/backend.h"

namespace dl4cpp::nd::cpu {

/// Copies between any two layouts and dtypes of one shape.
Kernel prepareCopy(const Argument& from, const Argument& to);

/// to[c * toStride + r] = from[r * fromStride + c], on the calling thread.
void transpose(const float* from, int64_t fromStride, float* to, int64_t toStride, int64_t rows, int64_t columns);

}  // namespace dl4cpp::nd::cpu
