#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop {

/// Reads an ONNX model. The graph's values have the file's names, and its weights are constants. External data must lie
/// inside the file's folder.
///
/// With `outputs`, only what those need is imported, so the rest of the file may hold ops that are not supported. An
/// UnsupportedError lists all that is missing.
[[nodiscard]] nd::Graph importOnnx(const std::filesystem::path& file, const std::vector<std::string>& outputs = {});
/// Does the same with the bytes of a file that has no external data.
[[nodiscard]] nd::Graph decodeOnnx(std::string_view bytes, const std::vector<std::string>& outputs = {});

/// Returns whether the file starts as ONNX's do.
bool isOnnxModel(const std::filesystem::path& file);

struct OnnxOptions {
  /// The file takes and gives the model's own tensors, instead of a person's columns or images and the answers.
  bool bare = false;
};

/// Returns the bytes of an ONNX file with a free batch axis, and free lengths where the model allows them. `signature`
/// says what the inputs and outputs mean, and travels in the metadata. What ONNX cannot express is an UnsupportedError.
std::string encodeOnnx(const nn::ComputationGraph& network, const data::Signature& signature,
                       const OnnxOptions& options = {});
/// The inputs and outputs of a graph are those that the signature names.
std::string encodeOnnx(const nd::Graph& graph, const data::Signature& signature, const OnnxOptions& options = {});

}  // namespace dl4cpp::interop
