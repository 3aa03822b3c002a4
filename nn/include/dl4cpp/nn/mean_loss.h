#pragma once

#include "dl4cpp/nn/loss.h"

namespace dl4cpp::nn {

/// `weight` times the mean of another loss over the batch's unmasked steps or pixels, where that loss alone would add
/// them up. This is how Keras scales a loss.
class MeanLoss : public LossFunction {
 public:
  /// What the sum over an example's steps or pixels is divided by.
  enum class Divisor : uint8_t { Unmasked, All, None };

  explicit MeanLoss(Loss loss = {}, double weight = 1) : loss_(std::move(loss)), weight_(weight) {}

  /// The layer outputs logits, and the loss applies the activation that it implies itself.
  MeanLoss& fromLogits(bool value);
  /// Moves each label this share of the way to 1 / classes, or under a binary loss such as XENT to 1/2.
  MeanLoss& labelSmoothing(double share);
  MeanLoss& divisor(Divisor value);

  nd::Tensor terms(const nd::Tensor& labels, const Prediction& prediction) const override;
  nd::Tensor score(const nd::Tensor& labels, const nd::Tensor& preOutput, const Activation& activation,
                   const nd::Tensor& mask) const override;
  Activation impliedActivation() const override;
  int64_t labelSize(int64_t nOut) const override { return loss_->labelSize(nOut); }
  int64_t unitsFor(int64_t labelSize) const override { return loss_->unitsFor(labelSize); }
  nd::Tensor expectedLabels(const nd::Tensor& output) const override { return loss_->expectedLabels(output); }
  std::vector<double> quantiles() const override { return loss_->quantiles(); }
  bool takesLogits(const Activation& activation) const override;
  Interval labelRange(const Activation& activation) const override;
  std::shared_ptr<const LossFunction> forScaledLabels(const std::vector<double>& scales) const override;
  data::LabelForm labelForm(const std::optional<Activation>& activation) const override;

  void fields(Fields& f) override;
  void check() const override;

  const Loss& inner() const { return loss_; }

 private:
  Loss loss_;
  double weight_;
  bool fromLogits_ = false;
  double labelSmoothing_ = 0;
  Divisor divisor_ = Divisor::Unmasked;
};
std::vector<std::string> enumNames(MeanLoss::Divisor);

}  // namespace dl4cpp::nn
