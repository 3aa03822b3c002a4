#pragma once

#include "network/topology.h"

namespace dl4cpp::nn {

/// No axis that a layer is given or asked for may be longer. Below this, a layer's arithmetic on sizes cannot overflow.
inline constexpr int64_t kMaxAxisSize = int64_t{1} << 40;

/// Sets up the layer of `vertex` on inputs of the given types, and adds its parameters and state to `topology`.
Stage setUpStage(Topology& topology, size_t vertex, const InputTypes& inputs);

}  // namespace dl4cpp::nn
