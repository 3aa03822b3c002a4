#include "dl4cpp/nn/loss.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "dl4cpp/nd/internal/cross_entropy.h"
#include "dl4cpp/nd/ops.h"

namespace dl4cpp::nn {
namespace {

using data::LabelForm;
using nd::Tensor;

constexpr double kMinProbability = 1e-10;
constexpr double kEpsilon = 1e-5;  // DL4J's guard on logarithms and norms.

/// Gives ln(output), from the logits where that is exact.
Tensor logOutput(const Prediction& p) {
  if (p.activation.isSoftmax()) return nd::logSoftmax(p.preOutput, 1);
  if (p.activation.kind == Activation::Sigmoid) return -nd::softplus(-p.preOutput);
  if (p.activation.kind == Activation::Exp) return p.preOutput;
  if (p.activation.kind == Activation::LogSoftmax) return p.output;
  return nd::log(nd::maximum(p.output, kMinProbability));
}

Tensor crossEntropy(const Tensor& y, const Prediction& p) {
  return p.activation.isSoftmax() ? nd::softmaxCrossEntropy(p.preOutput, y, 1) : -(y * logOutput(p));
}

Tensor binaryCrossEntropy(const Tensor& y, const Prediction& p) {
  if (p.activation.kind == Activation::Sigmoid) return nd::softplus(p.preOutput) - y * p.preOutput;
  if (p.activation.isSoftmax()) return -(y * logOutput(p));
  const Tensor clipped = nd::clip(p.output, kEpsilon, 1 - kEpsilon);
  return (y - 1) * nd::log(1 - clipped) - y * nd::log(clipped);
}

/// Gives the cross-entropy of one unit, with a weight for the label 0 and one for the label 1.
Tensor weightedBinaryCrossEntropy(const Tensor& y, const Prediction& p, const std::vector<double>& weights) {
  const auto ifLabelIs = [&](double label) { return binaryCrossEntropy(nd::full(y.shape(), label, y.dtype()), p); };
  return (1 - y) * ifLabelIs(0) * weights[0] + y * ifLabelIs(1) * weights[1];
}

/// A label of 0 counts as -1, so that classes may be written either way.
Tensor hinge(const Tensor& y, const Tensor& p) { return nd::relu(1 - nd::where(y, y, -1) * p); }

/// Gives `values` along axis 1 of a tensor like `y`.
Tensor perColumnOf(const Tensor& y, const std::vector<double>& values) {
  nd::Shape shape(y.rank(), 1);
  shape[1] = -1;
  return nd::array(values, shape).castTo(y.dtype());
}

Tensor divergence(const Tensor& y, const Prediction& p) {
  const Tensor target = nd::clip(y, kEpsilon, 1);
  return target * (nd::log(target) - logOutput(p));
}

Tensor cosineProximity(const Tensor& y, const Tensor& p) {
  const auto norm = [](const Tensor& x) {
    return nd::sqrt(nd::maximum(nd::sum(nd::square(x), {1}), kEpsilon * kEpsilon));
  };
  return -nd::sum(y * p, {1}) / (norm(y) * norm(p));
}

/// Gives e^2 / 2 up to |e| = delta, and straight from there on.
Tensor huber(const Tensor& error, double delta) {
  const Tensor clipped = nd::clip(error, -delta, delta);
  return clipped * (error - clipped * 0.5);
}

Tensor logCosh(const Tensor& error) { return error + nd::softplus(error * -2) - std::numbers::ln2; }

/// Gives the mean of exp(p[negative] - p[positive]) over all pairs, as a term for each negative column.
Tensor rankingLoss(const Tensor& y, const Tensor& p) {
  const Tensor negative = nd::equal(y, 0).castTo(p.dtype());
  const Tensor pairs = nd::sum(y, {1}, true) * nd::sum(negative, {1}, true);
  return negative * nd::exp(p) * nd::sum(y * nd::exp(-p), {1}, true) / nd::where(pairs, pairs, 1);
}

/// The losses that have a formula in the labels and the output, and a weight for each column.
class StandardLoss : public LossFunction {
 public:
  explicit StandardLoss(Loss::Kind kind) : kind_(kind) {}

