#pragma once

#include "cpu/gemm/shape.h"
#include "cpu/guest.h"

// GEMMs whose b is packed whole and stays in the second-level cache. Threads take row panels of a, and finish each row
// panel of c before they start the next, so a sequel can follow.
namespace dl4cpp::nd::cpu {

bool suitsRowPanels(const GemmShape& shape);

/// a and b are the call's first two inputs, and the rest are its epilogue's.
Kernel rowPanelGemm(const Call& call, const GemmShape& shape, Guest sequel = {});

}  // namespace dl4cpp::nd::cpu
