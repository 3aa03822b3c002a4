#pragma once

#include "dl4cpp/nn/config.h"

// An input may leave its length or its image size open. Without data, something must stand in for them.
namespace dl4cpp::run {

bool isOpen(const nn::InputType& type);

/// Gives inputs their whole shapes. Shapes without a name go to the inputs that are still open, in order.
nn::GraphConfig withInputShapes(nn::GraphConfig config, Named<nd::Shape> shapes);

/// Puts `kAssumedExtent` for each open length or side, which the layers may refuse.
nn::GraphConfig withAssumedShapes(nn::GraphConfig config);

}  // namespace dl4cpp::run
