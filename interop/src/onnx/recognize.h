#pragma once

#include "onnx/model_def.h"

namespace dl4cpp::interop::onnx {

/// Finds attention, LayerNorm, GELU and dense layers as exporters spell them out, and puts one node in the place of the
/// last of each, so that they take the fused kernels. The nodes before it stay, and run only if their values are
/// wanted.
void recognizeFusedOps(GraphDef& graph);

}  // namespace dl4cpp::interop::onnx
