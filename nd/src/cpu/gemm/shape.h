#pragma once

#include "cpu/simd/gemm.h"
#include "dl4cpp/core/text.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {

struct MatrixStrides {
  int64_t row;
  int64_t column;

  MatrixStrides transposed() const { return {column, row}; }
};

/// c [rows, columns] = a [rows, depth] b [depth, columns], with c row-major.
struct GemmShape {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  MatrixStrides a;
  MatrixStrides b;
  bool bf16 = false;  ///< Done in bfloat16.

  /// In the units of `threadsFor`. With few rows, the time goes on reading b.
  int64_t work() const { return (rows + 4) * depth * columns / 16; }

  std::string nameOf(std::string_view method) const {
    return str(method, ' ', rows, 'x', depth, 'x', columns, bf16 ? " bf16" : "");
  }

  /// The GEMM that gives the transpose of c.
  GemmShape transposed() const { return {columns, depth, rows, b.transposed(), a.transposed(), bf16}; }

  /// b, without its address.
  simd::Matrix weights() const { return {nullptr, b.row, b.column, depth, columns}; }

  /// Adds part of a, or of b, to what is fetched ahead.
  void prefetchA(const float* from, Range rowRange, Range depthRange, simd::PrefetchQueue& ahead) const;
  void prefetchB(const float* from, Range depthRange, Range columnRange, simd::PrefetchQueue& ahead) const;

  /// The GEMM of a row panel of a that starts at `from`, still without its b and c. The row panel is copied to `buffer`
  /// if that pays.
  simd::Gemm rowPanel(const float* from, int64_t panelRows, int64_t panelDepth, int64_t panelColumns,
                      float* buffer) const;
};

/// Gives the size of each of the fewest even blocks, none much above `maxSize`, that cover `count`.
constexpr int64_t evenBlock(int64_t count, int64_t maxSize, int64_t unit) {
  return roundUp(ceilDiv(count, ceilDiv(count, maxSize)), unit);
}

/// Whole register tiles of any height. A row panel of a stays in the first-level cache while b streams past it.
inline constexpr int64_t kPanelRows = 24;

/// A row panel has at least this much work, in the units of `threadsFor`, to repay starting it.
inline constexpr int64_t kMinRowPanelWork = 1 << 14;

/// Gives a height for row panels, in whole `kPanelRows`, at which each has that much work.
constexpr int64_t rowPanelHeight(int64_t depth, int64_t columns) {
  return kPanelRows * ceilDiv(kMinRowPanelWork, kPanelRows * depth * ceilDiv(columns, 16));
}

/// This much of b stays in any second-level cache.
inline constexpr int64_t kBlockFloats = 40 * int64_t{1024};

/// Rows that lie a multiple of this many floats apart compete for a few sets of the first-level cache.
inline constexpr int64_t kConflictingStride = 256;

}  // namespace dl4cpp::nd::cpu
