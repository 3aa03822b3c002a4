#include <numeric>

#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/loss.h"

// These losses keep a rare class from being drowned out.
namespace dl4cpp::nn {
namespace {

using nd::Tensor;

/// A loss on probabilities: those of a softmax by default, or of a sigmoid for each unit.
class ProbabilityLoss : public LossFunction {
 public:
  Activation impliedActivation() const final { return Activation::Softmax; }
  data::LabelForm labelForm(const std::optional<Activation>& activation) const final {
    return activation.value_or(impliedActivation()).isSoftmax() ? data::LabelForm::OneHot : data::LabelForm::Binary;
  }
};

class FocalLoss final : public ProbabilityLoss {
 public:
  explicit FocalLoss(double gamma = 2, std::optional<double> alpha = {}) : gamma_(gamma), alpha_(alpha) {}

  Tensor terms(const Tensor& y, const Prediction& p) const override {
    if (p.activation.kind == Activation::Sigmoid) {
      const Tensor z = p.preOutput;
      const Tensor losses = (nd::softplus(z) - y * z) * focus(y * nd::sigmoid(-z) + (1 - y) * p.output);
      return alpha_ ? losses * (y * *alpha_ + (1 - y) * (1 - *alpha_)) : losses;
    }
    if (!p.activation.isSoftmax() || alpha_)
      throw InputError("the focal loss needs a sigmoid, or a softmax and no alpha.");
    return -y * nd::logSoftmax(p.preOutput, 1) * focus(1 - p.output);
  }

  void fields(Fields& f) override {
    f("gamma", gamma_, "The higher it is, the less the examples that are already right count.").atLeast(0);
    f("alpha", alpha_, "Under a sigmoid, the weight of positives. Negatives get 1 - alpha.").atLeast(0).atMost(1);
  }

 private:
  /// A power below 1 would have no gradient at an error of 0.
  Tensor focus(const Tensor& error) const {
    return gamma_ == 2 ? nd::square(error) : nd::pow(nd::maximum(error, 1e-20), gamma_);
  }

  double gamma_;
  std::optional<double> alpha_;
};

class DiceLoss final : public ProbabilityLoss {
 public:
  explicit DiceLoss(double smoothing = 1) : smoothing_(smoothing) {}

  Tensor terms(const Tensor& y, const Prediction& p) const override { return score(y, p.preOutput, p.activation, {}); }

  Tensor score(const Tensor& labels, const Tensor& z, const Activation& activation, const Tensor& mask) const override {
    const auto visible = [&](const Tensor& x) { return mask.defined() ? nd::where(mask, x, 0) : x; };
    const Tensor y = visible(labels);
    const Tensor p = visible(activation(mask.defined() && mask.dim(1) > 1 && activation.isSoftmax() ? z : visible(z)));
    // A row has no pixels, so its columns are taken together.
    nd::Axes axes(std::max<int64_t>(z.rank() - 2, 1));
    std::iota(axes.begin(), axes.end(), z.rank() > 2 ? 2 : 1);
    const Tensor overlap = (2 * nd::sum(y * p, axes, true) + smoothing_) / (nd::sum(y + p, axes, true) + smoothing_);
    return (1 - overlap) / overlap.dim(1);
  }

  void fields(Fields& f) override { f("smoothing", smoothing_, "Added above and below the fraction.").above(0); }

 private:
  double smoothing_;
};

const bool kHasImbalanceLosses =
    LossFunction::registry().add<FocalLoss>("focal", "Cross-entropy whose terms are scaled by (1 - p)^gamma.") &&
    LossFunction::registry().add<DiceLoss>(
        "dice", "The mean over classes of 1 - (2 sum(y p) + smoothing) / (sum(y + p) + smoothing).");

}  // namespace

Loss Loss::focal(double gamma, std::optional<double> alpha) { return FocalLoss(gamma, alpha); }
Loss Loss::dice(double smoothing) { return DiceLoss(smoothing); }

}  // namespace dl4cpp::nn
