#include "training/pooled_step.h"

#include "dl4cpp/nd/internal/tap.h"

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

/// Each piece on each rank draws its own dropout. The first keeps the network's seed.
int64_t seedOf(uint64_t seed, uint64_t rank, uint64_t piece) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return static_cast<int64_t>(seed + (((rank << 32U) + piece) * kGoldenRatio));
}

}  // namespace

PooledStep::PooledStep(const Parts& parts, const ForwardMode& mode, Transport* transport)
    : parts_(parts),
      mode_(mode),
      rank_(transport != nullptr ? transport->rank() : 0),
      slots_(changedSlots(parts.topology, mode)),
      sums_(shapes(), parts.topology.computeType(), transport),
      key_(parts.key.dup()),
      contribute_([this](nd::Tracer& tracer, const Tensors& feed) { return traceContribution(tracer, feed); }),
      update_([this](nd::Tracer& tracer, const Tensors& totals) { return traceUpdate(tracer, totals); }),
      updateInputs_(sums_.totals()) {
  updateInputs_.push_back(nd::zeros({}, parts.topology.computeType()));
}

std::vector<nd::Shape> PooledStep::shapes() const {
  std::vector<nd::Shape> result;
  for (const size_t slot : slots_) result.push_back(parts_.topology.slots[slot].parameter.shape);
  result.resize(arrayOf(TallyCount));
  return result;
}

std::optional<double> PooledStep::run(std::vector<Tensors>& pieces, int64_t examples) {
  sums_.clear();
  try {
    addPieces(pieces);
  } catch (...) {
    // The other ranks are waiting for this one's buckets, the last of which tells them.
    sums_.add(arrayOf(Failures), nd::Operand(1), true);
    sums_.finish();
    throw;
  }
  sums_.finish();
  if (sums_.totals()[arrayOf(Failures)].item() != 0) return std::nullopt;

  updateInputs_.back().set({}, parts_.topology.config.model.miniBatch ? 1 / static_cast<double>(examples) : 1.0);
  update_.run(updateInputs_, updateOutputs_);
  return updateOutputs_[0].item();
}

void PooledStep::addPieces(std::vector<Tensors>& pieces) {
  bool isLast = false;
  const nd::TapScope taps([&](int64_t array, const Tensor& values) { sums_.add(array, values, isLast); });
  const size_t states = mode_.carriesState ? parts_.topology.states.size() : 0;
  key_.data<int64_t>()[1] = parts_.key.data<int64_t>()[1];
  for (size_t i = 0; i < pieces.size(); ++i) {
    isLast = i + 1 == pieces.size();
    key_.data<int64_t>()[0] = seedOf(parts_.topology.config.seed, rank_, i);
    contribute_.run(pieces[i], contributed_);
    for (size_t k = 0; k < states; ++k) pieces[i][pieces[i].size() - states + k] = std::exchange(contributed_[k], {});
    sums_.add(arrayOf(Examples), nd::Operand(pieces[i][0].dim(0)), isLast);
  }
}

Tensors PooledStep::traceContribution(nd::Tracer& tracer, const Tensors& feed) const {
  const Topology& topology = parts_.topology;
  Variables variables(tracer, topology.computeType());
  const Forward forward = runForward(topology, parts_.parameters, key_, variables, feed, mode_);
  Tensors result;
  for (size_t k = 0; mode_.carriesState && k < forward.states.size(); ++k) {
    result.push_back(forward.states[k].defined() ? forward.states[k].castTo(topology.config.dataType) : Tensor());
  }

  Tensor losses;
  for (const Tensor& terms : forward.losses) losses = plus(losses, nd::sum(terms));
  result.push_back(nd::tap(losses, static_cast<int64_t>(arrayOf(Losses))));

  Tensors trained;
  std::vector<int64_t> arrays;
  for (int64_t array = 0; array < std::ssize(slots_); ++array) {
    const Tensor value = variables.read(parts_.parameters[slots_[array]]);
    if (topology.slots[slots_[array]].isTrained()) {
      trained.push_back(value);
      arrays.push_back(array);
    } else {
      // A statistic moves by the mean of the pieces' changes, weighted by their examples.
      const Tensor& next = forward.statistics[slots_[array]];
      result.push_back(nd::tap(((next.defined() ? next : value) - value) * forward.examples, array));
    }
  }
  const Tensors gradients = trained.empty() ? Tensors() : nd::gradients(losses, trained);
  for (size_t i = 0; i < gradients.size(); ++i) result.push_back(nd::tap(gradients[i], arrays[i]));
  return result;
}

Tensors PooledStep::traceUpdate(nd::Tracer& tracer, const Tensors& totals) const {
  Variables variables(tracer, parts_.topology.computeType());
  const Tensor& factor = totals.back();
  Tensors gradients(parts_.parameters.size());
  std::vector<size_t> trained;
  for (size_t array = 0; array < slots_.size(); ++array) {
    const size_t slot = slots_[array];
    if (parts_.topology.slots[slot].isTrained()) {
      gradients[slot] = totals[array] * factor;
      trained.push_back(slot);
    } else {
      const Tensor& statistic = parts_.parameters[slot];
      variables.write(statistic, variables.read(statistic) + totals[array] / totals[arrayOf(Examples)]);
    }
  }
  const Tensor score = plus(totals[arrayOf(Losses)] * factor, parts_.optimizer.penalty(variables, trained));
  parts_.optimizer.apply(variables, gradients);
  return {score};
}

}  // namespace dl4cpp::nn
