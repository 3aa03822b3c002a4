#include "training/accumulated_step.h"

#include <algorithm>
#include <iterator>

#include "dl4cpp/nd/internal/tap.h"
#include "loss/sum.h"
#include "optimizer/score_check.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using nd::Tensors;

std::vector<size_t> changedSlots(const Topology& topology, const ForwardMode& mode) {
  std::vector<size_t> slots;
  for (size_t i = topology.slots.size(); i-- > 0;) {
    if (!topology.slots[i].frozen && mode.reaches(topology.slots[i])) slots.push_back(i);
  }
  return slots;
}

}  // namespace

AccumulatedStep::AccumulatedStep(const Network& net, const ForwardMode& mode, Transport* transport)
    : net_(net),
      mode_(mode),
      rank_(transport != nullptr ? transport->rank() : 0),
      slots_(changedSlots(net.topology, mode)),
      reducer_(shapes(), net.topology.computeType(), transport),
      key_(net.key.dup()),
      backward_([this](nd::Tracer& tracer, const Tensors& arguments) { return traceBackward(tracer, arguments); }),
      update_([this](nd::Tracer& tracer, const Tensors& totals) { return traceUpdate(tracer, totals); }),
      updateInputs_(reducer_.totals()) {
  updateInputs_.push_back(nd::zeros({}, net.topology.computeType()));
}

std::vector<nd::Shape> AccumulatedStep::shapes() const {
  std::vector<nd::Shape> result;
  for (const size_t slot : slots_) result.push_back(net_.topology.slots[slot].parameter.shape);
  result.resize(arrayOf(CounterCount));
  return result;
}

std::optional<double> AccumulatedStep::run(std::vector<Tensors>& microBatches, int64_t examples) {
  reducer_.clear();
  try {
    accumulate(microBatches);
  } catch (...) {
    // The other ranks are waiting for this one's buckets, the last of which tells them.
    reducer_.add(arrayOf(Failures), nd::Operand(1), true);
    reducer_.finish();
    throw;
  }
  reducer_.finish();
  if (reducer_.totals()[arrayOf(Failures)].item() != 0) return std::nullopt;

  updateInputs_.back().set({}, net_.topology.config.model.miniBatch ? 1 / static_cast<double>(examples) : 1.0);
  return runStep(update_, updateInputs_, updateOutputs_, net_.clock());
}

void AccumulatedStep::accumulate(std::vector<Tensors>& microBatches) {
  bool isLast = false;
  const nd::TapScope taps([&](int64_t array, const Tensor& values) { reducer_.add(array, values, isLast); });
  const size_t states = mode_.carriesState ? net_.topology.states.size() : 0;
  key_.data<int64_t>()[1] = net_.key.data<int64_t>()[1];
  for (size_t i = 0; i < microBatches.size(); ++i) {
    isLast = i + 1 == microBatches.size();
    // Each micro-batch on each rank draws its own dropout.
    key_.data<int64_t>()[0] = seedOfPass(net_.topology.config.seed, (static_cast<uint64_t>(rank_) << 32U) + i);
    Tensors& arguments = microBatches[i];
    backward_.run(arguments, backwardOutputs_);
    for (size_t k = 0; k < states; ++k) arguments[net_.layout.state(k)] = std::exchange(backwardOutputs_[k], {});
    reducer_.add(arrayOf(Examples), nd::Operand(examplesIn(arguments)), isLast);
  }
}

Tensors AccumulatedStep::traceBackward(nd::Tracer& tracer, const Tensors& arguments) const {
  const Topology& topology = net_.topology;
  Variables variables(tracer);
  const Forward forward = runForward(topology, net_.parameters, key_, variables, arguments, mode_);
  Tensors result;
  for (size_t k = 0; mode_.carriesState && k < forward.states.size(); ++k) {
    result.push_back(forward.states[k].defined() ? forward.states[k].castTo(topology.config.dataType) : Tensor());
  }

  const Tensor losses = sumOfAll(forward.losses);
  result.push_back(nd::tap(losses, static_cast<int64_t>(arrayOf(Losses))));

  Tensors trained;
  std::vector<int64_t> arrays;
  for (int64_t array = 0; array < std::ssize(slots_); ++array) {
    const Tensor value = variables.read(net_.parameters[slots_[array]]);
    if (topology.slots[slots_[array]].isTrained()) {
      trained.push_back(value);
      arrays.push_back(array);
    } else {
      // A statistic moves by the mean of the micro-batches' changes, weighted by their examples.
      const Tensor& next = forward.statistics[slots_[array]];
      result.push_back(nd::tap(((next.defined() ? next : value) - value) * forward.examples, array));
    }
  }
  const Tensors gradients = trained.empty() ? Tensors() : nd::gradients(losses, trained);
  for (size_t i = 0; i < gradients.size(); ++i) result.push_back(nd::tap(gradients[i], arrays[i]));
  return result;
}

Tensors AccumulatedStep::traceUpdate(nd::Tracer& tracer, const Tensors& totals) const {
  Variables variables(tracer);
  const Tensor& factor = totals.back();
  std::vector<size_t> trained;
  std::ranges::copy_if(slots_, std::back_inserter(trained),
                       [&](size_t slot) { return net_.topology.slots[slot].isTrained(); });
  const Tensor penalty = net_.optimizer.penalty(variables, trained);
  const Tensor check = checkScore(addOptional(totals[arrayOf(Losses)] * factor, penalty));

  Tensors gradients(net_.parameters.size());
  for (size_t array = 0; array < slots_.size(); ++array) {
    const size_t slot = slots_[array];
    if (net_.topology.slots[slot].isTrained()) {
      gradients[slot] = totals[array] * factor;
    } else {
      const Tensor change = totals[array] / totals[arrayOf(Examples)];
      net_.optimizer.store(variables, slot, variables.read(net_.parameters[slot]) + change);
    }
  }
  net_.optimizer.apply(variables, gradients);
  return {check, penalty};
}

}  // namespace dl4cpp::nn
