#pragma once

#include <filesystem>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::interop {

/// Reads a folder with a `config.json` and safetensors, as a network of ordinary layers. Its signature has the
/// tokenizer or the image processor's settings. docs/pretrained.md lists the families. Nothing in the files is
/// executed.
[[nodiscard]] nn::ComputationGraph importHuggingFace(const std::filesystem::path& folder);

/// Returns whether this is a folder whose `config.json` is that of transformers or of timm.
bool isHuggingFaceModel(const std::filesystem::path& folder);

}  // namespace dl4cpp::interop
