#pragma once

#include "cpu/fast_kernel.h"
#include "cpu/gemm/shape.h"

namespace dl4cpp::nd::cpu {

/// A GEMM that is cut into parts, one task's each, and those into blocks of b that stay in the second-level cache.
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
  enum class Split : uint8_t { Rows, Columns, Depth };
  struct Block;
  struct Operands;

  BlockedGemm(const GemmShape& shape, int tasks, Split split, int64_t parts, ScratchPlan& scratch);
  Block partOf(int64_t index) const;
  Block firstBlockOf(const Block& part) const;
  void run(const Buffers& buffers, int task, int64_t index, const Operands& operands) const;

  GemmShape shape_;
  int tasks_;
  Split split_;
  int64_t parts_;
  bool packs_;
  int64_t depthBlock_;
  int64_t columnBlock_;
  ScratchPlan::PerTask packed_;
  ScratchPlan::PerTask rowPanel_;
  ScratchPlan::Shared sums_;
};

/// Sets c to a b, after the epilogue, on as many threads as pay.
using SharedGemm = std::function<void(const Buffers&, const float* a, const float* b, float* c, const simd::Epilogue&)>;

/// Chooses between a `BlockedGemm` and a `LargeGemm`, and reserves its scratch memory.
SharedGemm sharedGemm(const GemmShape& shape, ScratchPlan& scratch);

}  // namespace dl4cpp::nd::cpu
