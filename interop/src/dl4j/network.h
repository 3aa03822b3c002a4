#pragma once

#include <set>

#include "dl4cpp/nn/config.h"

namespace dl4cpp::interop::dl4j {

struct Translation {
  nn::GraphConfig config;
  std::set<std::string> withIdleState;  ///< DL4J saves updater state for these layers although they are frozen.
};

/// Translates `configuration.json`, leaving the dtype to the caller. `inputTypes` may be empty.
Translation translate(const Node& json, const nn::InputTypes& inputTypes);

}  // namespace dl4cpp::interop::dl4j
