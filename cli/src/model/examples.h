#pragma once

#include "console.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::cli {

/// Data for a trained network, in batches as it takes them.
struct Examples {
  enum class Labels : uint8_t { Needed, Ignored };

  /// Those in a raw file or folder, or those that a config holds out, prepared as in training.
  static Examples open(const nn::ComputationGraph& network, const std::filesystem::path& path, Labels labels,
                       Console& console);
  static bool isConfig(const std::filesystem::path& path);

  data::Preprocessing preprocessing;
  data::Part part;
};

}  // namespace dl4cpp::cli
