#pragma once

#include <set>

#include "dl4cpp/nd/graph.h"

namespace dl4cpp::interop {

/// Names what training should change among all that leads to `output`: the floating variables, and the constants that
/// serve as weights. Running statistics, masks and the numbers in formulas do not.
std::set<std::string> weightsBehind(const nd::Graph& graph, const std::string& output);

}  // namespace dl4cpp::interop
