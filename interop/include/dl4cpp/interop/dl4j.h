#pragma once

#include <filesystem>
#include <string_view>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop {

/// Returns whether the file is a zip with a `configuration.json`, as Deeplearning4j's ModelSerializer writes.
bool isDl4jModel(const std::filesystem::path& file);

/// The meaning of a layer depends on the release of DL4J that wrote the file, and the file does not tell which it was.
class UnknownDl4jRelease : public InputError {
 public:
  using InputError::InputError;
};

/// Opens a MultiLayerNetwork or a ComputationGraph saved by DL4J 1.0.0-alpha to M2.1, with its updater state, counters
/// and normalizer. An UnsupportedError names every layer and key that dl4cpp lacks.
///
/// DL4J stores no input shapes, so they are inferred from the layers and may be left with unknown extents. `inputs`,
/// in the network's order, replaces them. The input of a MultiLayerNetwork is named `input`, and its layers by index.
///
/// `release`, such as `beta7` or `1.0.0-M1.1`, is the one that wrote the file. It is needed only after an
/// UnknownDl4jRelease.
[[nodiscard]] nn::ComputationGraph importDl4j(const std::filesystem::path& file, const nn::InputTypes& inputs = {},
                                              std::string_view release = {});

/// Writes a zip that `ModelSerializer.restoreComputationGraph` of DL4J 1.0.0-M2.1 opens, with the updater state and a
/// normalizer for the `signature`, which by default is the network's own. An UnsupportedError names every layer that
/// DL4J lacks. A training setting that it lacks is replaced by the nearest, and the sentences that are returned say so.
std::vector<std::string> exportDl4j(const nn::ComputationGraph& network, const std::filesystem::path& file,
                                    const std::optional<data::Signature>& signature = {});

}  // namespace dl4cpp::interop
