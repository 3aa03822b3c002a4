#pragma once

#include "dl4cpp/eval/report.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::cli {

/// The network's report on all of `examples`, which may have no batches.
eval::Report reportOn(const nn::ComputationGraph& network, const data::Preprocessing& preprocessing,
                      const data::Part& examples);

}  // namespace dl4cpp::cli
