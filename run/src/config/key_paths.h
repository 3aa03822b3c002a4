#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dl4cpp/run/config.h"

// Places in a config as dotted paths, such as `model.layers.0.n_out`. A list's item goes by its number or its `name`.
namespace dl4cpp::run {

void applyOverride(Node& config, const Override& change);

/// The node at `path`, or null. An item of a list goes by its number.
const Node* find(const Node& config, std::string_view path);

/// The node at `path`, or the last one on the way there.
const Node& nearest(const Node& config, std::string_view path);

struct Difference {
  std::string path;
  Node before;  ///< Null where it was absent.
  Node after;
};

/// The smallest parts in which two trees differ.
std::vector<Difference> differences(const Node& before, const Node& after);

}  // namespace dl4cpp::run
