#pragma once

#include <cstdint>

namespace dl4cpp::nd::cpu::simd {

enum class Reduction : uint8_t { Sum, Product, Max, Min };

/// out[r] = the reduction of row r of x [rows, length].
void reduceRows(Reduction reduction, const float* x, int64_t rows, int64_t length, float* out);

/// out[c] = the reduction over r of x[r * stride + c].
void reduceColumns(Reduction reduction, const float* x, int64_t rows, int64_t columns, int64_t stride, float* out);

}  // namespace dl4cpp::nd::cpu::simd
