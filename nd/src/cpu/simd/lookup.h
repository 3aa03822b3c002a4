#pragma once

#include <cstdint>
#include <span>

#include "cpu/simd/matrix.h"

// The rows that are read lie anywhere in memory, so each is prefetched.
namespace dl4cpp::nd::cpu::simd {

/// to[i] = table[rows[i]], where `to` is row-major.
void copyRows(const Matrix& table, std::span<const int64_t> rows, float* to);

/// to = the sum of weights[i] table[rows[i]], without the rows whose weight is 0. The column stride must be 1.
void sumRows(const Matrix& table, std::span<const int64_t> rows, const float* weights, float* to);

}  // namespace dl4cpp::nd::cpu::simd
