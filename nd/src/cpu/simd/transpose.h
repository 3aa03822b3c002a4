#pragma once

#include <cstdint>

namespace dl4cpp::nd::cpu::simd {

/// to[c * toStride + r] = from[r * fromStride + c], on the calling thread.
void transpose(const float* from, int64_t fromStride, float* to, int64_t toStride, int64_t rows, int64_t columns);

}  // namespace dl4cpp::nd::cpu::simd
