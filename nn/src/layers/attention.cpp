#include "dl4cpp/nn/layers/attention.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasAttention =
    Layer::registry().add<SelfAttention>("self_attention", "Multi-head attention of each step to all the steps.");

/// Gives `steps` after those that earlier segments of the sequence left under `name`.
Tensor withEarlier(Pass& pass, const std::string& name, const Tensor& steps) {
  const Tensor earlier = pass.state(name);
  Tensor all = earlier.defined() ? nd::concat({earlier, steps}, -1) : steps;
  pass.setState(name, all);
  return all;
}

/// Gives causal attention of one segment of a sequence to itself and to the segments before it.
Tensor attendToHistory(Pass& pass, const Tensor& queries, const Tensor& keys, const Tensor& values, int64_t heads) {
  const int64_t steps = queries.dim(2);
  const Tensor mask = pass.mask().defined() ? pass.mask() : nd::ones({queries.dim(0), steps}, pass.dataType());
  const Tensor allKeys = withEarlier(pass, "keys", keys);
  const Tensor allValues = withEarlier(pass, "values", values);
  const Tensor allMask = withEarlier(pass, "mask", mask);
  if (steps == 1) return nd::attention(queries, allKeys, allValues, heads, allMask);
  // The op counts queries and keys from the same start.
  const int64_t earlier = allKeys.dim(2) - steps;
  const Tensor aligned = nd::pad(queries, {0, 0, earlier}, {0, 0, 0});
  return nd::attention(aligned, allKeys, allValues, heads, allMask, /*causal=*/true).slice(2, earlier);
}

}  // namespace

void SelfAttention::fields(Fields& f) {
  f("n_heads", nHeads_, "How many heads attend side by side.").atLeast(1);
  f("head_size", headSize_, "The size of a head's queries, keys and values; by default n_out / n_heads.").atLeast(1);
  f("project_input", projectInput_, "Without projections, the heads divide the input's features among them.");
  f("causal", causal_, "Whether a step sees only itself and the steps before it.");
  f("lora", lora_, "With this, only a low-rank change of each projection is learnt.");
  FeedForwardLayer::fields(f);
}

void SelfAttention::inherit(const Settings& defaults) {
  if (!settings().activation) settings().activation = Activation::Identity;
  FeedForwardLayer::inherit(defaults);
}

InputType SelfAttention::setUp(Setup& setup) {
  const InputType input = setup.inputAs({InputType::Kind::Recurrent});
  if (!nOut_) nOut_ = input.size == kUnknown ? nIn_ : input.size;
  const auto [nIn, nOut] = sizes(setup, input);
  if (!headSize_ && nOut % nHeads_ != 0) {
    setup.fail("n_heads",
               str("n_out, ", nOut, ", does not divide among ", nHeads_, " heads. Change one, or give head_size."));
  }
  const int64_t headSize = headSize_.value_or(nOut / nHeads_);
  const int64_t width = nd::elementCount({nHeads_, headSize});
  if (causal_) {
    for (const char* name : {"keys", "values", "mask"}) setup.state(name);
  }
  if (!projectInput_) {
    if (nOut != nIn || width != nIn || hasBias_) {
      setup.fail("project_input", str("without projections it has no bias, and n_out and n_heads * head_size must be "
                                      "the size of its input, ",
                                      nIn, '.'));
    }
    return input.withSize(nOut);
  }
  for (const char* name : {"Wq", "Wk", "Wv"}) setup.weight(name, {nHeads_, headSize, nIn}, Fans::of(nIn, width));
  setup.weight("Wo", {width, nOut}, Fans::of(width, nOut));
  if (hasBias_) {
    for (const char* name : {"bq", "bk", "bv"}) setup.bias(name, {width});
    setup.bias("bo", {nOut});
  }
  if (lora_) {
    setup.freeze();
    for (const char* name : {"Wq", "Wk", "Wv"}) lora_->declare(setup, name, nIn, width);
    lora_->declare(setup, "Wo", width, nOut);
  }
  return input.withSize(nOut);
}

Tensor SelfAttention::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  const auto project = [&](char role, const Tensor& given) {
    if (!projectInput_) return given;
    const Tensor weights = pass.parameter(str('W', role));
    const Tensor y = nd::linear(given, role == 'o' ? weights : weights.reshape({-1, x.dim(1)}).transpose(),
                                pass.parameter(str('b', role)));
    return lora_ ? y + (*lora_)(pass, str('W', role), given) : y;
  };
  const Tensor queries = project('q', x);
  const Tensor keys = project('k', x);
  const Tensor values = project('v', x);
  const Tensor y = causal_ && pass.carriesState() ? attendToHistory(pass, queries, keys, values, nHeads_)
                                                  : nd::attention(queries, keys, values, nHeads_, pass.mask(), causal_);
  return applyMask(activate(pass, project('o', y)), pass.mask());
}

}  // namespace dl4cpp::nn
