#pragma once

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {

/// What the body of a `TrainingStep` trains networks through. Its calls take effect in order, so a network that has
/// been updated runs with its new parameters from then on.
class Training {
 public:
  virtual ~Training() = default;

  /// Runs a network in training mode: dropout draws anew, and running statistics move. For inference mode, on the
  /// parameters that the step began with, call the network itself.
  virtual nd::Tensors forward(ComputationGraph& net, const nd::Tensors& inputs, const nd::Tensors& masks = {}) = 0;
  template <std::same_as<nd::Tensor> Tensor>
  nd::Tensor forward(ComputationGraph& net, const Tensor& input) {
    return forward(net, nd::Tensors{input}).at(0);
  }

  /// Updates the network by the gradient of a scalar, as `fit` would by that of its loss: with its own updaters,
  /// penalties, clipping and constraints. A step may do so once for each network.
  virtual void minimize(ComputationGraph& net, const nd::Tensor& loss) = 0;

  /// Draws differ from step to step, and depend only on the networks' seeds and iterations.
  virtual nd::Random& random() = 0;

 private:
  friend class TracedTraining;  // This is the only implementation, so that this class can gain members.
  Training() = default;
};

/// A training step of your own, over any number of networks, which compiles into one plan:
///
///     nn::TrainingStep step([&](nn::Training& training, const nd::Tensors& in) {
///       const nd::Tensor loss = nd::mean(nd::square(training.forward(student, in[0]) - teacher(in[0])));
///       training.minimize(student, loss);
///       return nd::Tensors{loss};
///     });
///     step({batch});
///
/// The body runs once for each set of input shapes, as that of an `nd::Function` does, and must train the same networks
/// each time. Those must outlive the step. Each counts an iteration and tells its listeners. If a loss is not finite,
/// the step throws a NumericError and changes nothing.
class TrainingStep {
 public:
  using Body = std::function<nd::Tensors(Training& training, const nd::Tensors& inputs)>;

  explicit TrainingStep(Body body);

  /// Makes one step, and returns the body's results.
  nd::Tensors operator()(const nd::Tensors& inputs);

  struct Impl;

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace dl4cpp::nn