  void setWeights(std::vector<double> weights) { weights_ = std::move(weights); }
  void setDelta(double delta) { delta_ = delta; }

  Tensor terms(const Tensor& y, const Prediction& p) const override {
    if (kind_ == Loss::SparseMCXENT) return sparseCrossEntropy(y, p);
    if (!weights_) return unweighted(y, p);
    if (weighsTwoClasses(y.dim(1))) return weightedBinaryCrossEntropy(y, p, *weights_);
    const Tensor weights = perColumnOf(y, *weights_);
    return isCrossEntropy() ? unweighted(y * weights, p) : unweighted(y, p) * weights;
  }

  Activation impliedActivation() const override {
    if (isCrossEntropy() || kind_ == Loss::KLD) return Activation::Softmax;
    if (kind_ == Loss::XENT) return Activation::Sigmoid;
    if (kind_ == Loss::Poisson) return Activation::Exp;
    return kind_ == Loss::MSLE ? Activation::Softplus : Activation::Identity;
  }

  int64_t labelSize(int64_t nOut) const override {
    if (weights_ && nOut != std::ssize(*weights_) && !weighsTwoClasses(nOut)) {
      throw InputError(str("the loss has ", weights_->size(), " weights, but there are ", nOut, " outputs."));
    }
    if (labelScales_ && nOut != std::ssize(*labelScales_)) {
      throw InputError(str("the loss has ", labelScales_->size(), " label scales, but there are ", nOut, " outputs."));
    }
    return kind_ == Loss::SparseMCXENT ? 1 : nOut;
  }

  LabelForm labelForm(const std::optional<Activation>& activation) const override {
    if (kind_ == Loss::SparseMCXENT) return LabelForm::ClassNumber;
    if (kind_ == Loss::XENT || kind_ == Loss::MultiLabel) return LabelForm::Binary;
    // The softmax that KLD implies is no sign of classes, since its labels may be any distribution.
    if (isCrossEntropy() || (activation && activation->isSoftmax())) return LabelForm::OneHot;
    const Interval range = activation.value_or(impliedActivation()).range();
    if (isDistance() && range == Interval()) return LabelForm::Values;
    // Scaling must not move a label across a bound of the activation, and 0 is the only one that it cannot cross.
    const bool scales = (isDistance() || isRelative()) && (range == Interval() || range == Interval{.min = 0});
    return scales ? LabelForm::Magnitudes : LabelForm::RawValues;
  }

  bool takesLogits(const Activation& activation) const override {
    if (isCrossEntropy()) return activation.kind == Activation::LogSoftmax;
    const bool isMargin = kind_ == Loss::Hinge || kind_ == Loss::SquaredHinge || kind_ == Loss::MultiLabel;
    return isMargin && activation.range().min < 0;
  }

  Interval labelRange(const Activation& activation) const override {
    if (!isDistance() && !isRelative()) return {};
    Interval range = activation.range();
    if (kind_ == Loss::Poisson) range.min = std::max(range.min, 0.0);
    return range;
  }

  std::shared_ptr<const LossFunction> forScaledLabels(const std::vector<double>& scales) const override {
    if (kind_ != Loss::MSLE || scales == labelScales_.value_or(std::vector<double>())) return nullptr;
    auto copy = std::static_pointer_cast<StandardLoss>(registry().create(registry().nameOf(*this)));
    copy->weights_ = weights_;
    if (!scales.empty()) copy->labelScales_ = scales;
    return copy;
  }

  void fields(Fields& f) override {
    if (kind_ != Loss::CosineProximity) f("weights", weights_, "A weight for each class or column.").atLeast(0);
    if (kind_ == Loss::Huber) f("delta", delta_, "The error from which the loss grows in a straight line.").above(0);
    if (kind_ == Loss::MSLE) {
      f("label_scales", labelScales_, "What normalization multiplied each column by. It is taken from the data.")
          .above(0);
    }
  }

