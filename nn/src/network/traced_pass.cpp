#include "network/traced_pass.h"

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
      mode_(mode),
      variables_(tracer),
      forward_(runForward(topology_, net.parameters, net.key, variables_, arguments, mode)) {
  for (size_t i = 0; i < topology_.slots.size(); ++i) {
    const Slot& slot = topology_.slots[i];
    if (slot.isTrained() && mode.reaches(slot)) trained_.push_back(i);
  }
}

Tensors TracedPass::outputs() {
  Tensors results;
  for (size_t i = 0; i < topology_.outputs.size(); ++i) {
    const Tensor value = stored(forward_.values[topology_.outputs[i]].value);
    results.push_back(topology_.isChannelsLast(i) ? value.moveAxis(1, -1) : value);
  }
  return withState(results);
}

Tensors TracedPass::activations() {
  Tensors results;
  for (const Signal& signal : forward_.values) results.push_back(stored(signal.value));
  return results;
}

Tensors TracedPass::score() { return {addOptional(loss(), penalty())}; }

Tensors TracedPass::lossSum() { return withState({sumOfAll(forward_.losses)}); }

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
  const Tensors found = gradientsOf(total);
  Tensors results{addOptional(total, penalty())};
  for (size_t i = 0; i < found.size(); ++i) {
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

Tensors TracedPass::gradientsOf(const Tensor& total) {
  Tensors results(topology_.slots.size());
  if (trained_.empty()) return results;
  Tensors parameters;
  for (const size_t slot : trained_) {
    parameters.push_back(forward_.rows[slot].defined() ? forward_.rows[slot] : variables_.read(net_.parameters[slot]));
  }
  const Tensors found = nd::gradients(total, parameters);
  for (size_t i = 0; i < trained_.size(); ++i) results[trained_[i]] = found[i];
  return results;
}

}  // namespace dl4cpp::nn
