#pragma once

#include <cstdint>
#include <vector>

#include "sets/random.h"

namespace dl4cpp::data {

/// What a split must respect.
struct Strata {
  std::vector<int64_t> groups;  ///< For each example; every group gives its share. Empty for one group.
  bool chronological = false;   ///< Hold out the end of each group instead of a random part.
  int64_t overlap = 0;          ///< How many examples before one in time share labels with it.
};

/// Takes `share` of `examples` out and returns them; both stay sorted. Each group keeps at least one example.
std::vector<int64_t> holdOut(std::vector<int64_t>& examples, double share, const Strata& strata, Generator random);

}  // namespace dl4cpp::data