 private:
  bool isCrossEntropy() const { return kind_ <= Loss::SparseMCXENT; }
  /// Tells whether the loss depends on p - y alone.
  bool isDistance() const {
    return (kind_ >= Loss::MSE && kind_ <= Loss::L1) || kind_ == Loss::Huber || kind_ == Loss::LogCosh;
  }
  /// Tells whether the loss weighs an error against the size of the amount.
  bool isRelative() const { return kind_ == Loss::MAPE || kind_ == Loss::MSLE || kind_ == Loss::Poisson; }
  bool weighsTwoClasses(int64_t units) const {
    return kind_ == Loss::XENT && units == 1 && weights_ && weights_->size() == 2;
  }

  /// Gives ln(1 + x) with x in the labels' own units.
  Tensor logAmount(const Tensor& x) const { return nd::log1p(labelScales_ ? x / perColumnOf(x, *labelScales_) : x); }

  Tensor sparseCrossEntropy(const Tensor& y, const Prediction& p) const {
    const int64_t classes = p.output.dim(1);
    const Tensor numbers = nd::toIndices(y.select(1, 0), classes, "the labels of sparse_mcxent");
    const Tensor weights = weights_ ? nd::gather(nd::array(*weights_).castTo(y.dtype()), numbers) : Tensor();
    if (p.activation.isSoftmax()) {
      const Tensor losses = nd::sparseSoftmaxCrossEntropy(p.preOutput, numbers);
      return weights_ ? losses * weights : losses;
    }
    const Tensor hot = nd::oneHot(numbers, classes, 1, y.dtype());
    return crossEntropy(weights_ ? hot * weights.expandDims(1) : hot, p);
  }

  Tensor unweighted(const Tensor& y, const Prediction& prediction) const {
    const Tensor& p = prediction.output;
    const double perColumn = 1 / static_cast<double>(p.dim(1));
    // clang-format off
    switch (kind_) {
      case Loss::XENT:            return binaryCrossEntropy(y, prediction);
      case Loss::MSE:             return nd::square(p - y) * perColumn;
      case Loss::L2:              return nd::square(p - y);
      case Loss::MAE:             return nd::abs(p - y) * perColumn;
      case Loss::L1:              return nd::abs(p - y);
      case Loss::MAPE:            return nd::abs((p - y) / y) * (100 * perColumn);
      case Loss::MSLE:            return nd::square(logAmount(p) - logAmount(y)) * perColumn;
      case Loss::KLD:             return divergence(y, prediction);
      case Loss::Poisson:         return p - y * logOutput(prediction);
      case Loss::Hinge:           return hinge(y, p);
      case Loss::SquaredHinge:    return nd::square(hinge(y, p));
      case Loss::Wasserstein:     return y * p * perColumn;
      case Loss::CosineProximity: return cosineProximity(y, p);
      case Loss::MultiLabel:      return rankingLoss(y, p);
      case Loss::LogCosh:         return logCosh(p - y) * perColumn;
      case Loss::Huber:           return huber(p - y, delta_) * perColumn;
      default:                    return crossEntropy(y, prediction);
    }
    // clang-format on
  }

