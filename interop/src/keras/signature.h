#pragma once

#include "dl4cpp/nn/computation_graph.h"
#include "keras/model.h"

namespace dl4cpp::interop::keras {

/// Returns what the network and the losses that it was `compiled` with tell, with the conventions of Keras's
/// image_dataset_from_directory.
data::Signature signatureOf(const nn::ComputationGraph& network, const Config& compiled, const Layer& model);

}  // namespace dl4cpp::interop::keras
