#include <algorithm>
#include <map>
#include <utility>

#include "compiler/ir.h"
#include "tensor/memory.h"

namespace dl4cpp::nd::compiler {
namespace {

/// Hands out ranges of an arena that has no fixed end.
class Ranges {
 public:
  /// The smallest gap that fits, else the end.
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

void prepareKernels(Schedule& schedule) {
  const auto addBuffer = [&](int64_t bytes) {
    schedule.buffers.push_back({.bytes = bytes});
    return static_cast<int>(schedule.buffers.size()) - 1;
  };
  for (Step& step : std::exchange(schedule.steps, {})) {
    if (!step.kernel.run) step.kernel = backend::prepare(step.call);
    const int64_t scratchBytes = step.holdsTaskScratch() ? step.kernel.scratch.total() : step.kernel.scratch.shared;
    if (scratchBytes > 0) step.scratch = addBuffer(scratchBytes);
    if (std::optional<Packing> packing = std::exchange(step.kernel.packing, {})) {
      Argument& input = step.call.inputs[packing->input];
      const Argument packed{true, DataType::UInt8, denseLayout({packing->bytes}), input.settled};
      const int buffer = addBuffer(packing->bytes);
      schedule.steps.push_back(
          {.call = {.op = step.call.op, .inputs = {std::exchange(input, packed)}, .outputs = {packed}},
           .buffers = {std::exchange(step.buffers[packing->input], buffer), buffer},
           .kernel = {std::move(packing->form), {}, std::move(packing->run)}});
    }
    schedule.steps.push_back(std::move(step));
  }
}

void planArena(Schedule& schedule) {
  std::vector<std::vector<int>> born(schedule.steps.size());
  std::vector<int> lastUse(schedule.buffers.size(), kAbsent);
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    std::vector<int> used = schedule.steps[index].buffers;
    used.push_back(schedule.steps[index].scratch);
    for (const int buffer : used) {
      if (buffer == kAbsent || schedule.buffers[buffer].kind != Buffer::Kind::Arena) continue;
      if (lastUse[buffer] == kAbsent) born[index].push_back(buffer);
      lastUse[buffer] = index;
    }
  }

  Ranges ranges;
  std::vector<std::vector<int64_t>> freed(schedule.steps.size());
  for (size_t index = 0; index < born.size(); ++index) {
    for (const int number : born[index]) {
      Buffer& buffer = schedule.buffers[number];
      // The extra line keeps buffers whose sizes are powers of two from competing for the same cache sets.
      buffer.position = ranges.take(aligned(buffer.bytes) + kAlignment);
      freed[lastUse[number]].push_back(buffer.position);
    }
    for (const int64_t position : freed[index]) ranges.release(position);
  }

  int tasks = 0;
  for (const Step& step : schedule.steps) {
    if (step.kernel.scratch.eachTask == 0 || step.holdsTaskScratch()) continue;
    schedule.taskStride = std::max(schedule.taskStride, step.kernel.scratch.eachTask);
    tasks = std::max(tasks, step.kernel.scratch.tasks);
  }
  schedule.taskScratch = ranges.peak();
  schedule.arenaBytes = ranges.peak() + tasks * schedule.taskStride;
}

}  // namespace dl4cpp::nd::compiler
