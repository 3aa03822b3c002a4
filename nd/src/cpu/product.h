#pragma once

#include "cpu/fast_kernel.h"
#include "cpu/parallel.h"
#include "cpu/simd/gemm.h"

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

  /// Packs all of b.
  Packing packing() const;

  /// Adds part of a, or of b, to what is fetched ahead.
  void foreseeA(const float* from, Range rowRange, Range depthRange, simd::Lookahead& ahead) const;
  void foreseeB(const float* from, Range depthRange, Range columnRange, simd::Lookahead& ahead) const;

  /// The product of a strip of a that starts at `from`, still without its b and c. The strip is copied to `room` if
  /// that pays.
  simd::Gemm strip(const float* from, int64_t stripRows, int64_t stripDepth, int64_t stripColumns, float* room) const;
};

/// Whole register tiles of any height. A strip of a stays in the first-level cache while b streams past it.
inline constexpr int64_t kStripRows = 24;

/// A matrix product of any size, cut into blocks of b that stay in the second-level cache.
class BlockedProduct {
 public:
  /// Reserves scratch memory for `tasks` threads that each do whole products.
  static BlockedProduct forEach(const ProductShape& shape, int tasks, ScratchPlan& scratch);
  void runAlone(const Buffers& buffers, int task, const float* a, const float* b, float* c) const;

  /// Reserves scratch memory for `tasks` threads that share one product.
  static BlockedProduct sharedBy(const ProductShape& shape, int tasks, ScratchPlan& scratch);

  /// The epilogue must be empty if a is transposed.
  void runShared(const Buffers& buffers, const float* a, const float* b, float* c,
                 const simd::Epilogue& epilogue) const;

 private:
  enum class Split : uint8_t { Rows, Columns, Depth };
  struct Block;
  struct Operands;

  BlockedProduct(const ProductShape& shape, int tasks, Split split, int64_t parts, ScratchPlan& scratch);
  Block partOf(int64_t index) const;
  Block firstBlockOf(const Block& part) const;
  void run(const Buffers& buffers, int task, int64_t index, const Operands& operands) const;

  ProductShape shape_;
  int tasks_;
  Split split_;
  int64_t parts_;
  bool packs_;
  int64_t depthBlock_;
  int64_t columnBlock_;
  ScratchPlan::Room packed_;
  ScratchPlan::Room strip_;
  ScratchPlan::Piece sums_;
};

/// Packs an input whole, read as the matrix `b`.
Packing packingOf(simd::Matrix b, bool paired, size_t input = 1);

/// Does share `part` of `parts` of a product whose b is packed whole and whose c has evenly spaced rows.
void multiplyShare(const simd::Gemm& gemm, int part, int parts);

}  // namespace dl4cpp::nd::cpu
