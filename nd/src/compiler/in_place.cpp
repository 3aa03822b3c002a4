#include <algorithm>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {
namespace {

using Uses = std::vector<std::vector<int>>;

bool writesElementwise(const Step& step) { return !step.call.program.instructions.empty(); }

/// Whether both walk the same addresses in the same order.
bool coincide(const Argument& a, const Argument& b) {
  if (a.dtype != b.dtype || a.shape() != b.shape() || a.layout.offset != b.layout.offset) return false;
  return std::ranges::all_of(allAxes(a.rank()), [&](int64_t i) { return a.dim(i) == 1 || a.stride(i) == b.stride(i); });
}

/// Whether the step's kernel can write that output over `buffer`, which it reads.
bool overwrites(const Step& step, size_t output, int buffer, const Backend& backend) {
  const std::optional<Overwrite> overwrite = step.kernel.run ? std::nullopt : backend.inPlace(step.call);
  return overwrite && overwrite->output == output && step.buffers[overwrite->input] == buffer;
}

/// Sends an output of a step to `buffer`, unless the step reads that buffer in another order.
bool redirect(Schedule& schedule, Uses& uses, int index, size_t output, int buffer) {
  Step& step = schedule.steps[index];
  int overwritten = kAbsent;
  for (int i = 0; i < std::ssize(step.call.inputs); ++i) {
    if (step.buffers[i] != buffer) continue;
    if (overwritten != kAbsent || !coincide(step.call.inputs[i], step.call.outputs[output])) return false;
    overwritten = i;
  }
  if (writesElementwise(step)) step.call.program.results[output].overwrites = overwritten;

  const int old = step.outputBuffers()[output];
  for (const int user : uses[old]) std::ranges::replace(schedule.steps[user].buffers, old, buffer);
  uses[buffer].insert(uses[buffer].end(), uses[old].begin(), uses[old].end());
  std::ranges::sort(uses[buffer]);
  uses[old].clear();
  return true;
}

/// Has an intermediate output take the memory of an intermediate input that this step is the last to read.
bool takeOver(Schedule& schedule, Uses& uses, int index, Overwrite overwrite) {
  const Step& step = schedule.steps[index];
  const int buffer = step.buffers[overwrite.input];
  const auto isIntermediate = [&](int number) { return schedule.buffers[number].kind == Buffer::Kind::Arena; };
  const bool isDying = isIntermediate(buffer) && uses[buffer].back() == index &&
                       !schedule.steps[uses[buffer].front()].call.outputs[0].isConstant &&
                       std::ranges::count(step.buffers, buffer) == 1;
  return isDying && isIntermediate(step.outputBuffers()[overwrite.output]) &&
         redirect(schedule, uses, index, overwrite.output, buffer);
}

/// Moves each step that is marked `early` to just after the last step that shares a buffer with it, but not before
/// the step at `barrier`.
void hoist(Schedule& schedule, const std::vector<bool>& early, int barrier) {
  std::vector<int> slots(schedule.steps.size());
  std::vector<int> lastUse(schedule.buffers.size());
  std::vector<int> lastWrite(schedule.buffers.size());
  for (int index = 0; index < std::ssize(slots); ++index) {
    const Step& step = schedule.steps[index];
    slots[index] = early[index] ? barrier : index;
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

Uses Schedule::uses() const {
  Uses found(buffers.size());
  for (int index = 0; index < std::ssize(steps); ++index) {
    for (const int buffer : steps[index].buffers) {
      if (buffer != kAbsent) found[buffer].push_back(index);
    }
  }
  return found;
}

void updateInPlace(Schedule& schedule, const Backend& backend) {
  Uses uses = schedule.uses();
  std::vector<bool> early(schedule.steps.size());
  int lastTap = 0;
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    if (schedule.steps[index].isTap()) lastTap = index;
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
    if (step.call.outputs[0].isConstant || !oldIsDead || producer < lastTap) continue;
    const size_t output = std::ranges::find(step.buffers, value) - step.buffers.begin() - step.inputCount();
    if (!writesElementwise(step) && !overwrites(step, output, state, backend)) continue;
    const Argument& result = step.call.outputs[output];
    if (!coincide(result, copy.call.inputs[0]) || !coincide(result, copy.call.outputs[0])) continue;
    if (redirect(schedule, uses, producer, output, state)) {
      early[producer] = true;
      copy = {};
    }
  }
  hoist(schedule, early, lastTap);
}

void reuseInputs(Schedule& schedule) {
  Uses uses = schedule.uses();
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    const Step& step = schedule.steps[index];
    for (size_t output = 0; writesElementwise(step) && output < step.call.outputs.size(); ++output) {
      for (size_t input = 0; input < step.inputCount(); ++input) {
        if (takeOver(schedule, uses, index, {output, input})) break;
      }
    }
  }
}

void overwriteInputs(Schedule& schedule, const Backend& backend) {
  Uses uses = schedule.uses();
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    const Step& step = schedule.steps[index];
    if (writesElementwise(step) || step.kernel.run) continue;
    if (const std::optional<Overwrite> overwrite = backend.inPlace(step.call))
      takeOver(schedule, uses, index, *overwrite);
  }
}

void writeOutputsInPlace(Schedule& schedule) {
  const Uses uses = schedule.uses();
  for (Step& copy : schedule.steps) {
    if (!copy.call.isCopy() || schedule.buffers[copy.buffers[1]].kind != Buffer::Kind::Output) continue;
    Buffer& source = schedule.buffers[copy.buffers[0]];
    const Argument& value = copy.call.inputs[0];
    const bool isWhole = source.kind == Buffer::Kind::Arena && source.bytes == value.size() * sizeOf(value.dtype);
    if (!isWhole || !coincide(value, copy.call.outputs[0])) continue;
    if (schedule.steps[uses[copy.buffers[0]].front()].call.outputs[0].isConstant) continue;
    source = schedule.buffers[copy.buffers[1]];
    copy.call.outputs[0].present = false;
  }
  std::erase_if(schedule.steps, [](const Step& step) { return step.call.isCopy() && !step.call.outputs[0].present; });
}

}  // namespace dl4cpp::nd::compiler
