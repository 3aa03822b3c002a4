#include "network/traced_pass.h"

#include <algorithm>

#include "loss/sum.h"
#include "optimizer/score_check.h"

namespace dl4cpp::nn {

using nd::Tensor;
using nd::Tensors;

nd::Function TracedPass::compile(const Network& net, Results results, const ForwardMode& mode) {
  const auto body = [&net, results, mode](nd::Tracer& tracer, const Tensors& arguments) {
    TracedPass pass(net, tracer, arguments, mode);
    return (pass.*results)();
  };
  const bool trains = mode.training || mode.pretrained != nullptr;
  return trains ? nd::Function(body) : nd::Function(body, net.revision);
}

TracedPass::TracedPass(const Network& net, nd::Tracer& tracer, const Tensors& arguments, const ForwardMode& mode)
    : net_(net),
      topology_(net.topology),
      arguments_(arguments),
      mode_(mode),
      variables_(tracer),
      forward_(runForward(topology_, net.parameters, net.key, variables_, arguments, mode)) {
  for (size_t i = 0; i < topology_.slots.size(); ++i) {
    const Slot& slot = topology_.slots[i];
    if (slot.isTrained() && mode.reaches(slot)) trained_.push_back(i);
  }
}

Tensors TracedPass::outputs() { return withState(outputsOf(topology_, forward_)); }

Tensors TracedPass::activations() {
  Tensors results;
  for (const Signal& signal : forward_.values) results.push_back(stored(signal.value));
  return results;
}

Tensors TracedPass::score() { return {addOptional(loss(), penalty())}; }

Tensors TracedPass::lossSum() { return withState({sumOfAll(forward_.losses)}); }

Tensors TracedPass::outputsAndLossSum() {
  Tensors results = outputsOf(topology_, forward_);
  results.push_back(sumOfAll(forward_.losses));
  return results;
}

Tensors TracedPass::scoreExamples() {
  Tensor scores;
  for (const Tensor& terms : forward_.losses) {
    if (terms.rank() == 0 || terms.dim(0) != forward_.examples) {
      throw InputError("the network has a loss that cannot be told apart by example.");
    }
    scores = addOptional(scores, nd::sum(terms.reshape({forward_.examples, -1}), {1}));
  }
  return {stored(scores), stored(addOptional(scores, penalty()))};
}

Tensors TracedPass::step() {
  const Tensor total = loss();
  const Tensor penalties = penalty();
  const Tensor check = checkScore(addOptional(total, penalties));
  net_.optimizer.apply(variables_, gradientsOf(total), forward_.rowNumbers);
  for (size_t i = 0; i < forward_.statistics.size(); ++i) {
    if (forward_.statistics[i].defined()) net_.optimizer.store(variables_, i, forward_.statistics[i]);
  }
  return mode_.carriesState ? withState({check, penalties}) : Tensors{check};
}

Tensors TracedPass::gradients() {
  const Tensor total = loss();
  return withPenaltyGradients(addOptional(total, penalty()), gradientsOf(total));
}

Tensors TracedPass::backpropagated() {
  Tensor total;
  for (size_t i = 0; i < topology_.outputs.size(); ++i) {
    total = addOptional(total, weighted(topology_.outputs[i], arguments_[net_.layout.labels(i)]));
  }
  const double examples = topology_.config.model.miniBatch ? static_cast<double>(forward_.examples) : 1;
  const Tensors found = gradientsOf(
      total / examples, {arguments_.begin(), arguments_.begin() + std::ssize(topology_.config.model.inputs)});
  Tensors results = withPenaltyGradients(total, found);
  for (size_t i = topology_.slots.size(); i < found.size(); ++i)
    results.push_back(found[i].defined() ? stored(found[i] * examples) : Tensor());
  return results;
}

Tensors TracedPass::activationGradients() {
  const size_t count = forward_.values.size();
  Tensor total = mode_.scoring ? sumOfAll(forward_.losses) : Tensor();
  Tensors values;
  for (size_t i = 0; i < count; ++i) {
    const Tensor& error = mode_.scoring ? Tensor() : arguments_[arguments_.size() - count + i];
    if (error.defined()) total = addOptional(total, weighted(i, error));
    values.push_back(i < topology_.numInputs() ? arguments_[i] : forward_.values[i].value);
  }
  trained_.clear();
  Tensors found = gradientsOf(total, values);
  found.erase(found.begin(), found.end() - std::ssize(values));
  for (size_t i = 0; i < count; ++i)
    found[i] = stored(isChannelsLast(i) && found[i].defined() ? found[i].moveAxis(1, -1) : found[i]);
  return found;
}

bool TracedPass::isChannelsLast(size_t value) const {
  return std::ranges::count(topology_.config.model.channelsLastOutputs, topology_.nameOf(value)) > 0;
}

Tensor TracedPass::weighted(size_t value, const Tensor& error) const {
  const Tensor& own = forward_.values[value].value;
  const Tensor given = isChannelsLast(value) ? own.moveAxis(1, -1) : own;
  if (!error.defined() || error.shape() != given.shape()) {
    throw InputError(str("the error of ", quote(topology_.nameOf(value)), " should have shape ", given.shape(),
                         ", but ", error.defined() ? str("has ", error.shape()) : "is absent", '.'));
  }
  return nd::sum(given * error.castTo(given.dtype()));
}

Tensors TracedPass::withPenaltyGradients(const Tensor& score, const Tensors& found) {
  Tensors results{score};
  for (size_t i = 0; i < topology_.slots.size(); ++i) {
    results.push_back(found[i].defined() ? stored(addOptional(found[i], net_.optimizer.penaltyGradient(variables_, i)))
                                         : forward_.statistics[i]);
  }
  return results;
}

Tensor TracedPass::stored(const Tensor& x) const { return x.defined() ? x.castTo(topology_.config.dataType) : x; }

Tensors TracedPass::withState(Tensors results) const {
  if (!mode_.carriesState) return results;
  for (const Tensor& state : forward_.states) results.push_back(stored(state));
  return results;
}

Tensor TracedPass::loss() const {
  const Tensor total = sumOfAll(forward_.losses);
  const bool divides = topology_.config.model.miniBatch && forward_.examples > 1;
  return divides ? total * (1 / static_cast<double>(forward_.examples)) : total;
}

Tensor TracedPass::penalty() { return net_.optimizer.penalty(variables_, trained_); }

Tensors TracedPass::gradientsOf(const Tensor& total, const Tensors& others) {
  std::vector<size_t> places = trained_;
  Tensors sources;
  for (const size_t slot : trained_) {
    sources.push_back(forward_.rows[slot].defined() ? forward_.rows[slot] : variables_.read(net_.parameters[slot]));
  }
  for (size_t i = 0; i < others.size(); ++i) {
    if (!others[i].isSymbolic() || !nd::isFloating(others[i].dtype())) continue;
    places.push_back(topology_.slots.size() + i);
    sources.push_back(others[i]);
  }
  Tensors results(topology_.slots.size() + others.size());
  if (sources.empty()) return results;
  const Tensors found = nd::gradients(total, sources);
  for (size_t i = 0; i < places.size(); ++i) results[places[i]] = found[i];
  return results;
}

}  // namespace dl4cpp::nn
