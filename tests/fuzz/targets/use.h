#pragma once

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/computation_graph.h"

// What a reader lets through must also be safe to use. These stop at the first InputError, and do not pass it on.
namespace dl4cpp::fuzz {

/// Prints its summary and, if it is small, runs it and trains it for a step.
void use(nn::ComputationGraph net);
/// Prints its summary and runs it, unless it has a loop, which need not end.
void use(const nd::Graph& graph);
/// Reads its first batches.
void use(const data::Part& part);

}  // namespace dl4cpp::fuzz
