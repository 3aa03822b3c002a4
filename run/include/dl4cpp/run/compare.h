#pragma once

#include <filesystem>
#include <vector>

#include "dl4cpp/eval/comparison.h"

namespace dl4cpp::run {

/// Sets finished runs side by side, from their folders alone. A folder that `evaluate` wrote serves too.
eval::Comparison compare(const std::vector<std::filesystem::path>& folders);

}  // namespace dl4cpp::run
