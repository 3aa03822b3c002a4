#pragma once

#include "cpu/parallel.h"
#include "cpu/simd/gemm.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::nd::cpu {

struct MatrixStrides {
  int64_t row;
  int64_t column;

  MatrixStrides transposed() const { return {column, row}; }
};

/// c [rows, columns] = a [rows, depth] b [depth, columns], with c row-major.
struct ProductShape {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  MatrixStrides a;
  MatrixStrides b;
  bool paired = false;  ///< Done in bfloat16.

  /// In the units of `threadsFor`. With few rows, the time goes on reading b.
  int64_t work() const { return (rows + 4) * depth * columns / 16; }

  std::string nameOf(std::string_view method) const {
    return str(method, ' ', rows, 'x', depth, 'x', columns, paired ? " bf16" : "");
  }

  /// The product that gives the transpose of c.
  ProductShape transposed() const { return {columns, depth, rows, b.transposed(), a.transposed(), paired}; }

  /// b, without its address.
  simd::Matrix weights() const { return {nullptr, b.row, b.column, depth, columns}; }

  /// Adds part of a, or of b, to what is fetched ahead.
  void foreseeA(const float* from, Range rowRange, Range depthRange, simd::Lookahead& ahead) const;
  void foreseeB(const float* from, Range depthRange, Range columnRange, simd::Lookahead& ahead) const;

  /// The product of a strip of a that starts at `from`, still without its b and c. The strip is copied to `room` if
  /// that pays.
  simd::Gemm strip(const float* from, int64_t stripRows, int64_t stripDepth, int64_t stripColumns, float* room) const;
};

/// Whole register tiles of any height. A strip of a stays in the first-level cache while b streams past it.
inline constexpr int64_t kStripRows = 24;

/// This much of b stays in any second-level cache.
inline constexpr int64_t kBlockFloats = 40 * int64_t{1024};

/// Rows that lie a multiple of this many floats apart compete for a few sets of the first-level cache.
inline constexpr int64_t kConflictingStride = 256;

}  // namespace dl4cpp::nd::cpu
