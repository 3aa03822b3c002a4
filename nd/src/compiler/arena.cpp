#include <algorithm>
#include <map>

#include "compiler/ir.h"
#include "tensor/memory.h"

namespace dl4cpp::nd::compiler {
namespace {

/// Hands out ranges of an arena that has no fixed end.
class Ranges {
 public:
  /// Takes the smallest gap that fits, or else grows the arena.
  int64_t take(int64_t bytes) {
    int64_t best = kEnd;
    int64_t bestGap = kEnd;
    int64_t cursor = 0;
    for (const auto& [begin, end] : taken_) {
      if (const int64_t gap = begin - cursor; gap >= bytes && gap < bestGap) {
        best = cursor;
        bestGap = gap;
      }
      cursor = end;
    }
    if (best == kEnd) best = cursor;
    taken_[best] = best + bytes;
    peak_ = std::max(peak_, best + bytes);
    return best;
  }

  void release(int64_t begin) { taken_.erase(begin); }
  int64_t peak() const { return peak_; }

 private:
  std::map<int64_t, int64_t> taken_;
  int64_t peak_ = 0;
};

}  // namespace

void planArena(Schedule& schedule, const Backend& backend) {
  std::vector<std::vector<int>> allocated(schedule.steps.size());
  std::vector<int> lastUse(schedule.buffers.size(), kAbsent);
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    std::vector<int> used = schedule.steps[index].buffers;
    used.push_back(schedule.steps[index].scratch);
    for (const int buffer : used) {
      if (buffer == kAbsent || schedule.buffers[buffer].kind != Buffer::Kind::Arena) continue;
      if (lastUse[buffer] == kAbsent) allocated[index].push_back(buffer);
      lastUse[buffer] = index;
    }
  }

  Ranges ranges;
  std::vector<std::vector<int64_t>> freed(schedule.steps.size());
  for (size_t index = 0; index < allocated.size(); ++index) {
    for (const int number : allocated[index]) {
      Buffer& buffer = schedule.buffers[number];
      // Ranges are known by where they begin, so an empty buffer must not share its position.
      buffer.position = ranges.take(aligned(std::max<int64_t>(buffer.bytes, 1)) + backend.properties().arenaPadding);
      freed[lastUse[number]].push_back(buffer.position);
    }
    for (const int64_t position : freed[index]) ranges.release(position);
  }

  int tasks = 0;
  for (const Step& step : schedule.steps) {
    if (step.kernel.scratch.eachTask == 0) continue;
    schedule.taskStride = std::max(schedule.taskStride, step.kernel.scratch.eachTask);
    tasks = std::max(tasks, step.kernel.scratch.tasks);
  }
  schedule.taskScratch = ranges.peak();
  schedule.arenaBytes = ranges.peak() + tasks * schedule.taskStride;
}

}  // namespace dl4cpp::nd::compiler
