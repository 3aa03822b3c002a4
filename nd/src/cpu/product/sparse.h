#pragma once

#include "cpu/guest.h"
#include "cpu/product/shape.h"

// Products that pass over the zeros of one operand. a and b are the call's first two inputs.
namespace dl4cpp::nd::cpu {

/// Whether a product is large enough for the zeros of a to be worth finding.
bool suitsSparse(const ProductShape& shape);

// These give nothing where the shape does not suit, or where it would leave threads without work.

/// a is sparse and row-major. The rest of the call's inputs are its epilogue's.
std::optional<Kernel> sparseProduct(const Call& call, const ProductShape& shape);

/// b is sparse and row-major, and a is column-major. Threads finish whole rows of c, so a sequel can follow.
std::optional<Kernel> transposedSparseProduct(const ProductShape& shape, Guest sequel = {});

}  // namespace dl4cpp::nd::cpu
