#pragma once

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::run {

/// Each output has one if it gives a class or several to each example.
using Temperatures = std::vector<std::optional<double>>;

/// Returns the temperatures under which the network's log loss on `examples` is least (Guo et al., 2017). With few
/// examples, they stay near 1.
Temperatures fitTemperatures(const nn::ComputationGraph& network, const data::Preprocessing& preprocessing,
                             const data::Part& examples);

data::Preprocessing withTemperatures(const data::Preprocessing& preprocessing, const Temperatures& temperatures);

}  // namespace dl4cpp::run
