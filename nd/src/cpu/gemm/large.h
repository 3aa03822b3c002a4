#pragma once

#include "cpu/fast_kernel.h"
#include "cpu/gemm/shape.h"

namespace dl4cpp::nd::cpu {

/// A GEMM whose a is too large for the second-level cache, and so passes through it one row panel at a time.
///
/// The tasks pack some of b together, about one block for each. They then multiply every row panel by every block. A
/// task starts with its own block, and can take over row panels of another's without packing anything again.
class LargeGemm {
 public:
  static bool suits(const GemmShape& shape);

  LargeGemm(const GemmShape& shape, int tasks, ScratchPlan& scratch);

  void run(const Buffers& buffers, const float* a, const float* b, float* c, const simd::Epilogue& epilogue) const;

 private:
  struct Slice;

  Slice sliceAt(int64_t index) const;
  simd::PrefetchQueue prefetchesDuring(const Slice& slice, const Slice& next, int64_t block, int64_t rowPanel,
                                       const float* a, const float* b) const;

  GemmShape shape_;
  int tasks_;
  int64_t sliceDepth_;
  int64_t sliceColumns_;
  int64_t height_;  ///< A row panel has so many rows.
  int64_t blocks_;  ///< A slice has so many blocks, side by side.
  ScratchPlan::Shared packed_;
  ScratchPlan::PerTask rowPanel_;
};

}  // namespace dl4cpp::nd::cpu
