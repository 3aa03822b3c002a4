#pragma once

#include "dl4cpp/nn/config.h"
#include "dl4j/release.h"

namespace dl4cpp::interop::dl4j {

struct Translation {
  nn::GraphConfig config;
  nn::Progress progress;
  std::vector<std::string> withIdleState;  ///< DL4J saves updater state for these layers although they are frozen.
  std::vector<std::string> withColumnMajorWeights;
  std::vector<std::string> withoutPointwise;
};

/// Translates `configuration.json`, leaving the dtype to the caller. `inputTypes` may be empty.
Translation translate(const Node& json, const Releases& releases, const nn::InputTypes& inputTypes);

}  // namespace dl4cpp::interop::dl4j
