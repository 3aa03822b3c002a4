#pragma once

#include <filesystem>
#include <string_view>

#include "dl4cpp/nn/computation_graph.h"

// 1.0.0-M1 changed what the weights of two layers mean, and nothing in the files says so.
namespace dl4cpp::interop::dl4j {

/// Beta7 added the data format fields. Only the date in the zip tells its files from later ones.
bool isSinceM1(const std::filesystem::path& file, std::string_view configuration);

/// Has each LocallyConnected2D write its results to the transposed positions.
void transposeLocalPositions(nn::Architecture& model);

/// Rereads the weights of each 1D convolution, and their updater state, in column-major order.
void reorderConv1dWeights(nn::ComputationGraph& net);

}  // namespace dl4cpp::interop::dl4j
