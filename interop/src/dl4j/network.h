#pragma once

#include "dl4cpp/nn/config.h"

namespace dl4cpp::interop::dl4j {

/// Translates `configuration.json`, leaving the dtype to the caller. `inputTypes` may be empty.
nn::GraphConfig toGraphConfig(const Node& json, const nn::InputTypes& inputTypes);

}  // namespace dl4cpp::interop::dl4j
