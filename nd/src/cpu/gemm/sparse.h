#pragma once

#include "cpu/chained_kernel.h"
#include "cpu/gemm/shape.h"

// GEMMs that pass over the zeros of one operand. a and b are the call's first two inputs.
namespace dl4cpp::nd::cpu {

/// Whether a GEMM is large enough for the zeros of a to be worth finding.
bool suitsSparse(const GemmShape& shape);

// These give nothing where the shape does not suit, or where it would leave threads without work.

/// a is sparse and row-major. The rest of the call's inputs are its epilogue's.
std::optional<Kernel> sparseGemm(const Call& call, const GemmShape& shape);

/// b is sparse and row-major, and a is column-major. Threads finish whole rows of c, so a consumer can follow.
std::optional<Kernel> transposedSparseGemm(const GemmShape& shape, ChainedKernel consumer = {});

}  // namespace dl4cpp::nd::cpu
