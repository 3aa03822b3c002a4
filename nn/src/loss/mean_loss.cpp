#include "dl4cpp/nn/mean_loss.h"

#include "dl4cpp/nd/ops.h"

namespace dl4cpp::nn {
namespace {

const bool kHasMeanLoss =
    LossFunction::registry().add<MeanLoss>("mean", "The weighted mean of another loss over steps or pixels.");

}  // namespace

MeanLoss& MeanLoss::fromLogits(bool value) {
  fromLogits_ = value;
  return *this;
}

MeanLoss& MeanLoss::labelSmoothing(double share) {
  labelSmoothing_ = share;
  return *this;
}

MeanLoss& MeanLoss::divisor(Divisor value) {
  divisor_ = value;
  return *this;
}

std::vector<std::string> enumNames(MeanLoss::Divisor /*divisor*/) { return {"unmasked", "all", "none"}; }

nd::Tensor MeanLoss::terms(const nd::Tensor& labels, const Prediction& prediction) const {
  return score(labels, prediction.preOutput, prediction.activation, {});
}

nd::Tensor MeanLoss::score(const nd::Tensor& labels, const nd::Tensor& preOutput, const Activation& activation,
                           const nd::Tensor& mask) const {
  const auto classes = static_cast<double>(labelForm(activation) == data::LabelForm::Binary ? 2 : labels.dim(1));
  const nd::Tensor targets = labelSmoothing_ == 0 ? labels : labels * (1 - labelSmoothing_) + labelSmoothing_ / classes;
  const nd::Tensor all = fromLogits_ ? loss_->score(targets, activation(preOutput), loss_->impliedActivation(), mask)
                                     : loss_->score(targets, preOutput, activation, mask);

  if (divisor_ == Divisor::None) return all * weight_;
  // The network divides by the examples, which leaves the positions that an example has on average.
  const int64_t positions = preOutput.size() / (preOutput.dim(0) * preOutput.dim(1));
  nd::Tensor mean = all * (weight_ / static_cast<double>(positions));
  if (!mask.defined() || preOutput.rank() == 2 || divisor_ == Divisor::All) return mean;
  const nd::Tensor shown = nd::mean(nd::notEqual(mask, 0).castTo(all.dtype()));
  return mean / nd::where(shown, shown, 1);
}

Activation MeanLoss::impliedActivation() const { return fromLogits_ ? Activation() : loss_->impliedActivation(); }

bool MeanLoss::takesLogits(const Activation& activation) const { return fromLogits_ || loss_->takesLogits(activation); }

Interval MeanLoss::labelRange(const Activation& activation) const {
  return loss_->labelRange(fromLogits_ ? loss_->impliedActivation() : activation);
}

std::shared_ptr<const LossFunction> MeanLoss::forScaledLabels(const std::vector<double>& scales) const {
  auto copy = std::make_shared<MeanLoss>(*this);
  copy->loss_ = loss_->forScaledLabels(scales);
  return copy->loss_ ? copy : nullptr;
}

data::LabelForm MeanLoss::labelForm(const std::optional<Activation>& activation) const {
  return loss_->labelForm(fromLogits_ ? std::nullopt : activation);
}

void MeanLoss::fields(Fields& f) {
  f("loss", loss_, "The loss at each step or pixel.").required();
  f("weight", weight_, "What the mean is multiplied by.").atLeast(0);
  f("from_logits", fromLogits_, "Whether the layer outputs logits, to which the loss applies its own activation.");
  f("label_smoothing", labelSmoothing_, "How far labels move toward 1 / classes, or under xent toward 1/2.")
      .atLeast(0)
      .atMost(1);
  f("divisor", divisor_, "Which steps or pixels are counted for the mean. With none, it is a sum.");
}

void MeanLoss::check() const {
  if (labelSmoothing_ > 0 && loss_ && labelForm(std::nullopt) == data::LabelForm::ClassNumber) {
    throw InputError("class numbers cannot be smoothed. Use mcxent with label_smoothing.");
  }
}

}  // namespace dl4cpp::nn
