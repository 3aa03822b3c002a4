#include "training/manual_step.h"

#include <cmath>

#include "network/traced_pass.h"
#include "optimizer/score_check.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using nd::Tensors;

nd::Function compileGradients(const Network& net) {
  return TracedPass::compile(net, &TracedPass::gradients, {.training = true, .scoring = true, .takesKey = true});
}

nd::Function compileBackpropagation(const Network& net) {
  return TracedPass::compile(net, &TracedPass::backpropagated, {.training = true, .takesKey = true});
}

nd::Function compileUpdate(const Network& net) {
  return nd::Function([&net](nd::Tracer& tracer, const Tensors& pending) {
    Variables variables(tracer);
    Tensors gradients(pending.size());
    for (size_t i = 0; i < pending.size(); ++i) {
      if (!pending[i].defined()) continue;
      const Tensor value = pending[i].castTo(net.topology.computeType());
      if (net.topology.slots[i].isTrained()) {
        // The optimizer adds the penalties itself, after it has normalised.
        const Tensor penalty = net.optimizer.penaltyGradient(variables, i);
        gradients[i] = penalty.defined() ? value - penalty : value;
      } else {
        net.optimizer.store(variables, i, value);
      }
    }
    net.optimizer.apply(variables, gradients);
    return Tensors();
  });
}

}  // namespace

ManualStep::ManualStep(const Network& net)
    : arguments(net.layout.empty()),
      net_(net),
      compute_(compileGradients(net)),
      backpropagate_(compileBackpropagation(net)),
      apply_(compileUpdate(net)) {}

void ManualStep::recompile() {
  compute_ = compileGradients(net_);
  backpropagate_ = compileBackpropagation(net_);
  apply_ = compileUpdate(net_);
}

double ManualStep::computeGradients() {
  compute_.run(net_.withNewKey(arguments, TrainingCall::Gradients), outputs_);
  pending_.assign(outputs_.begin() + 1, outputs_.end());
  pendingScore_ = outputs_[0].item();
  return requireFinite(pendingScore_, net_.clock());
}

Tensors ManualStep::backpropagate(const Tensors& errors) {
  if (examplesIn(arguments) == 0) throw InputError("call setInputs first.");
  if (errors.size() != net_.topology.outputs.size()) {
    throw InputError(
        str("the network has ", net_.topology.outputs.size(), " outputs, but there are ", errors.size(), " errors."));
  }
  Tensors given = arguments;
  net_.layout.putLabels(given, errors, {});
  const Tensors results = backpropagate_(net_.withLastKey(given, TrainingCall::FeedForward));
  const auto inputs = results.begin() + 1 + std::ssize(net_.parameters);
  pending_.assign(results.begin() + 1, inputs);
  pendingScore_ = results[0].item();
  return {inputs, results.end()};
}

void ManualStep::applyGradients() {
  if (pending_.size() != net_.parameters.size()) throw InputError("call computeGradientAndScore or setGradient first.");
  requireFinite(pendingScore_, net_.clock());
  net_.revision.advance();
  apply_(pending_);
}

Tensor ManualStep::gradient(size_t slot) const {
  if (pending_.size() != net_.parameters.size()) throw InputError("call computeGradientAndScore first.");
  const bool known = net_.topology.slots[slot].isTrained() && pending_[slot].defined();
  return known ? pending_[slot] : nd::zerosLike(net_.parameters[slot]);
}

void ManualStep::copyGradients(const ManualStep& other) {
  pendingScore_ = other.pendingScore_;
  pending_.assign(other.pending_.size(), {});
  for (size_t i = 0; i < pending_.size(); ++i) {
    if (!other.pending_[i].defined()) continue;
    const Topology& topology = net_.topology;
    const nd::DataType dtype = topology.slots[i].isTrained() ? topology.config.dataType : topology.computeType();
    pending_[i] = other.pending_[i].castTo(dtype).dup();
  }
}

void ManualStep::setGradients(const Tensors& gradients) {
  if (!std::isfinite(pendingScore_)) {
    // The new gradients can be applied, but not the statistics of the pass that diverged.
    pending_.clear();
    pendingScore_ = 0;
  }
  pending_.resize(gradients.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    const Slot& slot = net_.topology.slots[i];
    if (!slot.isTrained() || slot.parameter.pretrainOnly) continue;
    if (!pending_[i].defined()) pending_[i] = nd::empty(slot.parameter.shape, net_.topology.config.dataType);
    pending_[i].assign(gradients[i]);
  }
}

}  // namespace dl4cpp::nn
