#include "dl4cpp/nn/keras_loss.h"

#include "dl4cpp/nd/ops.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using Formula = KerasLoss::Formula;

constexpr double kKerasEpsilon = 1e-7;

const bool kHasKerasLoss = LossFunction::registry().add<KerasLoss>("keras", "A loss by Keras's formula for it.");

Tensor clipped(const Tensor& probabilities) { return nd::clip(probabilities, kKerasEpsilon, 1 - kKerasEpsilon); }

Tensor columnMean(const Tensor& terms) { return terms * (1 / static_cast<double>(terms.dim(1))); }

Tensor kerasDivergence(const Tensor& y, const Tensor& p) {
  const Tensor target = nd::clip(y, kKerasEpsilon, 1);
  return target * nd::log(target / nd::clip(p, kKerasEpsilon, 1));
}

Tensor shiftedLog(const Tensor& x) { return nd::log1p(nd::maximum(x, kKerasEpsilon)); }

/// Gives how far each output is short of a margin of 1. In a batch whose labels are all 0 or 1, 0 stands for -1.
Tensor shortfall(const Tensor& y, const Tensor& p) {
  const Tensor binary = nd::all(nd::logicalOr(nd::equal(y, 0), nd::equal(y, 1)));
  return nd::relu(1 - nd::where(binary, y * 2 - 1, y) * p);
}

Tensor unitLength(const Tensor& x) {
  return x * nd::rsqrt(nd::maximum(nd::sum(nd::square(x), {1}, true), kKerasEpsilon * kKerasEpsilon));
}

}  // namespace

std::vector<std::string> enumNames(Formula /*formula*/) {
  return {"categorical_crossentropy",
          "sparse_categorical_crossentropy",
          "binary_crossentropy",
          "kl_divergence",
          "poisson",
          "mape",
          "msle",
          "hinge",
          "squared_hinge",
          "categorical_hinge",
          "cosine_similarity"};
}

KerasLoss& KerasLoss::skipsActivation(bool value) {
  skipsActivation_ = value;
  return *this;
}

Loss KerasLoss::counterpart() const {
  // These are in the order of Formula.
  constexpr std::array kKinds{Loss::MCXENT,       Loss::SparseMCXENT, Loss::XENT,           Loss::KLD,
                              Loss::Poisson,      Loss::MAPE,         Loss::MSLE,           Loss::Hinge,
                              Loss::SquaredHinge, Loss::Hinge,        Loss::CosineProximity};
  return kKinds.at(static_cast<size_t>(formula_));
}

bool KerasLoss::takesLogits(const Activation& activation) const {
  return (skipsActivation_ && activation.isIdentity()) || counterpart()->takesLogits(activation);
}

data::LabelForm KerasLoss::labelForm(const std::optional<Activation>& activation) const {
  if (formula_ == Formula::MSLE) return data::LabelForm::RawValues;  // The 1 in ln(1 + y) is in the labels' own units.
  return formula_ == Formula::CategoricalHinge ? data::LabelForm::OneHot : counterpart()->labelForm(activation);
}

Tensor KerasLoss::crossEntropy(const Tensor& labels, const Prediction& prediction) const {
  const Tensor& p = prediction.output;
  const Activation implied = impliedActivation();
  const auto ofLogits = [&](const Tensor& z) { return counterpart()->terms(labels, {z, implied, implied(z)}); };
  if (skipsActivation_ || prediction.activation == implied) return ofLogits(prediction.preOutput);
  if (formula_ == Formula::BinaryCrossEntropy)
    return (labels - 1) * nd::log(1 - clipped(p)) - labels * nd::log(clipped(p));
  if (formula_ == Formula::SparseCategoricalCrossEntropy) return ofLogits(nd::log(clipped(p)));
  return -(labels * nd::log(clipped(p / nd::sum(p, {1}, true))));
}

Tensor KerasLoss::terms(const Tensor& labels, const Prediction& prediction) const {
  const Tensor& y = labels;
  const Tensor& p = prediction.output;
  // clang-format off
  switch (formula_) {
    case Formula::BinaryCrossEntropy: return columnMean(crossEntropy(y, prediction));
    case Formula::KlDivergence:       return kerasDivergence(y, p);
    case Formula::Poisson:            return columnMean(p - y * nd::log(p + kKerasEpsilon));
    case Formula::MAPE:               return columnMean(nd::abs(y - p) / nd::maximum(nd::abs(y), kKerasEpsilon) * 100);
    case Formula::MSLE:               return columnMean(nd::square(shiftedLog(p) - shiftedLog(y)));
    case Formula::Hinge:              return columnMean(shortfall(y, p));
    case Formula::SquaredHinge:       return columnMean(nd::square(shortfall(y, p)));
    case Formula::CategoricalHinge:   return nd::relu(1 + nd::max((1 - y) * p, {1}) - nd::sum(y * p, {1}));
    case Formula::CosineSimilarity:   return -nd::sum(unitLength(y) * unitLength(p), {1});
    default:                          return crossEntropy(y, prediction);
  }
  // clang-format on
}

void KerasLoss::fields(Fields& f) {
  f("formula", formula_, "The loss, by its name in Keras.").required();
  f("skips_activation", skipsActivation_, "Whether a cross-entropy reads what went into the activation as its logits.");
}

void KerasLoss::check() const {
  if (skipsActivation_ && formula_ > Formula::BinaryCrossEntropy) {
    throw InputError(R"("skips_activation" is only for the cross-entropies.)");
  }
}

}  // namespace dl4cpp::nn
