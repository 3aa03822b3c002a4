#pragma once

#include <cstdint>

namespace dl4cpp::nd::cpu::simd {

/// data[row * rowStride + column * columnStride]
struct Matrix {
  const float* data;
  int64_t rowStride;
  int64_t columnStride;
  int64_t rows;
  int64_t columns;
};

}  // namespace dl4cpp::nd::cpu::simd
