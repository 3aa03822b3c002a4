#pragma once

#include "cpu/simd/gemm.h"

namespace dl4cpp::nd::cpu::simd {

/// As `multiply`, at a cost that follows how much of a is not zero. The zeros change the time alone: where b is not
/// finite, they are multiplied like any other value.
///
/// It takes float32, an `aStep` of 1, and a b that is at least a vector wide and is not packed, without segments,
/// prefetches or a range of columns. With `transposedB`, b[j bStep + p] is the element in row p and column j.
void multiplySparse(const Gemm& gemm, bool transposedB = false);

/// The floats in a vector.
int64_t vectorWidth();

/// The most columns that one pass over a serves.
int64_t sparsePanelWidth();

}  // namespace dl4cpp::nd::cpu::simd
