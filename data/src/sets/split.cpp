#include "sets/split.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>

namespace dl4cpp::data {
namespace {

/// Chooses whole units from one stratum after another, and gives each one's first example the role.
class Assigner {
 public:
  Assigner(std::vector<Role>& roles, Role role, double share, const Units& units, std::span<const int32_t> sizes)
      : roles_(roles), role_(role), share_(share), units_(units), sizes_(sizes) {}

  /// Takes units from the end of `members`. The `gap` units before those get no role.
  void assign(std::span<const int32_t> members, int64_t gap) {
    int64_t size = 0;
    for (const int32_t unit : members) size += sizes_[unit];
    const double meanSize = static_cast<double>(size) / static_cast<double>(members.size());
    const auto limit = static_cast<int64_t>(std::ceil(share_ * static_cast<double>(members.size())) * meanSize);
    // Rounding the running total keeps the whole at its share, however small the strata.
    due_ += share_ * static_cast<double>(size);
    int64_t wanted = std::clamp<int64_t>(std::llround(due_) - held_, 0, limit);

    int64_t earliest = 0;
    for (int64_t i = std::ssize(members) - 1; i >= 0; --i) {
      const int32_t unit = members[i];
      const int64_t own = sizes_[unit];
      if (!units_.pinned.empty() && units_.pinned[unit]) continue;
      // A unit of the usual size may overshoot the share, if that brings it nearer.
      const bool fits = own <= wanted || (own <= 2 * wanted && static_cast<double>(own) <= 2 * meanSize);
      if (fits && own < size) {
        roles_[unit] = role_;
        wanted -= own;
        size -= own;
        held_ += own;
        earliest = i;
        continue;
      }
      if (own > 1 && own < size && (smallest_ < 0 || own < sizes_[smallest_])) smallest_ = unit;
      if (!units_.times.empty()) break;
    }
    for (int64_t i = std::max<int64_t>(1, earliest - gap); i < earliest; ++i) roles_[members[i]] = Role::None;
  }

  /// Where every unit is larger than the share, the smallest is the nearest to it.
  void finish() {
    if (held_ == 0 && smallest_ >= 0) roles_[smallest_] = role_;
  }

 private:
  std::vector<Role>& roles_;
  Role role_;
  double share_;
  const Units& units_;
  std::span<const int32_t> sizes_;
  double due_ = 0;
  int64_t held_ = 0;
  int32_t smallest_ = -1;
};

}  // namespace

bool repeatsAreCopies(const Fingerprints& fingerprints, std::span<const int32_t> firsts) {
  const double chance = fingerprints.chanceOfMatch();
  if (chance == 0) return true;
  std::vector<int32_t> counts(firsts.size());
  for (const int32_t first : firsts) ++counts[first];
  int64_t equalPairs = 0;
  for (const int64_t count : counts) equalPairs += count * count;
  const auto examples = static_cast<double>(firsts.size());
  return static_cast<double>(equalPairs) > 2 * chance * examples * examples;
}

void holdOut(std::vector<Role>& roles, Role role, double share, const Strata& strata, const Units& units,
             Generator random) {
  const auto unitOf = [&](int32_t example) { return units.firsts.empty() ? example : units.firsts[example]; };
  const auto examples = std::views::iota(0, static_cast<int32_t>(roles.size()));
  std::vector<int32_t> sizes(roles.size());
  std::map<int64_t, std::vector<int32_t>> members;
  for (const int32_t example : examples) {
    if (roles[example] != Role::Train || sizes[unitOf(example)]++ > 0) continue;
    members[strata.groups.empty() ? 0 : strata.groups[example]].push_back(example);
  }

  Assigner assigner(roles, role, share, units, sizes);
  for (auto& [stratum, own] : members) {
    if (!strata.chronological) random.shuffle(own);
    if (!units.times.empty()) std::ranges::stable_sort(own, {}, [&](int32_t unit) { return units.times[unit]; });
    assigner.assign(own, strata.overlap);
  }
  assigner.finish();
  for (const int32_t example : examples) roles[example] = roles[unitOf(example)];
}

std::vector<int64_t> examplesWith(Role role, std::span<const Role> roles) {
  std::vector<int64_t> examples;
  for (int64_t i = 0; i < std::ssize(roles); ++i) {
    if (roles[i] == role) examples.push_back(i);
  }
  return examples;
}

}  // namespace dl4cpp::data
