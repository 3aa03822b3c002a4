#include <algorithm>
#include <span>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {
namespace {

/// Steps are moved past at most this many others to meet, since that keeps their inputs alive for longer.
constexpr ptrdiff_t kFarthest = 8;

bool writesAnyOf(const Step& step, std::span<const int> buffers) {
  const auto isAmong = [&](int output) { return output != kAbsent && std::ranges::count(buffers, output) > 0; };
  return std::ranges::any_of(step.outputBuffers(), isAmong);
}

bool commute(const Step& a, const Step& b) { return !writesAnyOf(a, b.buffers) && !writesAnyOf(b, a.buffers); }

/// Whether `follower` can run on each stretch of the leader's one output while the leader is still making the rest.
bool canFollow(const Step& leader, const Step& follower) {
  if (leader.call.outputs.size() != 1 || !writesAnyOf(leader, follower.inputBuffers())) return false;
  if (writesAnyOf(follower, leader.inputBuffers())) return false;
  const Argument& walked = follower.call.outputs[0];
  for (size_t i = 0; i < follower.buffers.size(); ++i) {
    if (follower.buffers[i] != leader.buffers.back()) continue;
    const Argument& link = follower.argument(i);
    if (link.size() != leader.call.outputs[0].size() || link.layout.offset != 0) return false;
    const bool walksAlong = follower.call.op->elementwise
                                ? link.shape() == walked.shape() && isDense(link.layout, axisOrder(walked.layout))
                                : link.layout == leader.call.outputs[0].layout;
    if (!walksAlong) return false;
  }
  return true;
}

/// The two as one step. `passing` is a buffer that they alone use, and so needs no memory, or kAbsent.
Step merged(const Step& host, const Step& guest, Kernel kernel, int passing) {
  Step both{.call = host.call, .kernel = std::move(kernel)};
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  append(both.call.inputs, guest.call.inputs);
  append(both.call.outputs, guest.call.outputs);
  for (const auto part : {host.inputBuffers(), guest.inputBuffers(), host.outputBuffers(), guest.outputBuffers()})
    append(both.buffers, part);
  for (size_t i = 0; i < both.buffers.size(); ++i) {
    if (both.buffers[i] != passing) continue;
    both.buffers[i] = kAbsent;
    (i < both.inputCount() ? both.call.inputs[i] : both.call.outputs[i - both.inputCount()]) = {};
  }
  return both;
}

/// `uses` counts each buffer's uses by all steps, and one more if it is seen outside the plan.
std::optional<Step> chained(const Step& leader, const Step& follower, const std::vector<int64_t>& uses) {
  const int link = leader.buffers.back();
  const bool onlyPasses = uses[link] == 1 + std::ranges::count(follower.inputBuffers(), link);
  if (auto kernel = backend::prepareWithSequel(leader.call, follower.call, onlyPasses)) {
    return merged(leader, follower, std::move(*kernel), onlyPasses ? link : kAbsent);
  }
  if (uses[link] != 2) return std::nullopt;
  const size_t input = std::ranges::find(follower.buffers, link) - follower.buffers.begin();
  if (auto kernel = backend::prepareWithPrequel(follower.call, input, leader.call)) {
    return merged(follower, leader, std::move(*kernel), link);
  }
  return std::nullopt;
}

/// Merges `follower` with one of the last steps of `steps`, in the place of either. False if none will have it.
bool join(std::vector<Step>& steps, const Step& follower, const std::vector<int64_t>& uses) {
  for (ptrdiff_t back = 1; back <= std::min(kFarthest, std::ssize(steps)); ++back) {
    const auto leader = steps.end() - back;
    if (leader->isTap()) return false;
    if (!canFollow(*leader, follower)) continue;
    const auto passes = [&](const Step& moved) {
      return std::all_of(leader + 1, steps.end(), [&](const Step& other) { return commute(moved, other); });
    };
    const bool rises = passes(follower);
    std::optional<Step> both = rises || passes(*leader) ? chained(*leader, follower, uses) : std::nullopt;
    if (!both) continue;
    *leader = std::move(*both);
    if (!rises) std::rotate(leader, leader + 1, steps.end());
    return true;
  }
  return false;
}

}  // namespace

void chainSteps(Schedule& schedule) {
  std::vector<int64_t> uses;
  for (const std::vector<int>& users : schedule.uses()) {
    uses.push_back(std::ssize(users) + (schedule.buffers[uses.size()].kind == Buffer::Kind::Arena ? 0 : 1));
  }
  std::vector<Step> steps;
  for (Step& step : schedule.steps) {
    if (!join(steps, step, uses)) steps.push_back(std::move(step));
  }
  schedule.steps = std::move(steps);
}

}  // namespace dl4cpp::nd::compiler
