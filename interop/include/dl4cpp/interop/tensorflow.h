#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

#include "dl4cpp/nd/graph.h"

namespace dl4cpp::interop {

/// Reads a SavedModel as `importSavedModel` does, or a frozen TensorFlow GraphDef, binary or text. The graph's values
/// have TensorFlow's names, such as `dense/Relu` and `split:1`, and its weights are constants.
///
/// With `outputs`, only what those need is imported, so the rest of the file may hold ops that are not supported.
/// Otherwise the graph's outputs are the nodes that no other reads. An UnsupportedError lists all that is missing.
[[nodiscard]] nd::Graph importTensorFlow(const std::filesystem::path& file,
                                         const std::vector<std::string>& outputs = {});
[[nodiscard]] nd::Graph importTensorFlow(std::istream& stream, const std::vector<std::string>& outputs = {});

/// Reads one signature of a SavedModel, which may be its folder or a zip of that. The default is `serving_default`, or
/// the only one. The graph's inputs and outputs have the signature's names, and its variables are constants.
[[nodiscard]] nd::Graph importSavedModel(const std::filesystem::path& model, const std::string& signature = {});

/// Returns whether this is a SavedModel, or a file that starts as a GraphDef does.
bool isTensorFlowModel(const std::filesystem::path& file);

}  // namespace dl4cpp::interop
