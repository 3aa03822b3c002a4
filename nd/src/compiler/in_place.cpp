#include <algorithm>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {
namespace {

/// For each buffer, the steps that use it, in order and once per use.
std::vector<std::vector<int>> usesOf(const Schedule& schedule) {
  std::vector<std::vector<int>> uses(schedule.buffers.size());
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    for (const int buffer : schedule.steps[index].buffers) {
      if (buffer != kAbsent) uses[buffer].push_back(index);
    }
  }
  return uses;
}

bool isElementwise(const Step& step) { return !step.call.program.instructions.empty(); }

/// Whether both walk the same addresses in the same order.
bool coincide(const Argument& a, const Argument& b) {
  if (a.dtype != b.dtype || a.shape() != b.shape() || a.layout.offset != b.layout.offset) return false;
  return std::ranges::all_of(allAxes(a.rank()), [&](int64_t i) { return a.dim(i) == 1 || a.stride(i) == b.stride(i); });
}

/// Sends result `output` of an elementwise step to `buffer`, unless the step reads that buffer in another order.
bool redirect(Schedule& schedule, std::vector<std::vector<int>>& uses, int index, size_t output, int buffer) {
  Step& step = schedule.steps[index];
  int overwritten = kAbsent;
  for (int i = 0; i < std::ssize(step.call.inputs); ++i) {
    if (step.buffers[i] != buffer) continue;
    if (overwritten != kAbsent || !coincide(step.call.inputs[i], step.call.outputs[output])) return false;
    overwritten = i;
  }
  step.call.program.results[output].overwrites = overwritten;

  const int old = step.buffers[step.inputCount() + output];
  for (const int user : uses[old]) std::ranges::replace(schedule.steps[user].buffers, old, buffer);
  uses[buffer].insert(uses[buffer].end(), uses[old].begin(), uses[old].end());
  std::ranges::sort(uses[buffer]);
  uses[old].clear();
  return true;
}

/// Moves each step that is marked `early` to just after the last step that shares a buffer with it.
void hoist(Schedule& schedule, const std::vector<bool>& early) {
  std::vector<int> slots(schedule.steps.size());
  std::vector<int> lastUse(schedule.buffers.size());
  std::vector<int> lastWrite(schedule.buffers.size());
  for (int index = 0; index < std::ssize(slots); ++index) {
    const Step& step = schedule.steps[index];
    slots[index] = early[index] ? 0 : index;
    for (size_t i = 0; early[index] && i < step.buffers.size(); ++i) {
      slots[index] = std::max(slots[index], (i < step.inputCount() ? lastWrite : lastUse)[step.buffers[i]]);
    }
    for (size_t i = 0; i < step.buffers.size(); ++i) {
      if (step.buffers[i] == kAbsent) continue;
      lastUse[step.buffers[i]] = std::max(lastUse[step.buffers[i]], slots[index]);
      if (i >= step.inputCount()) lastWrite[step.buffers[i]] = slots[index];
    }
  }
  Axes order = allAxes(std::ssize(slots));
  std::ranges::stable_sort(order, {}, [&](int64_t index) { return slots[index]; });
  std::vector<Step> steps;
  for (const int64_t index : order) {
    if (schedule.steps[index].call.op) steps.push_back(std::move(schedule.steps[index]));
  }
  schedule.steps = std::move(steps);
}

}  // namespace

void updateInPlace(Schedule& schedule) {
  std::vector<std::vector<int>> uses = usesOf(schedule);
  std::vector<bool> early(schedule.steps.size());
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    // Only the copies that deliver updates write to an array.
    Step& copy = schedule.steps[index];
    const int state = copy.buffers.back();
    if (schedule.buffers[state].kind != Buffer::Kind::Array) continue;
    const int value = copy.buffers.front();
    if (schedule.buffers[value].kind != Buffer::Kind::Arena) continue;

    const int producer = uses[value].front();
    const Step& step = schedule.steps[producer];
    const bool oldIsDead =
        std::ranges::all_of(uses[state], [&](int user) { return user <= producer || user == index; });
    if (!isElementwise(step) || step.call.outputs[0].settled || !oldIsDead) continue;
    const size_t output = std::ranges::find(step.buffers, value) - step.buffers.begin() - step.inputCount();
    const Argument& result = step.call.outputs[output];
    if (!coincide(result, copy.call.inputs[0]) || !coincide(result, copy.call.outputs[0])) continue;
    if (redirect(schedule, uses, producer, output, state)) {
      early[producer] = true;
      copy = {};
    }
  }
  hoist(schedule, early);
}

void reuseInputs(Schedule& schedule) {
  std::vector<std::vector<int>> uses = usesOf(schedule);
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    const Step& step = schedule.steps[index];
    for (size_t output = 0; isElementwise(step) && output < step.call.outputs.size(); ++output) {
      const Buffer& own = schedule.buffers[step.buffers[step.inputCount() + output]];
      for (size_t i = 0; own.kind == Buffer::Kind::Arena && i < step.inputCount(); ++i) {
        const int buffer = step.buffers[i];
        const bool isDying = schedule.buffers[buffer].kind == Buffer::Kind::Arena && uses[buffer].back() == index &&
                             !schedule.steps[uses[buffer].front()].call.outputs[0].settled &&
                             std::ranges::count(step.buffers, buffer) == 1;
        if (isDying && redirect(schedule, uses, index, output, buffer)) break;
      }
    }
  }
}

}  // namespace dl4cpp::nd::compiler
