#include "dl4cpp/nn/layers/cross_attention.h"

#include <cmath>

#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

enum : uint8_t { Queries, Keys, Values, FirstMask };

/// This is low enough for a weight of exactly 0, yet finite, so that a query that sees no key gives no NaN.
constexpr double kHiddenScore = -1e30;

const bool kHasCrossAttention = Layer::registry().add<CrossAttention>(
    "cross_attention",
    "Attention of queries over keys and values, its first three inputs, without projections. Further inputs, [keys] "
    "or [keys, queries], hide keys where they are 0.");

/// Splits the features among the heads, as [B, heads, size, T].
Tensor byHead(const Tensor& x, int64_t heads) { return x.reshape({x.dim(0), heads, x.dim(1) / heads, x.dim(2)}); }

/// Gives a mask [B, Tk] or [B, Tk, Tq] as booleans that broadcast to [B, heads, Tq, Tk].
Tensor asVisibility(const Tensor& mask) {
  return nd::notEqual(mask.rank() == 2 ? mask.expandDims(1) : mask.transpose(), 0).expandDims(1);
}

}  // namespace

std::vector<std::string> enumNames(CrossAttention::Score /*form*/) { return {"scaled_dot", "dot", "additive"}; }

void CrossAttention::fields(Fields& f) {
  f("n_heads", nHeads_, "The heads, among which the features of each input are divided.").atLeast(1);
  f("score", score_, "q . k / sqrt(d), q . k, or sum(tanh(q + k)).");
  f("has_gain", hasGain_, "Whether a parameter `g` scales the scores or, if they are additive, each of their terms.");
  f("causal", causal_, "Whether a query sees no key after its own position.");
  f("averages_when_blind", averagesWhenBlind_, "Whether a query that sees no key weighs them all equally.");
  f("attention_drop_rate", attentionDropRate_, "The share of the attention weights that training drops.")
      .atLeast(0)
      .below(1);
  f("outputs_weights", outputsWeights_, "Whether the output is the attention weights, [heads, queries, keys].");
  TrainableLayer::fields(f);
}

InputType CrossAttention::setUp(Setup& setup) {
  const InputTypes& inputs = setup.inputs();
  requireInputCount(setup, inputs.size() >= FirstMask, "three inputs: queries, keys and values");
  const InputType& queries = sequenceInput(setup, Queries);
  const InputType& keys = sequenceInput(setup, Keys);
  const InputType& values = sequenceInput(setup, Values);
  if (queries.size != keys.size) {
    setup.fail("inputs", str("its keys must have the size of its queries: axis 1 of ", describeInput(setup, Keys),
                             " should be ", queries.size, '.'));
  }
  if (!mayBeEqual(keys.extent[0], values.extent[0])) {
    setup.fail("inputs", str("its values must have the length of its keys: axis 2 of ", describeInput(setup, Values),
                             " should be ", keys.extent[0], '.'));
  }
  if (queries.size < 1 || values.size < 1 || queries.size % nHeads_ != 0 || values.size % nHeads_ != 0) {
    setup.fail("n_heads", str("the sizes of its inputs, ", inputs, ", do not divide among ", nHeads_, " heads."));
  }
  const auto fits = [](int64_t size, const InputType& input) { return size == 1 || mayBeEqual(size, input.extent[0]); };
  for (size_t i = FirstMask; i < inputs.size(); ++i) {
    const InputType& mask = inputs[i];
    if (mask.extent.size() > 1 || !fits(mask.size, keys) || (mask.isSequence() && !fits(mask.extent[0], queries))) {
      setup.fail("inputs", str("a mask must be keys, or keys x queries, but is ", describeInput(setup, i), '.'));
    }
  }
  if (hasGain_) setup.parameter("g", {score_ == Score::Additive ? queries.size / nHeads_ : 1}, 1);
  return outputsWeights_ ? InputType{nHeads_, {queries.extent[0], keys.extent[0]}} : queries.withSize(values.size);
}

Tensor CrossAttention::scores(Pass& pass) const {
  const Tensor queries = byHead(applyMask(pass.input(Queries), pass.mask(Queries)), nHeads_).transpose();
  const Tensor keys = byHead(applyMask(pass.input(Keys), pass.mask(Keys)), nHeads_);
  const auto scaled = [&](const Tensor& x) { return hasGain_ ? x * pass.parameter("g") : x; };
  if (score_ == Score::Additive) {
    return nd::sum(scaled(nd::tanh(queries.expandDims(3) + keys.transpose().expandDims(2))), {4});
  }
  const Tensor products = scaled(nd::matmul(queries, keys));
  return score_ == Score::Dot ? products : products / std::sqrt(static_cast<double>(keys.dim(2)));
}

Tensor CrossAttention::weights(Pass& pass) const {
  Tensor visible = nd::scalar(true, nd::DataType::Bool);
  if (pass.mask(Keys).defined()) visible = asVisibility(pass.mask(Keys));
  for (size_t i = FirstMask; i < pass.inputs().size(); ++i)
    visible = nd::logicalAnd(visible, asVisibility(pass.input(i)));
  if (causal_) {
    const auto steps = [&](size_t input) {
      return nd::arange(0, static_cast<double>(pass.input(input).dim(2)), 1, nd::DataType::Int64);
    };
    visible = nd::logicalAnd(visible, nd::lessEqual(steps(Keys), steps(Queries).expandDims(1)));
  }
  const Tensor all = nd::softmax(nd::where(visible, scores(pass), kHiddenScore));
  return averagesWhenBlind_ ? all : nd::where(visible, all, 0);
}

Tensor CrossAttention::forward(Pass& pass) const {
  const Tensor& queries = pass.input(Queries);
  const Tensor values = applyMask(pass.input(Values), pass.mask(Values));
  const bool drops = pass.training() && attentionDropRate_ > 0;
  const bool plain = score_ == Score::ScaledDot && !hasGain_ && !drops && !outputsWeights_;
  if (plain && pass.inputs().size() == FirstMask) {
    return nd::attention(applyMask(queries, pass.mask(Queries)), applyMask(pass.input(Keys), pass.mask(Keys)), values,
                         nHeads_, pass.mask(Keys), causal_);
  }
  Tensor shares = weights(pass);
  if (outputsWeights_) return shares;
  if (drops) shares = Dropout{.dropRate = attentionDropRate_}(shares, pass.random());
  return nd::matmul(byHead(values, nHeads_), shares.transpose())
      .reshape({values.dim(0), values.dim(1), queries.dim(2)});
}

}  // namespace dl4cpp::nn
