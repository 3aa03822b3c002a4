#pragma once

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop::dl4j {

/// Returns what the network and its normalizer tell, with the conventions of DL4J's ImageRecordReader.
data::Signature signatureOf(const nn::ComputationGraph& network, const data::Normalizer& normalizer);

}  // namespace dl4cpp::interop::dl4j
