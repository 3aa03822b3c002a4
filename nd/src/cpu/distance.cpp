#include "cpu/distance.h"

#include <algorithm>
#include <atomic>

#include "cpu/parallel.h"

namespace dl4cpp::nd::cpu {
namespace {

/// With the reading of the clock, a crossing takes about 60 ns within a chiplet and 160 between two.
constexpr std::chrono::nanoseconds kLongCrossing(120);

constexpr int kMaxEvidence = 8;
constexpr int64_t kMinStreamed = 1 << 14;

alignas(128) std::atomic<int> evidence = 0;

}  // namespace

// A long crossing counts twice, since only some of a large team's members are far from its leader.
void noteCrossing(std::chrono::nanoseconds time) {
  const int old = evidence.load(std::memory_order_relaxed);
  const int updated = std::clamp(old + (time >= kLongCrossing ? 2 : -1), 0, kMaxEvidence);
  if (updated != old) evidence.store(updated, std::memory_order_relaxed);
}

bool coresAreApart() { return evidence.load(std::memory_order_relaxed) > kMaxEvidence / 2; }

bool isWorthStreaming(int64_t elements) { return elements >= kMinStreamed && availableThreads() > 1; }

}  // namespace dl4cpp::nd::cpu
