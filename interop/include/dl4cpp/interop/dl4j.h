#pragma once

#include <filesystem>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop {

/// Returns whether the file is a zip with a `configuration.json`, as Deeplearning4j's ModelSerializer writes.
bool isDl4jModel(const std::filesystem::path& file);

/// Opens a MultiLayerNetwork or a ComputationGraph saved by DL4J 1.0.0-alpha to M2.1, with its updater state, counters
/// and normalizer. An UnsupportedError names every layer that dl4cpp lacks.
///
/// DL4J stores no input shapes, so they are inferred from the layers and may be left with unknown extents. `inputs`,
/// in the network's order, replaces them. The input of a MultiLayerNetwork is named `input`, and its layers by index.
nn::ComputationGraph importDl4j(const std::filesystem::path& file, const nn::InputTypes& inputs = {});

}  // namespace dl4cpp::interop
