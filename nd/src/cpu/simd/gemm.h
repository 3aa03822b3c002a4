#pragma once

#include <cstdint>
#include <span>

#include "cpu/simd/epilogue.h"
#include "cpu/simd/prefetch_queue.h"

namespace dl4cpp::nd::cpu::simd {

/// Where the rows of a matrix start: evenly spaced, or wherever a table says.
struct Rows {
  int64_t stride = 0;
  const int64_t* table = nullptr;

  int64_t operator[](int64_t row) const { return table ? table[row] : row * stride; }
};

/// Offsets into a and b.
struct Segment {
  int64_t a = 0;
  int64_t b = 0;
};

/// c[cRows[i] + j] = sum over segments s and p < depth of a[aRows[i] + s.a + p aStep] * b[s.b + p bStep + j]
///
/// Row tables and segments let the one kernel read sliding windows in place, so convolutions copy no patches.
struct Gemm {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;

  const float* a = nullptr;
  Rows aRows;
  int64_t aStep = 1;

  const float* b = nullptr;
  int64_t bStep = kPacked;

  float* c = nullptr;
  Rows cRows;

  std::span<const Segment> segments;  ///< None means one, at no offset.
  Epilogue epilogue;

  /// Each element of a and b is a pair of bfloat16 values, and * is their dot product. See bf16.h.
  bool bf16 = false;

  PrefetchQueue* prefetches = nullptr;

  /// Columns are done in panels, and only those panels that start in this range.
  int64_t firstColumn = 0;
  int64_t endColumn = INT64_MAX;

  /// As `bStep`: b comes from `pack`, with `depth` rows for each segment, and their offsets into it count rows.
  static constexpr int64_t kPacked = INT64_MIN;
};

/// Runs on the calling thread.
void multiply(const Gemm& gemm);

/// The width of all panels but the last two.
int64_t usualPanelWidth();

/// The width of the next panel.
int64_t panelWidth(int64_t columnsLeft);

/// Copies b into as many floats, in the order that `multiply` reads them. With `bf16`, each two rows become one.
void pack(const Matrix& b, float* packed, bool bf16 = false);

/// Copies `rows` runs of `width`, which lie `stride` apart, to be one after another.
void gatherRows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to);

}  // namespace dl4cpp::nd::cpu::simd
