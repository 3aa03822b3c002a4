#pragma once

#include "dl4cpp/nn/config.h"

// An input may leave its length or its image size open. Without data, something must stand in for them.
namespace dl4cpp::cli {

inline constexpr int64_t kAssumedExtent = 64;

bool isOpen(const nn::InputType& type);

/// Applies each `[NAME=]3x224x224`. Those without a name go to the inputs that are still open, in order.
nn::GraphConfig withInputShapes(nn::GraphConfig config, const std::vector<std::string>& shapes);

/// With `kAssumedExtent` for each open length or side, which the layers may refuse.
nn::GraphConfig withAssumedShapes(nn::GraphConfig config);

}  // namespace dl4cpp::cli
