#pragma once

#include "dl4cpp/core/node.h"

namespace dl4cpp::nn {

/// Gives a `model` section without its `blocks`, in which each use of one has become a subnetwork.
Node withBlocksWrittenOut(const Node& model);

Node blocksSchema();

}  // namespace dl4cpp::nn
