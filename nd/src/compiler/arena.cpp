#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/ir.h"
#include "tensor/memory.h"

namespace dl4cpp::nd::compiler {
namespace {

/// Hands out ranges of an arena that has no fixed end.
class Ranges {
 public:
  /// Takes the smallest gap that fits, or else grows the arena.
  int64_t take(int64_t bytes) {
    int64_t begin = end_;
    if (const auto fit = bySize_.lower_bound({bytes, 0}); fit != bySize_.end()) {
      const int64_t size = fit->first;
      begin = fit->second;
      close(begin);
      if (size > bytes) open(begin + bytes, size - bytes);
    } else {
      end_ += bytes;
      peak_ = std::max(peak_, end_);
    }
    return begin;
  }

  void release(int64_t begin, int64_t bytes) {
    int64_t end = begin + bytes;
    if (gaps_.contains(end)) end += close(end);
    if (const auto after = gaps_.lower_bound(begin); after != gaps_.begin()) {
      if (const auto [start, size] = *std::prev(after); start + size == begin) begin -= close(start);
    }
    if (end == end_) {
      end_ = begin;
    } else {
      open(begin, end - begin);
    }
  }

  int64_t peak() const { return peak_; }

 private:
  void open(int64_t begin, int64_t bytes) {
    gaps_.emplace(begin, bytes);
    bySize_.emplace(bytes, begin);
  }

  /// Forgets the gap at `begin`, and returns its size.
  int64_t close(int64_t begin) {
    const int64_t bytes = gaps_.extract(begin).mapped();
    bySize_.erase({bytes, begin});
    return bytes;
  }

  std::map<int64_t, int64_t> gaps_;               ///< This gives the size of the gap at each offset.
  std::set<std::pair<int64_t, int64_t>> bySize_;  ///< These are the same gaps, as size and offset.
  int64_t end_ = 0;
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

  // What a loop's constant steps leave in the arena serves every later run of the others.
  for (size_t index = 0; index < schedule.constantSteps; ++index) {
    for (const int buffer : allocated[index]) {
      if (std::cmp_greater_equal(lastUse[buffer], schedule.constantSteps)) lastUse[buffer] = std::ssize(allocated) - 1;
    }
  }

  Ranges ranges;
  std::vector<std::vector<int>> freed(schedule.steps.size());
  const auto bytesOf = [&](int buffer) {
    return aligned(std::max<int64_t>(schedule.buffers[buffer].bytes, 1)) + backend.properties().arenaPadding;
  };
  for (size_t index = 0; index < allocated.size(); ++index) {
    for (const int buffer : allocated[index]) {
      schedule.buffers[buffer].position = ranges.take(bytesOf(buffer));
      freed[lastUse[buffer]].push_back(buffer);
    }
    for (const int buffer : freed[index]) ranges.release(schedule.buffers[buffer].position, bytesOf(buffer));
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
