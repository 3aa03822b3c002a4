#pragma once

#include "cpu/fast_kernel.h"
#include "cpu/gemm/shape.h"

namespace dl4cpp::nd::cpu {

/// A GEMM in 16-bit integers, whose operands are quantized as it goes. See simd/int16.h.
///
/// The tasks quantize a slice of the smaller operand together. Each then takes one panel of the other at a time, and
/// multiplies it by that slice. The result does not depend on the number of tasks.
class QuantizedGemm {
 public:
  /// Whether it repays the quantizing.
  static bool suits(const GemmShape& shape);

  QuantizedGemm(const GemmShape& shape, ScratchPlan& scratch);

  void run(const Buffers& buffers, const float* a, const float* b, float* c, const simd::Epilogue& epilogue) const;

 private:
  struct Slice;

  Slice sliceAt(int64_t index) const;

  GemmShape shape_;
  int64_t sliceDepth_;
  int64_t sliceWidth_;
  int tasks_;
  ScratchPlan::Shared slice_;
  ScratchPlan::PerTask panel_;
};

}  // namespace dl4cpp::nd::cpu