  Loss::Kind kind_;
  std::optional<std::vector<double>> weights_;
  std::optional<std::vector<double>> labelScales_;
  double delta_ = 1;
};

/// The registry tells its members apart by class.
template <size_t kKind>
struct Standard final : StandardLoss {
  Standard() : StandardLoss(static_cast<Loss::Kind>(kKind)) {}
};

/// These are in the order of Loss::Kind.
constexpr std::array<std::pair<const char*, const char*>, Loss::FMeasure> kStandard{{
    {"mcxent", "Cross-entropy among classes: -sum(y ln p)."},
    {"negative_log_likelihood", "The same as mcxent."},
    {"sparse_mcxent", "mcxent with class numbers as labels."},
    {"xent", "Cross-entropy of each column by itself: -sum(y ln p + (1 - y) ln(1 - p))."},
    {"mse", "mean((y - p)^2)"},
    {"l2", "sum((y - p)^2)"},
    {"mae", "mean(|y - p|)"},
    {"l1", "sum(|y - p|)"},
    {"mape", "100 mean(|(y - p) / y|)"},
    {"msle", "mean(ln((p + 1) / (y + 1))^2)"},
    {"kld", "The Kullback-Leibler divergence: sum(y ln(y / p))."},
    {"poisson", "sum(p - y ln p)"},
    {"hinge", "sum(max(0, 1 - y p)), where a label of 0 counts as -1."},
    {"squared_hinge", "sum(max(0, 1 - y p)^2), where a label of 0 counts as -1."},
    {"wasserstein", "mean(y p)"},
    {"cosine_proximity", "Minus the cosine between y and p."},
    {"multi_label", "The mean of exp(p[negative] - p[positive]) over all pairs of columns."},
    {"log_cosh", "mean(ln cosh(y - p))"},
    {"huber", "The mean of (y - p)^2 / 2, which grows in a straight line from an error of delta on."},
}};

class FMeasureLoss final : public LossFunction {
 public:
  explicit FMeasureLoss(double beta = 1) : beta_(beta) {}

  Tensor terms(const Tensor& y, const Prediction& p) const override { return score(y, p.preOutput, p.activation, {}); }

  Tensor score(const Tensor& labels, const Tensor& z, const Activation& activation, const Tensor& mask) const override {
    // Two columns are the negative and the positive class; one is the positive.
    const auto classes = [&](const Tensor& x) {
      const Tensor positive = x.slice(1, -1);
      return std::pair{x.dim(1) == 2 ? x.slice(1, 0, 1) : 1 - positive, positive};
    };
    const auto count = [&](const Tensor& x) { return nd::sum(mask.defined() ? x * mask : x); };
    const auto visible = [&](const Tensor& x) { return mask.defined() ? nd::where(mask, x, 0) : x; };
    const auto [isNegative, isPositive] = classes(visible(labels));
    const auto [saysNegative, saysPositive] = classes(activation(visible(z)));
    const Tensor hits = count(isPositive * saysPositive) * (1 + beta_ * beta_);
    const Tensor errors = count(isPositive * saysNegative) * (beta_ * beta_) + count(isNegative * saysPositive);
    const Tensor all = hits + errors;
    return errors / nd::where(all, all, 1);
  }

  Activation impliedActivation() const override { return Activation::Sigmoid; }
  LabelForm labelForm(const std::optional<Activation>& /*activation*/) const override { return LabelForm::Binary; }

  int64_t labelSize(int64_t nOut) const override {
    if (nOut > 2) throw InputError(str("the f_measure loss is for 1 or 2 outputs, but there are ", nOut, '.'));
    return nOut;
  }

  void fields(Fields& f) override { f("beta", beta_, "How many times as much recall counts as precision.").above(0); }

 private:
  double beta_;
};

class MixtureDensityLoss final : public LossFunction {
 public:
  explicit MixtureDensityLoss(int64_t mixtures = 1) : mixtures_(mixtures) {}

  Tensor terms(const Tensor& y, const Prediction& p) const override {
    const auto width = static_cast<double>(y.dim(1));
    nd::Shape shape = y.shape();
    shape.insert(shape.begin() + 1, mixtures_);
    const Tensor logShare = nd::logSoftmax(p.output.slice(1, 0, mixtures_), 1);
    const Tensor logDeviation = p.output.slice(1, mixtures_, 2 * mixtures_);
    const Tensor means = p.output.slice(1, 2 * mixtures_).reshape(shape);
    const Tensor distance = nd::sum(nd::square(y.expandDims(1) - means), {2}) * nd::exp(logDeviation * -2);
    const Tensor logDensity = distance * -0.5 - (logDeviation + std::log(2 * std::numbers::pi) / 2) * width;
    return -nd::logSumExp(logShare + logDensity, {1});
  }

