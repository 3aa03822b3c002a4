#pragma once

#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

/// Opens a model as `Model::open` does, for work that needs layers and losses.
nn::ComputationGraph openNetwork(const std::filesystem::path& path, std::string_view dl4jRelease = {});

/// Throws if the name of a file that is to hold a network, or else a graph of ops, promises another format.
void requireOwnExtension(const std::filesystem::path& file, bool isNetwork);

}  // namespace dl4cpp::run
