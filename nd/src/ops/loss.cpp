#include "dl4cpp/nd/ops/loss.h"

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "ops/common.h"

namespace dl4cpp::nd {
namespace {

// These give each output's term in its example's loss.
Tensor l1Terms(const Tensor& p, const Tensor& y) { return abs(p - y); }
Tensor l2Terms(const Tensor& p, const Tensor& y) { return square(p - y); }
Tensor mseTerms(const Tensor& p, const Tensor& y) { return square(p - y) / p.dim(-1); }
Tensor mcxentTerms(const Tensor& p, const Tensor& y) { return -y * log(where(logicalOr(p, y), p, 1)); }  // 0 log 0 = 0

template <Tensor (*kTerms)(const Tensor&, const Tensor&)>
Tensors expandLoss(const Tensors& inputs, const Attributes& attributes) {
  const Tensor& predictions = inputs[0];
  const Shape& shape = predictions.shape();
  require(!shape.empty(), "needs an axis of outputs, but the predictions are a scalar");
  require(inputs[1].shape() == shape, "labels ", inputs[1].shape(), " must have the predictions' shape, ", shape);
  const Tensor weights = (inputs[2].defined() ? inputs[2] : ones({}, predictions.dtype())).broadcastTo(shape);
  const Tensor terms = kTerms(predictions, inputs[1]) * weights;

  const auto reduction = choiceUpTo(attributes, "reduction", LossReduction::MeanByNonZeroCount);
  if (reduction == LossReduction::None) return {sum(terms, {-1})};
  if (reduction == LossReduction::Sum) return {sum(terms)};
  const Tensor total = sum(reduction == LossReduction::MeanByWeight ? weights : notEqual(weights, 0));
  return {where(total, sum(terms) * shape.back() / where(total, total, 1).castTo(terms.dtype()), 0)};
}

template <Tensor (*kTerms)(const Tensor&, const Tensor&)>
OpDefinition loss(std::string_view name) {
  return {.name = name,
          .inputs = 3,
          .optionalInputs = 1,
          .promotion = Promotion::Floating,
          .widensHalves = true,
          .expand = expandLoss<kTerms>};
}

const Op kMseLoss(loss<mseTerms>("mse_loss"));
const Op kL1Loss(loss<l1Terms>("l1_loss"));
const Op kL2Loss(loss<l2Terms>("l2_loss"));
const Op kMcxentLoss(loss<mcxentTerms>("mcxent_loss"));

}  // namespace

Tensor mseLoss(const Tensor& predictions, const Tensor& labels, const Tensor& weights, LossReduction reduction) {
  return kMseLoss({predictions, labels, weights}, {{"reduction", reduction}});
}

Tensor l1Loss(const Tensor& predictions, const Tensor& labels, const Tensor& weights, LossReduction reduction) {
  return kL1Loss({predictions, labels, weights}, {{"reduction", reduction}});
}

Tensor l2Loss(const Tensor& predictions, const Tensor& labels, const Tensor& weights, LossReduction reduction) {
  return kL2Loss({predictions, labels, weights}, {{"reduction", reduction}});
}

Tensor mcxentLoss(const Tensor& predictions, const Tensor& labels, const Tensor& weights, LossReduction reduction) {
  return kMcxentLoss({predictions, labels, weights}, {{"reduction", reduction}});
}

}  // namespace dl4cpp::nd
