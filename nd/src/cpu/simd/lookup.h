#pragma once

#include <cstdint>
#include <span>

namespace dl4cpp::nd::cpu::simd {

/// A matrix of which some rows are read. They lie anywhere in memory, so each is prefetched.
struct Table {
  const float* data;
  int64_t width;
  int64_t rowStride;
  int64_t columnStride = 1;
};

/// to[i] = table[rows[i]], where `to` is row-major.
void copyRows(const Table& table, std::span<const int64_t> rows, float* to);

/// to = the sum of weights[i] table[rows[i]], without the rows whose weight is 0. The column stride must be 1.
void sumRows(const Table& table, std::span<const int64_t> rows, const float* weights, float* to);

}  // namespace dl4cpp::nd::cpu::simd
