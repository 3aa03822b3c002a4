#include "network/programs.h"

#include "network/forward.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using nd::Tensors;

/// One pass through the network in a trace, and what can be made of it.
class Trace {
 public:
  Trace(const Parts& parts, nd::Tracer& tracer, const Tensors& feed, const ForwardMode& mode)
      : parts_(parts),
        topology_(parts.topology),
        mode_(mode),
        variables_(tracer, topology_.computeType()),
        forward_(runForward(topology_, parts.parameters, parts.key, variables_, feed, mode)) {
    for (size_t i = 0; i < topology_.slots.size(); ++i) {
      const Slot& slot = topology_.slots[i];
      if (slot.isTrained() && mode.reaches(slot)) trained_.push_back(i);
    }
  }

  Tensors outputs() {
    Tensors result;
    for (size_t i = 0; i < topology_.outputs.size(); ++i) {
      const Tensor value = stored(forward_.values[topology_.outputs[i]].value);
      result.push_back(topology_.isChannelsLast(i) ? value.moveAxis(1, -1) : value);
    }
    return withState(result);
  }

  Tensors activations() {
    Tensors result;
    for (const Signal& signal : forward_.values) result.push_back(stored(signal.value));
    return result;
  }

  Tensors score() { return {plus(loss(), penalty())}; }

  Tensors scoreExamples() {
    Tensor scores;
    for (const Tensor& terms : forward_.losses) {
      if (terms.rank() == 0 || terms.dim(0) != forward_.examples) {
        throw InputError("the network has a loss that cannot be told apart by example.");
      }
      scores = plus(scores, nd::sum(terms.reshape({forward_.examples, -1}), {1}));
    }
    return {stored(scores), stored(plus(scores, penalty()))};
  }

  Tensors step() {
    const Tensor total = loss();
    parts_.optimizer.apply(variables_, gradientsOf(total));
    for (size_t i = 0; i < forward_.statistics.size(); ++i) {
      if (forward_.statistics[i].defined()) variables_.write(parts_.parameters[i], forward_.statistics[i]);
    }
    return withState({plus(total, penalty())});
  }

  Tensors gradients() {
    const Tensor total = loss();
    const Tensors found = gradientsOf(total);
    Tensors result{plus(total, penalty())};
    for (size_t i = 0; i < found.size(); ++i) {
      result.push_back(stored(found[i].defined() ? plus(found[i], parts_.optimizer.penaltyGradient(variables_, i))
                                                 : forward_.statistics[i]));
    }
    return result;
  }

 private:
  Tensor stored(const Tensor& x) const { return x.defined() ? x.castTo(topology_.config.dataType) : x; }

  Tensors withState(Tensors result) const {
    if (!mode_.carriesState) return result;
    for (const Tensor& state : forward_.states) result.push_back(stored(state));
    return result;
  }

  Tensor loss() const {
    Tensor total;
    for (const Tensor& terms : forward_.losses) total = plus(total, nd::sum(terms));
    const bool divides = topology_.config.model.miniBatch && forward_.examples > 1;
    return divides ? total * (1 / static_cast<double>(forward_.examples)) : total;
  }

  Tensor penalty() { return parts_.optimizer.penalty(variables_, trained_); }

  /// For each slot; absent for those that this pass does not train.
  Tensors gradientsOf(const Tensor& total) {
    Tensors result(topology_.slots.size());
    if (trained_.empty()) return result;
    Tensors parameters;
    for (const size_t slot : trained_) parameters.push_back(variables_.read(parts_.parameters[slot]));
    const Tensors found = nd::gradients(total, parameters);
    for (size_t i = 0; i < trained_.size(); ++i) result[trained_[i]] = found[i];
    return result;
  }

  const Parts& parts_;
  const Topology& topology_;
  ForwardMode mode_;
  Variables variables_;
  Forward forward_;
  std::vector<size_t> trained_;
};

nd::Function compile(const Parts& parts, Tensors (Trace::*result)(), const ForwardMode& mode = {}) {
  const auto body = [=](nd::Tracer& tracer, const Tensors& feed) {
    Trace trace(parts, tracer, feed, mode);
    return (trace.*result)();
  };
  const bool trains = mode.training || mode.pretrained != nullptr;
  return trains ? nd::Function(body) : nd::Function(body, parts.revision);
}

Tensors applyPending(const Parts& parts, nd::Tracer& tracer, const Tensors& pending) {
  Variables variables(tracer, parts.topology.computeType());
  Tensors gradients(pending.size());
  for (size_t i = 0; i < pending.size(); ++i) {
    if (!pending[i].defined()) continue;
    const Tensor value = pending[i].castTo(parts.topology.computeType());
    if (parts.topology.slots[i].isTrained()) {
      // The optimizer adds the penalties itself, after it has normalised.
      const Tensor penalty = parts.optimizer.penaltyGradient(variables, i);
      gradients[i] = penalty.defined() ? value - penalty : value;
    } else {
      variables.write(parts.parameters[i], value);
    }
  }
  parts.optimizer.apply(variables, gradients);
  return {};
}

}  // namespace

Programs::Programs(const Parts& parts)
    : output(compile(parts, &Trace::outputs)),
      timeStep(compile(parts, &Trace::outputs, {.carriesState = true})),
      activations{compile(parts, &Trace::activations), compile(parts, &Trace::activations, {.training = true})},
      score{compile(parts, &Trace::score, {.scoring = true}),
            compile(parts, &Trace::score, {.training = true, .scoring = true})},
      scoreExamples(compile(parts, &Trace::scoreExamples, {.scoring = true})),
      step(compile(
          parts, &Trace::step,
          {.training = true, .scoring = true, .carriesState = parts.topology.config.model.tbpttLength.has_value()})),
      gradients(compile(parts, &Trace::gradients, {.training = true, .scoring = true})),
      applyGradients([=](nd::Tracer& tracer, const Tensors& pending) { return applyPending(parts, tracer, pending); }) {
  for (const Stage& stage : parts.topology.stages) {
    if (stage.layer->isPretrainable() && !stage.isShared) {
      pretrain.emplace(stage.vertex, compile(parts, &Trace::step, {.pretrained = &stage}));
    }
  }
}

}  // namespace dl4cpp::nn
