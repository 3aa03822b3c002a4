#pragma once

#include "cpu/fast_kernel.h"
#include "cpu/gemm/shape.h"

namespace dl4cpp::nd::cpu {

/// A GEMM of any size, cut into blocks of b that stay in the second-level cache.
class BlockedGemm {
 public:
  /// Reserves scratch memory for `tasks` threads that each do whole GEMMs.
  static BlockedGemm forEach(const GemmShape& shape, int tasks, ScratchPlan& scratch);
  void runAlone(const Buffers& buffers, int task, const float* a, const float* b, float* c) const;

  /// Reserves scratch memory for `tasks` threads that share one GEMM.
  static BlockedGemm sharedBy(const GemmShape& shape, int tasks, ScratchPlan& scratch);

  void runShared(const Buffers& buffers, const float* a, const float* b, float* c,
                 const simd::Epilogue& epilogue) const;

 private:
  /// Says into how many parts each axis is cut. A task takes one part at a time.
  struct Grid {
    int64_t rows = 1;
    int64_t depth = 1;
    int64_t columns = 1;

    int64_t parts() const { return rows * depth * columns; }
  };
  struct Block;
  struct Operands;

  BlockedGemm(const GemmShape& shape, int tasks, Grid grid, ScratchPlan& scratch);
  static Grid largeGrid(const GemmShape& shape, int tasks);
  Block partOf(int64_t index) const;
  Block firstBlockOf(const Block& part) const;
  simd::PrefetchQueue prefetchesDuring(const Block& block, int64_t row, const Block& next,
                                       const Operands& operands) const;
  void run(const Buffers& buffers, int task, int64_t index, const Operands& operands) const;

  GemmShape shape_;
  int tasks_;
  Grid grid_;
  bool isLarge_;
  bool packs_;
  int64_t depthBlock_;
  int64_t columnBlock_;
  ScratchPlan::PerTask packed_;
  ScratchPlan::PerTask rowPanel_;
  ScratchPlan::Shared sums_;
};

}  // namespace dl4cpp::nd::cpu
