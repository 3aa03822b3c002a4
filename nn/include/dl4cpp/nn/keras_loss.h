#pragma once

#include "dl4cpp/nn/loss.h"

namespace dl4cpp::nn {

/// The losses whose formulas in Keras are not DL4J's. They take the mean over the columns where Keras does, and keep
/// 1e-7 away from where they are not finite. docs/training.md lists them.
class KerasLoss : public LossFunction {
 public:
  enum class Formula : uint8_t {
    CategoricalCrossEntropy,
    SparseCategoricalCrossEntropy,
    BinaryCrossEntropy,
    KlDivergence,
    Poisson,
    MAPE,
    MSLE,
    Hinge,
    SquaredHinge,
    CategoricalHinge,
    CosineSimilarity,
  };

  explicit KerasLoss(Formula formula = Formula::CategoricalCrossEntropy) : formula_(formula) {}

  /// A cross-entropy reads what went into the layer's activation as its logits, whichever activation that is.
  KerasLoss& skipsActivation(bool value);

  nd::Tensor terms(const nd::Tensor& labels, const Prediction& prediction) const override;
  Activation impliedActivation() const override { return counterpart()->impliedActivation(); }
  int64_t labelSize(int64_t nOut) const override { return counterpart()->labelSize(nOut); }
  bool takesLogits(const Activation& activation) const override;
  Interval labelRange(const Activation& activation) const override { return counterpart()->labelRange(activation); }
  data::LabelForm labelForm(const std::optional<Activation>& activation) const override;

  void fields(Fields& f) override;
  void check() const override;

 private:
  /// Gives the nearest of DL4J's losses, which takes the same labels.
  Loss counterpart() const;
  nd::Tensor crossEntropy(const nd::Tensor& labels, const Prediction& prediction) const;

  Formula formula_;
  bool skipsActivation_ = false;
};
std::vector<std::string> enumNames(KerasLoss::Formula);

}  // namespace dl4cpp::nn
