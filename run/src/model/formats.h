#pragma once

#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

/// Opens a model as `Model::open` does, for work that needs layers and losses.
nn::ComputationGraph openNetwork(const std::filesystem::path& path);

}  // namespace dl4cpp::run