  int64_t labelSize(int64_t nOut) const override {
    if (nOut % mixtures_ != 0 || nOut / mixtures_ < 3) {
      throw InputError(str("n_out must be ", mixtures_, " mixtures times (label size + 2), but is ", nOut, '.'));
    }
    return nOut / mixtures_ - 2;
  }

  int64_t unitsFor(int64_t labelSize) const override { return nd::elementCount({mixtures_, labelSize + 2}); }

  Tensor expectedLabels(const Tensor& output) const override {
    nd::Shape shape = output.shape();
    shape[1] = labelSize(shape[1]);
    shape.insert(shape.begin() + 1, mixtures_);
    const Tensor shares = nd::softmax(output.slice(1, 0, mixtures_), 1);
    return nd::sum(shares.expandDims(2) * output.slice(1, 2 * mixtures_).reshape(shape), {1});
  }

  LabelForm labelForm(const std::optional<Activation>& activation) const override {
    return activation.value_or(Activation()).range() == Interval() ? LabelForm::Values : LabelForm::RawValues;
  }

  void fields(Fields& f) override { f("mixtures", mixtures_, "How many Gaussians there are.").required().atLeast(1); }

 private:
  int64_t mixtures_;
};

std::shared_ptr<const LossFunction> create(Loss::Kind kind, const std::vector<double>& weights) {
  if (!weights.empty() && (kind == Loss::FMeasure || kind == Loss::CosineProximity)) {
    throw InputError("the f_measure and cosine_proximity losses take no weights.");
  }
  if (kind == Loss::FMeasure) return std::make_shared<FMeasureLoss>();
  auto loss = std::static_pointer_cast<StandardLoss>(LossFunction::registry().create(kStandard.at(kind).first));
  if (!weights.empty()) loss->setWeights(weights);
  return loss;
}

}  // namespace

Registry<LossFunction>& LossFunction::registry() {
  static Registry<LossFunction> losses = []<size_t... kKinds>(std::index_sequence<kKinds...>) {
    Registry<LossFunction> r("loss");
    (r.add<Standard<kKinds>>(kStandard[kKinds].first, kStandard[kKinds].second), ...);
    r.add<FMeasureLoss>("f_measure", "1 minus the F-measure of the whole batch, from soft counts of two classes.");
    r.add<MixtureDensityLoss>("mixture_density", "The negative log likelihood under a mixture of Gaussians.");
    return r;
  }(std::make_index_sequence<kStandard.size()>());
  return losses;
}

LabelForm LossFunction::labelForm(const std::optional<Activation>& activation) const {
  return activation.value_or(impliedActivation()).isSoftmax() ? LabelForm::OneHot : LabelForm::RawValues;
}

Tensor LossFunction::score(const Tensor& labels, const Tensor& preOutput, const Activation& activation,
                           const Tensor& mask) const {
  if (!mask.defined()) return terms(labels, {preOutput, activation, activation(preOutput)});

  // Hidden values become 1, at which every loss is finite, so that no NaN reaches the gradient.
  const bool perColumn = mask.dim(1) > 1;
  const Tensor z = perColumn && !activation.isElementwise() ? preOutput : nd::where(mask, preOutput, 1);
  const Tensor all = terms(nd::where(mask, labels, 1), {z, activation, activation(z)});
  if (all.rank() == mask.rank()) return all * mask;
  if (perColumn) throw InputError("this loss joins its columns, so it takes no mask with a value for each of them.");
  return all * mask.select(1, 0);
}

Loss::Loss(Kind kind, const std::vector<double>& weights) : Handle(create(kind, weights)) {}

Loss Loss::huber(double delta) {
  const auto loss = std::make_shared<Standard<Huber>>();
  loss->setDelta(delta);
  return std::shared_ptr<const LossFunction>(loss);
}

Loss Loss::fMeasure(double beta) { return FMeasureLoss(beta); }

Loss Loss::mixtureDensity(int64_t mixtures) { return MixtureDensityLoss(mixtures); }

}  // namespace dl4cpp::nn
