#pragma once

#include "network/topology.h"

namespace dl4cpp::nn {

/// Sets up the layer of `vertex` on inputs of the given types, and adds its parameters and state to `topology`.
Stage setUpStage(Topology& topology, size_t vertex, const InputTypes& inputs);

}  // namespace dl4cpp::nn
