#pragma once

#include <filesystem>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop {

/// Returns whether this is a `.keras` archive, the folder that one unpacks to, or an HDF5 file that Keras wrote.
bool isKerasModel(const std::filesystem::path& file);

/// Opens a Sequential or Functional model saved by Keras 2 or 3, with its loss and its optimizer's settings. The
/// network takes and gives tensors in Keras's layout, and keeps Keras's layer names. An UnsupportedError names every
/// layer that dl4cpp lacks. docs/keras.md has the details.
nn::ComputationGraph importKeras(const std::filesystem::path& file);

}  // namespace dl4cpp::interop
