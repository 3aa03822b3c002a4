#include <algorithm>
#include <span>

#include "cpu/chained_kernel.h"
#include "cpu/elementwise/program.h"
#include "cpu/passes/passes.h"

namespace dl4cpp::nd::cpu {
namespace {

using compiler::kAbsent;
using compiler::Step;

/// Steps are moved past at most this many others to meet, since that keeps their inputs alive for longer.
constexpr ptrdiff_t kMaxDistance = 8;

bool writesAnyOf(const Step& step, std::span<const int> buffers) {
  const auto isAmong = [&](int output) { return output != kAbsent && std::ranges::count(buffers, output) > 0; };
  return std::ranges::any_of(step.outputBuffers(), isAmong);
}

bool commute(const Step& a, const Step& b) { return !writesAnyOf(a, b.buffers) && !writesAnyOf(b, a.buffers); }

/// Whether the consumer can run on each tile of the producer's first output while the producer is still making the
/// rest.
bool consumesByTile(const Step& producer, const Step& consumer) {
  const int first = producer.outputBuffers()[0];
  if (producer.kernel.run || std::ranges::count(consumer.inputBuffers(), first) == 0) return false;
  if (writesAnyOf(consumer, producer.inputBuffers())) return false;
  const auto isRead = [&](int output) { return std::ranges::count(consumer.buffers, output) > 0; };
  if (std::ranges::any_of(producer.outputBuffers().subspan(1), isRead)) return false;
  const Argument& result = consumer.call.outputs[0];
  for (size_t i = 0; i < consumer.buffers.size(); ++i) {
    if (consumer.buffers[i] != first) continue;
    const Argument& intermediate = consumer.argument(i);
    if (intermediate.size() != producer.call.outputs[0].size() || intermediate.layout.offset != 0) return false;
    const bool isInOrder = consumer.call.op->elementwise ? intermediate.shape() == result.shape() &&
                                                               isDense(intermediate.layout, axisOrder(result.layout))
                                                         : intermediate.layout == producer.call.outputs[0].layout;
    if (!isInOrder) return false;
  }
  return true;
}

/// Prepares a step to run on tiles of the buffer `intermediate`, if it can.
std::optional<TiledKernel> asConsumer(const Step& step, int intermediate) {
  const Call& call = step.call;
  if (call.isCopy()) return std::nullopt;
  if (call.isProgram())
    return call.program.computeType == DataType::Float32 ? std::optional(tiledProgram(call)) : std::nullopt;
  const FastKernel* kernel = fastKernelFor(call);
  const bool isFirstInput = step.buffers[0] == intermediate && std::ranges::count(step.buffers, intermediate) == 1;
  return kernel && kernel->asConsumer && isFirstInput ? std::optional(kernel->asConsumer(call)) : std::nullopt;
}

/// Gives the consumer's kernel with the producer of its `input` chained to it, if both allow that.
std::optional<Kernel> withProducer(const Call& consumer, size_t input, const Call& producer) {
  const FastKernel* outer = fastKernelFor(consumer);
  const FastKernel* inner = fastKernelFor(producer);
  if (!outer || !outer->withProducer || !inner || !inner->asProducer) return std::nullopt;
  return outer->withProducer(consumer, input, {consumer, inner->asProducer(producer), /*isVirtual=*/true});
}

/// Makes one step whose inputs are the outer one's and then the inner one's, and likewise its outputs. The buffer
/// `virtualBuffer`, unless it is kAbsent, is used by these two alone and so gets no memory.
Step merged(const Step& outer, const Step& inner, Kernel kernel, int virtualBuffer) {
  Step both{.call = outer.call, .kernel = withScratchPlaced(std::move(kernel))};
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  append(both.call.inputs, inner.call.inputs);
  append(both.call.outputs, inner.call.outputs);
  for (const auto part : {outer.inputBuffers(), inner.inputBuffers(), outer.outputBuffers(), inner.outputBuffers()}) {
    append(both.buffers, part);
  }
  for (size_t i = 0; i < both.buffers.size(); ++i) {
    if (both.buffers[i] != virtualBuffer) continue;
    both.buffers[i] = kAbsent;
    (i < both.inputCount() ? both.call.inputs[i] : both.call.outputs[i - both.inputCount()]) = {};
  }
  return both;
}

/// `uses` counts each buffer's uses by all steps, and one more if it is seen outside the plan.
std::optional<Step> chained(const Step& producer, const Step& consumer, const std::vector<int64_t>& uses) {
  const int intermediate = producer.outputBuffers()[0];
  const bool isVirtual = uses[intermediate] == 1 + std::ranges::count(consumer.inputBuffers(), intermediate);
  const FastKernel* outer = fastKernelFor(producer.call);
  if (const auto tiled = outer && outer->withConsumer ? asConsumer(consumer, intermediate) : std::nullopt) {
    const ChainedKernel inner(producer.call, *tiled, isVirtual);
    if (const std::optional<Kernel> kernel = outer->withConsumer(producer.call, inner)) {
      Step both =
          merged(producer, consumer, inner.around(*kernel), isVirtual && !tiled->reduction ? intermediate : kAbsent);
      // A reduction reads its input again. If nothing else does, that can wait in the memory of its output.
      if (isVirtual && tiled->reduction) std::ranges::replace(both.buffers, intermediate, consumer.outputBuffers()[0]);
      return both;
    }
  }
  if (uses[intermediate] != 2) return std::nullopt;
  const size_t input = std::ranges::find(consumer.buffers, intermediate) - consumer.buffers.begin();
  if (auto kernel = withProducer(consumer.call, input, producer.call)) {
    return merged(consumer, producer, std::move(*kernel), intermediate);
  }
  return std::nullopt;
}

/// Merges `consumer` with one of the last of `steps`. Returns false if it chains with none.
bool chainToEarlier(std::vector<Step>& steps, const Step& consumer, const std::vector<int64_t>& uses) {
  for (ptrdiff_t back = 1; back <= std::min(kMaxDistance, std::ssize(steps)); ++back) {
    const auto producer = steps.end() - back;
    if (producer->isTap()) return false;
    if (!consumesByTile(*producer, consumer)) continue;
    // If the consumer cannot move up past the steps between, those that need not follow the producer go first.
    std::vector<const Step*> later{&*producer};
    const auto follows = [&](const Step& step) {
      return std::ranges::any_of(later, [&](const Step* other) { return !commute(step, *other); });
    };
    const auto passes = [&](const Step& step) { return commute(consumer, step); };
    const bool movesConsumer = std::all_of(producer + 1, steps.end(), passes);
    for (const Step& step : std::span(producer + 1, steps.end())) {
      if (movesConsumer || follows(step)) later.push_back(&step);
    }
    if (!std::all_of(later.begin() + 1, later.end(), [&](const Step* step) { return passes(*step); })) continue;
    std::optional<Step> both = chained(*producer, consumer, uses);
    if (!both) continue;
    *producer = std::move(*both);
    std::vector<Step> earlier;
    std::vector<Step> rest;
    for (Step& step : std::span(producer, steps.end())) {
      (std::ranges::count(later, &step) > 0 ? rest : earlier).push_back(std::move(step));
    }
    std::ranges::move(rest, std::ranges::move(earlier, producer).out);
    return true;
  }
  return false;
}

}  // namespace

void chainKernels(compiler::Schedule& schedule) {
  std::vector<int64_t> uses;
  for (const std::vector<int>& users : schedule.uses()) {
    uses.push_back(std::ssize(users) + (schedule.buffers[uses.size()].kind == compiler::Buffer::Kind::Arena ? 0 : 1));
  }
  std::vector<Step> steps;
  for (Step& step : schedule.steps) {
    if (!chainToEarlier(steps, step, uses)) steps.push_back(std::move(step));
  }
  schedule.steps = std::move(steps);
}

}  // namespace dl4cpp::nd::cpu
