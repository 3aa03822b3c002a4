#pragma once

#include <cstdint>
#include <vector>

#include "sets/fingerprints.h"
#include "sets/random.h"

namespace dl4cpp::data {

enum class Role : uint8_t { Train, Validation, Test, None };

/// The parts of a source that each give their share to a split, such as its classes.
struct Strata {
  std::vector<int64_t> groups;  ///< Each example has its stratum here, unless there is only one.
  bool chronological = false;   ///< The end of each stratum is held out, instead of a random part.
  int64_t overlap = 0;          ///< So many examples before one in time share labels with it.
};

/// All that a split needs to know of a source's examples.
struct ExampleKeys {
  Strata strata;
  Fingerprints fingerprints;
  std::vector<uint64_t> groups;  ///< If there are any, examples with one value stay on one side.
  std::vector<double> times;     ///< If there are any, the latest examples are held out.
};

/// Sets of examples that stay on one side of a split. Each goes by its first example. Any list may be empty.
struct Units {
  std::vector<int32_t> firsts;  ///< Each example has its unit here. Without them, each is a unit by itself.
  std::vector<double> times;    ///< The units that are latest by these are held out, instead of random ones.
  std::vector<bool> pinned;     ///< These units are never held out.
};

/// Returns whether equal examples are more than twice as common as chance would make them. If they are not, the
/// features are so coarse that separate observations often agree. `firsts` is what `firstCopies` gives.
bool repeatsAreCopies(const Fingerprints& fingerprints, std::span<const int32_t> firsts);

/// Gives `role` to about `share` of the examples whose role is Train. Each stratum keeps at least one unit.
void holdOut(std::vector<Role>& roles, Role role, double share, const Strata& strata, const Units& units,
             Generator random);

/// Returns the examples that have `role`, in order.
std::vector<int64_t> examplesWith(Role role, std::span<const Role> roles);

}  // namespace dl4cpp::data
