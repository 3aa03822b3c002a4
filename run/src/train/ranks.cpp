#include "train/ranks.h"

#include <algorithm>

#include "dl4cpp/nn/cluster.h"

namespace dl4cpp::run::ranks {
namespace {

nn::Cluster& world() { return nn::Cluster::world(); }

}  // namespace

bool isFirst() { return world().rank() == 0; }

int64_t count() { return world().size(); }

void together(const std::function<void()>& work) {
  if (count() == 1) return work();
  world().guard([&] {
    work();
    world().gather("");  // This throws if another rank failed after the last thing that they did together.
  });
}

std::string fromFirst(const std::string& text) {
  return count() == 1 ? text : world().gather(isFirst() ? text : "")[0];
}

bool any(bool own) { return count() == 1 ? own : std::ranges::count(world().gather(own ? "yes" : ""), "yes") > 0; }

void requireSame(const Node& own, const char* what) {
  if (count() == 1) return;
  const std::vector<std::string> hashes = world().gather(str(std::hash<std::string>()(toJsonLine(own))));
  const auto odd = std::ranges::find_if(hashes, [&](const std::string& hash) { return hash != hashes[0]; });
  if (odd == hashes.end()) return;
  throw InputError(str("rank ", odd - hashes.begin(), " has other ", what,
                       " than rank 0. Every machine needs the same config and the whole of the same data."));
}

}  // namespace dl4cpp::run::ranks
