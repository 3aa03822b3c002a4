#pragma once

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop::dl4j {

/// Returns what `Nd4j.write` writes for these float32 or float64 values as one row.
std::string encodeArray(const nd::Tensor& values);

/// Returns the normalizer that scales as the signature says, or nothing if that scales nothing.
std::string encodeNormalizer(const data::Signature& signature, const nn::ComputationGraph& net);

}  // namespace dl4cpp::interop::dl4j
