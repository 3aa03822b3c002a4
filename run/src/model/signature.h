#pragma once

#include "dl4cpp/data/signature.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::run {

/// Returns the signature that the network was saved with. For one that has none, it is what the layers imply.
data::Signature signatureOf(const nn::ComputationGraph& network);

}  // namespace dl4cpp::run
