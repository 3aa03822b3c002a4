#pragma once

#include "cpu/fast_kernel.h"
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

  /// In the units of `threadsFor`. With few rows, the time goes on reading b.
  int64_t work() const { return (rows + 4) * depth * columns / 16; }
};

/// A matrix product cut into blocks that stay in cache.
class Product {
 public:
  /// Reserves scratch memory for `tasks` threads. A `paired` product is done in bfloat16.
  Product(const ProductShape& shape, int tasks, ScratchPlan& scratch, bool paired = false);

  /// The whole product on this thread, as one of the tasks.
  void runAlone(const Buffers& buffers, int task, const float* a, const float* b, float* c) const;

  /// The product shared among all the tasks.
  void runShared(const Buffers& buffers, const float* a, const float* b, float* c,
                 const simd::Epilogue& epilogue) const;

 private:
  struct Part;
  void run(const Part& part) const;
  simd::Gemm withStrip(const float* a, int64_t rows, int64_t depth, int64_t columns, float* strip) const;

  ProductShape shape_;
  int tasks_;
  bool paired_;
  bool packs_;
  int64_t depthBlock_;
  int64_t columnBlock_;
  ScratchPlan::Piece packed_;
  ScratchPlan::Piece strip_;
};

/// Packs input 1 whole, read as the matrix `b`.
Packing packingOf(simd::Matrix b, bool paired);

/// Does share `part` of `parts` of a product whose b is packed whole and whose c has evenly spaced rows.
void multiplyShare(const simd::Gemm& gemm, int part, int parts);

}  // namespace dl4cpp::nd::cpu
