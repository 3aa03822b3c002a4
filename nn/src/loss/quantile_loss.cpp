#include <algorithm>
#include <functional>

#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/loss.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

class QuantileLoss final : public LossFunction {
 public:
  explicit QuantileLoss(std::vector<double> quantiles = {0.1, 0.5, 0.9}) : quantiles_(std::move(quantiles)) {}

  /// The factor of 2 makes it the mean absolute error at the median.
  Tensor terms(const Tensor& y, const Prediction& p) const override {
    const Tensor errors = y.expandDims(1) - byQuantile(p.output);
    nd::Shape along(errors.rank(), 1);
    along[1] = -1;
    const Tensor q = nd::array(quantiles_, along).castTo(y.dtype());
    return nd::mean(nd::maximum(errors * q, errors * (q - 1)), {1}) * (2 / static_cast<double>(y.dim(1)));
  }

  int64_t labelSize(int64_t nOut) const override {
    if (nOut % std::ssize(quantiles_) == 0) return nOut / std::ssize(quantiles_);
    throw InputError(str("n_out must be ", quantiles_.size(), " quantiles times the label size, but is ", nOut, '.'));
  }
  int64_t unitsFor(int64_t labelSize) const override { return nd::elementCount({std::ssize(quantiles_), labelSize}); }
  Tensor expectedLabels(const Tensor& output) const override {
    return byQuantile(output).select(1, std::ranges::find(quantiles_, 0.5) - quantiles_.begin());
  }
  std::vector<double> quantiles() const override { return quantiles_; }
  Interval labelRange(const Activation& activation) const override { return activation.range(); }
  data::LabelForm labelForm(const std::optional<Activation>& activation) const override {
    return Loss(Loss::MAE)->labelForm(activation);
  }

  void fields(Fields& f) override {
    f("quantiles", quantiles_, "The probabilities of the quantiles. They rise, and include 0.5.").above(0).below(1);
  }
  void check() const override {
    const bool rise = std::ranges::adjacent_find(quantiles_, std::greater_equal()) == quantiles_.end();
    if (rise && std::ranges::count(quantiles_, 0.5) == 1) return;
    throw InputError({.name = "quantiles"}, R"("quantiles" must rise, and include 0.5.)");
  }

 private:
  /// Turns [B, quantiles n, ...] into [B, quantiles, n, ...].
  Tensor byQuantile(const Tensor& output) const {
    nd::Shape shape = output.shape();
    shape[1] = labelSize(shape[1]);
    shape.insert(shape.begin() + 1, std::ssize(quantiles_));
    return output.reshape(shape);
  }

  std::vector<double> quantiles_;
};

const bool kHasQuantileLoss = LossFunction::registry().add<QuantileLoss>(
    "quantile", "The pinball loss, 2 mean(max(q (y - p), (q - 1) (y - p))), with a unit for each quantile q.");

}  // namespace

Loss Loss::quantile(std::vector<double> quantiles) {
  const QuantileLoss loss(std::move(quantiles));
  validate(loss);
  return loss;
}

}  // namespace dl4cpp::nn
