#pragma once

#include "compiler/ir.h"

// The compiler passes of the CPU backend, in the order that they run.
namespace dl4cpp::nd::cpu {

/// Whether the GEMM that gives the transpose of this result is quicker. Vectors run along the columns, so a narrow side
/// had better be the rows.
constexpr bool isTooNarrow(int64_t rows, int64_t columns) { return columns < rows && columns < 64; }

/// Turns each convolution with a kernel of one cell, and its gradients, into the GEMM that it is.
void lowerPointwiseConvolutions(compiler::Dataflow& flow);

/// Marks the GEMMs and convolutions whose activations or gradients should be mostly zeros, since they come from a ReLU,
/// or from the gradient of a ReLU, of max pooling or of a maximum over an axis.
void markSparse(compiler::Dataflow& flow);

/// Lets kernels take over the cheap ops around them, such as the ReLU after a convolution.
void applyFusionRules(compiler::Dataflow& flow);

/// Makes one step of a producer and its consumer, where one of the kernels can run the other tile by tile: a GEMM and
/// its GELU, a convolution and its pooling, a weight gradient and its update.
void chainKernels(compiler::Schedule& schedule);

}  // namespace dl4cpp::nd::cpu
