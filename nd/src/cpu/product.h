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

  /// In the units of `threadsFor`.
  int64_t work() const { return rows * depth * columns / 16; }
};

/// A matrix product cut into blocks that stay in cache.
class Product {
 public:
  /// Reserves scratch memory for `tasks` threads.
  Product(const ProductShape& shape, int tasks, ScratchPlan& scratch);

  /// The whole product on this thread, as one of the tasks.
  void runAlone(const Buffers& buffers, int task, const float* a, const float* b, float* c) const;

  /// The product shared among all the tasks.
  void runShared(const Buffers& buffers, const float* a, const float* b, float* c,
                 const simd::Epilogue& epilogue) const;

 private:
  struct Part;
  void run(const Part& part) const;

  ProductShape shape_;
  int tasks_;
  bool packs_;
  int64_t depthBlock_;
  int64_t columnBlock_;
  ScratchPlan::Piece packed_;
  ScratchPlan::Piece strip_;
};

}  // namespace dl4cpp::nd::cpu
