#include "sets/split.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace dl4cpp::data {

std::vector<int64_t> holdOut(std::vector<int64_t>& examples, double share, const Strata& strata, Generator random) {
  std::map<int64_t, std::vector<int64_t>> groups;
  for (const int64_t example : examples) groups[strata.groups.empty() ? 0 : strata.groups[example]].push_back(example);

  examples.clear();
  std::vector<int64_t> held;
  double due = 0;  // Rounding the running total keeps the whole at its share, however small the groups.
  for (auto& [group, members] : groups) {
    if (!strata.chronological) random.shuffle(members);
    const int64_t size = std::ssize(members);
    due += share * static_cast<double>(size);
    const int64_t most = std::min(size - 1, static_cast<int64_t>(std::ceil(share * static_cast<double>(size))));
    const int64_t taken = std::clamp<int64_t>(std::llround(due) - std::ssize(held), 0, most);
    const int64_t kept = std::max<int64_t>(1, size - taken - (taken > 0 ? strata.overlap : 0));
    examples.insert(examples.end(), members.begin(), members.begin() + kept);
    held.insert(held.end(), members.end() - taken, members.end());
  }
  std::ranges::sort(examples);
  std::ranges::sort(held);
  return held;
}

}  // namespace dl4cpp::data
