#pragma once

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/nn/activation.h"
#include "dl4cpp/nn/handle.h"

namespace dl4cpp::nn {

/// What an output layer computed, [B, C, ...].
struct Prediction {
  nd::Tensor preOutput;
  Activation activation;
  nd::Tensor output;  ///< This is activation(preOutput).
};

/// The base of losses. To write your own, implement `terms` and `fields`, and add it to the registry.
class LossFunction {
 public:
  virtual ~LossFunction() = default;

  /// Gives the terms that add up to the loss: [B, C, ...], or without axis 1 where the columns cannot be told apart.
  virtual nd::Tensor terms(const nd::Tensor& labels, const Prediction& prediction) const = 0;

  /// Gives the terms after masking. `mask` is absent, or [B, 1 or C, ...]. What it hides reaches neither the result nor
  /// its gradient. A loss of the batch as a whole overrides this and gives a scalar.
  virtual nd::Tensor score(const nd::Tensor& labels, const nd::Tensor& preOutput, const Activation& activation,
                           const nd::Tensor& mask) const;

  /// Gives the activation of an output layer that names none.
  virtual Activation impliedActivation() const { return {}; }
  /// Gives the size of the labels' axis 1 for a layer of `nOut` units. It throws if the loss cannot serve such a layer.
  virtual int64_t labelSize(int64_t nOut) const { return nOut; }
  /// This is the inverse of `labelSize`, for a layer that leaves its `nOut` to the data.
  virtual int64_t unitsFor(int64_t labelSize) const { return labelSize; }
  /// Gives the labels that an output [B, nOut, ...] predicts, for answers and evaluations.
  virtual nd::Tensor expectedLabels(const nd::Tensor& output) const { return output; }
  /// Tells whether the output is an embedding, which predicts no label.
  virtual bool embeds() const { return false; }
  /// A loss whose outputs are quantiles of the labels gives their probabilities, which rise and include 0.5. The units
  /// are then all labels at the first, all at the second, and so on.
  virtual std::vector<double> quantiles() const { return {}; }
  /// Tells whether a softmax or a sigmoid is still needed to make the outputs of `activation` probabilities.
  virtual bool takesLogits(const Activation& /*activation*/) const { return false; }
  /// Gives the bounds of the amounts that can be learnt through `activation`.
  virtual Interval labelRange(const Activation& /*activation*/) const { return {}; }
  /// A loss whose formula is in the labels' own units gives a copy for labels that were multiplied by `scales`, of
  /// which there is one for each column, or none. Others give null.
  virtual std::shared_ptr<const LossFunction> forScaledLabels(const std::vector<double>& /*scales*/) const {
    return nullptr;
  }
  /// Tells how to encode labels for a layer that names this `activation`, or none. By default they are one-hot under a
  /// softmax, named or implied, and otherwise numbers that stay as they are.
  virtual data::LabelForm labelForm(const std::optional<Activation>& activation) const;

  virtual void fields(Fields& /*f*/) {}
  virtual void check() const {}

  static Registry<LossFunction>& registry();
};

namespace detail {

template <class Terms>
struct LambdaLoss final : LossFunction {
  explicit LambdaLoss(Terms given) : function(std::move(given)) {}
  nd::Tensor terms(const nd::Tensor& labels, const Prediction& p) const override {
    nd::Tensor all = function(labels, p.output);
    if (all.rank() == 0) throw InputError("a loss gives the terms of each example. Leave out their mean or sum.");
    return all;
  }

  Terms function;
};

}  // namespace detail

/// A loss is `Loss::MSE`, `Loss(Loss::MCXENT, {1, 5})` with a weight for each column, or an object of your own class.
/// docs/training.md has the formulas.
class Loss : public Handle<LossFunction> {
 public:
  enum Kind : uint8_t {
    MCXENT,
    NegativeLogLikelihood,
    SparseMCXENT,
    XENT,
    MSE,
    L2,
    MAE,
    L1,
    MAPE,
    MSLE,
    KLD,
    Poisson,
    Hinge,
    SquaredHinge,
    Wasserstein,
    CosineProximity,
    MultiLabel,
    LogCosh,
    Huber,
    FMeasure,
  };

  using Handle::Handle;
  Loss(Kind kind = MCXENT, const std::vector<double>& weights = {});
  /// Takes a function from the labels and the output to the terms of the loss. A network with a bare lambda in it
  /// cannot be saved. `defineLoss` gives it the name that this needs.
  template <std::invocable<const nd::Tensor&, const nd::Tensor&> Terms>
  Loss(Terms function) : Handle(detail::LambdaLoss<Terms>(std::move(function))) {}

  static Loss huber(double delta);
  static Loss fMeasure(double beta);
  /// The layer needs `mixtures` (label size + 2) units: the mixing logits, the log deviations, then the means.
  static Loss mixtureDensity(int64_t mixtures);
  /// The pinball loss. The layer needs a unit for each label at each of the `quantiles`, which must include 0.5.
  static Loss quantile(std::vector<double> quantiles = {0.1, 0.5, 0.9});

  /// Cross-entropy whose terms are scaled by (1 - p)^gamma, for classes of very unequal size. Under a sigmoid, `alpha`
  /// weighs the positives against the negatives.
  static Loss focal(double gamma = 2, std::optional<double> alpha = {});
  /// 1 minus the Dice coefficient of each example and class, over its pixels or steps.
  static Loss dice(double smoothing = 1);
  /// The output is the distance of a pair, and the label is 1 for a pair that belongs together.
  static Loss contrastive(double margin = 1);
  /// For these two the output is an embedding, and the label is a number that the examples of one class or pair share.
  /// Each example is compared with the others of its batch.
  static Loss triplet(double margin = 1);
  static Loss infoNce(double temperature = 0.1);
  /// Connectionist temporal classification. Unit 0 is the blank. The labels are [examples, 1, steps]: the numbers of
  /// the classes in order, filled up with zeros.
  static Loss ctc();
};

/// Registers a lambda under `name`, so that configs can name it and models with it save and load. Call it once.
template <std::invocable<const nd::Tensor&, const nd::Tensor&> Terms>
Loss defineLoss(std::string name, Terms function) {
  LossFunction::registry().add<detail::LambdaLoss<Terms>>(std::move(name), "A function of this program's.", function);
  return function;
}

}  // namespace dl4cpp::nn
