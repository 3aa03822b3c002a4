#pragma once

#include "cpu/chained_kernel.h"
#include "cpu/gemm/shape.h"

// GEMMs whose b is packed whole and stays in the second-level cache. Threads take row panels of a, and finish each row
// panel of c before they start the next, so a consumer can follow.
namespace dl4cpp::nd::cpu {

bool suitsRowPanels(const GemmShape& shape);

/// a and b are the call's first two inputs, and the rest are its epilogue's.
Kernel rowPanelGemm(const Call& call, const GemmShape& shape, ChainedKernel consumer = {});

}  // namespace dl4cpp::nd::cpu
