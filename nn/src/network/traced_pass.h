#pragma once

#include "network/forward.h"
#include "network/network.h"

namespace dl4cpp::nn {

/// One forward pass in a trace, and the results that a compiled function can make of it. Scores are in the compute
/// dtype, and all else in the network's. If the mode carries state, `outputs`, `lossSum` and `step` append the next
/// state.
class TracedPass {
 public:
  using Results = nd::Tensors (TracedPass::*)();

  /// Gives the function from the arguments of an `ArgumentLayout` to those results.
  static nd::Function compile(const Network& net, Results results, const ForwardMode& mode = {});

  TracedPass(const Network& net, nd::Tracer& tracer, const nd::Tensors& arguments, const ForwardMode& mode);

  nd::Tensors outputs();
  nd::Tensors frozenFeatures() { return {forward_.values[topology_.frozenFeatures.value()].value}; }
  nd::Tensors activations();
  nd::Tensors score();
  /// Gives the sum of all examples' losses.
  nd::Tensors lossSum();
  /// Gives the outputs, and then that sum.
  nd::Tensors outputsAndLossSum();
  nd::Tensors scoreExamples();
  /// Updates the parameters and statistics, for `runStep`. If it carries state, the penalties follow the score.
  nd::Tensors step();
  /// Gives the score, and then for each slot its gradient, a statistic's next value before it is rounded, or an absent
  /// tensor.
  nd::Tensors gradients();

  /// Gives the same from errors of the outputs, which stand in place of their labels. Those of the inputs follow.
  nd::Tensors backpropagated();
  /// Gives the gradient of each input and layer. It is that of the losses if the mode is scoring, and otherwise the
  /// last arguments are an error or an absent tensor for each of them.
  nd::Tensors activationGradients();

 private:
  bool isChannelsLast(size_t value) const;
  /// Gives sum(value * error).
  nd::Tensor weighted(size_t value, const nd::Tensor& error) const;
  nd::Tensors withPenaltyGradients(const nd::Tensor& score, const nd::Tensors& found);
  nd::Tensor stored(const nd::Tensor& x) const;
  nd::Tensors withState(nd::Tensors results) const;
  nd::Tensor loss() const;
  nd::Tensor penalty();
  /// Gives a gradient for each slot, which is absent for those that this pass does not train.
  /// Those of the `others` follow.
  nd::Tensors gradientsOf(const nd::Tensor& total, const nd::Tensors& others = {});

  const Network& net_;
  const Topology& topology_;
  nd::Tensors arguments_;
  ForwardMode mode_;
  Variables variables_;
  Forward forward_;
  std::vector<size_t> trained_;
};

}  // namespace dl4cpp::nn
