#pragma once

#include "dl4cpp/data/signature.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {

/// Returns what the network itself tells of its signature: names, shapes and layouts, each output's task and whether it
/// holds logits, and which inputs it scales itself. Images are RGB and are stretched. The columns that it takes, the
/// names of its classes and the scaling of other pixels stay unknown.
data::Signature impliedSignature(const ComputationGraph& network);

}  // namespace dl4cpp::nn
