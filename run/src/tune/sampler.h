#pragma once

#include <random>

#include "tune/space.h"

namespace dl4cpp::run {

/// Draws a point that is likelier near the better of the `ranked` points, of which the best is first, than near the
/// others. This is the tree-structured Parzen estimator (Bergstra et al., 2011). With few points it draws evenly,
/// but for some keys that keep the config's own value.
Point propose(const std::vector<Dimension>& dimensions, const std::vector<Point>& ranked, std::mt19937_64& random);

}  // namespace dl4cpp::run
