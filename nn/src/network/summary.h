#pragma once

#include "network/topology.h"

namespace dl4cpp::nn {

std::vector<LayerInfo> describeLayers(const Topology& topology);

/// Gives the bytes of the parameters and the updater state.
double storageBytes(const Topology& topology);

std::string summarize(const Topology& topology);

eval::Diagram diagramOf(const Topology& topology);

}  // namespace dl4cpp::nn
