#pragma once

#include "dl4cpp/nn/config.h"

namespace dl4cpp::nn {

/// Fills in the names and the inputs that the layers leave out.
void connect(std::vector<Vertex>& layers, const std::vector<std::string>& inputs);

/// Names the layers that no other reads.
std::vector<std::string> unreadLayers(const std::vector<Vertex>& layers);

}  // namespace dl4cpp::nn
