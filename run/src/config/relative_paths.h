#pragma once

#include "dl4cpp/run/config.h"

namespace dl4cpp::run {

/// Returns `tree`, which describes `config`, for a file in `folder`. Its paths start there, so the file tells nothing
/// of the machine, and still holds when a project is moved whole.
/// With no folder, files go by their names alone.
Node withPathsFrom(const std::filesystem::path& folder, Node tree, const Config& config);

}  // namespace dl4cpp::run
