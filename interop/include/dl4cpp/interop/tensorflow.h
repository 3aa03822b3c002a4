#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

#include "dl4cpp/nd/graph.h"

namespace dl4cpp::interop {

/// Reads a frozen TensorFlow GraphDef, binary or text. The graph's values have TensorFlow's names, such as `dense/Relu`
/// and `split:1`, and its weights are constants.
///
/// With `outputs`, only what those need is imported, so the rest of the file may hold ops that are not supported.
/// Otherwise the graph's outputs are the nodes that no other reads. An UnsupportedError lists all that is missing.
[[nodiscard]] nd::Graph importTensorFlow(const std::filesystem::path& file,
                                         const std::vector<std::string>& outputs = {});
[[nodiscard]] nd::Graph importTensorFlow(std::istream& stream, const std::vector<std::string>& outputs = {});

/// Returns whether the file starts as TensorFlow's do. That includes a SavedModel, which `importTensorFlow` explains
/// and refuses.
bool isTensorFlowModel(const std::filesystem::path& file);

}  // namespace dl4cpp::interop
