#pragma once

#include "dl4cpp/data/signature.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::run {

/// Returns the signature that the network was saved with. For one that has none, its config tells the shapes and
/// tasks, and the other facts take the defaults of `Signature::withDefaults`.
data::Signature signatureOf(const nn::ComputationGraph& network);

}  // namespace dl4cpp::run
