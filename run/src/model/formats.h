#pragma once

#include <variant>

#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

using Contents = std::variant<nn::ComputationGraph, nd::Graph>;

/// Opens what `Model::open` does, as something that may be changed.
Contents readModel(const std::filesystem::path& model, const ImportOptions& options = {});

/// Returns it in lower case.
std::string extensionOf(const std::filesystem::path& file);
/// Throws if the name promises another format than the one that the model is saved in.
void requireOwnExtension(const std::filesystem::path& file, bool isNetwork);

}  // namespace dl4cpp::run
