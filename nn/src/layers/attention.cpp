#include "dl4cpp/nn/layers/attention.h"

#include <cmath>

#include "dl4cpp/nd/internal/scan.h"
#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasAttention =
    Layer::registry().add<SelfAttention>("self_attention", "Multi-head attention of each step to all the steps.") &&
    Layer::registry().add<LearnedSelfAttention>("learned_self_attention",
                                                "Attention of learnt queries to all the steps.") &&
    Layer::registry().add<RecurrentAttention>("recurrent_attention",
                                              "A recurrent layer whose state attends to all the steps.") &&
    Layer::registry().add<MultiHeadAttention>("multi_head_attention",
                                              "Attention of its first input to its others, with projections.");

/// Gives `steps` after those that earlier segments of the sequence left under `name`.
Tensor withEarlier(Pass& pass, const std::string& name, const Tensor& steps) {
  const Tensor earlier = pass.state(name);
  Tensor all = earlier.defined() ? nd::concat({earlier, steps}, -1) : steps;
  pass.setState(name, all);
  return all;
}

/// Applies rotary positions to x [B, heads size, T], whose first step is at `start`.
Tensor rotated(const Tensor& x, int64_t heads, double base, int64_t start) {
  constexpr auto kExact = nd::DataType::Float64;
  const int64_t half = x.dim(1) / heads / 2;
  const int64_t steps = x.dim(2);
  const Tensor rates =
      nd::exp(nd::arange(0, static_cast<double>(half), 1, kExact) * (-std::log(base) / static_cast<double>(half)));
  const Tensor angles =
      (nd::arange(0, static_cast<double>(steps), 1, kExact) + start).reshape({steps, 1, 1, 1}) * rates;
  const Tensor signs = nd::array<double>({-1, 1}, {2, 1});
  // The features are innermost, as they lie in memory.
  const Tensor pairs = x.transpose().reshape({x.dim(0), steps, heads, 2, half});
  const Tensor turned =
      pairs * nd::cos(angles).castTo(x.dtype()) + nd::reverse(pairs, {3}) * (nd::sin(angles) * signs).castTo(x.dtype());
  return turned.reshape({x.dim(0), steps, -1}).transpose();
}

/// Repeats each of the `heads` of x [B, heads size, T] so that there are `wanted`.
Tensor withHeads(const Tensor& x, int64_t heads, int64_t wanted) {
  if (heads == wanted) return x;
  const Tensor byHead = x.transpose().reshape({x.dim(0), x.dim(2), heads, -1});
  return nd::repeat(byHead, wanted / heads, 2).reshape({x.dim(0), x.dim(2), -1}).transpose();
}

}  // namespace

void detail::BaseAttention::fields(Fields& f) {
  f("n_heads", nHeads_, "How many heads attend side by side.").atLeast(1);
  f("head_size", headSize_, "The size of a head's queries, keys and values; by default n_out / n_heads.").atLeast(1);
  f("project_input", projectInput_, "Without projections, the heads divide the input's features among them.");
  FeedForwardLayer::fields(f);
}

void detail::BaseAttention::inherit(const Settings& defaults) {
  if (!settings().activation) settings().activation = Activation::Identity;
  FeedForwardLayer::inherit(defaults);
}

FeedForwardLayer::Sizes detail::BaseAttention::sequenceSizes(Setup& setup, const InputType& input) {
  if (!nOut_) nOut_ = input.size == kUnknown ? nIn_ : input.size;
  return sizes(setup, input);
}

void detail::BaseAttention::declareProjections(Setup& setup, Features features, bool withBiases) const {
  const int64_t nOut = outputSize();
  if (!headSize_ && nOut % nHeads_ != 0) {
    setup.fail("n_heads",
               str("n_out, ", nOut, ", does not divide among ", nHeads_, " heads. Change one, or give head_size."));
  }
  const int64_t shared = nKeyValueHeads_.value_or(nHeads_);
  if (nHeads_ % shared != 0) setup.fail("n_key_value_heads", str(nHeads_, " heads do not divide among ", shared, '.'));
  const int64_t headSize = headSize_.value_or(nOut / nHeads_);
  const int64_t width = nd::elementCount({nHeads_, headSize});
  if (!projectInput_) {
    if (nOut != features.values || width != nOut || features.queries != features.keys || withBiases ||
        shared != nHeads_) {
      setup.fail("project_input", str("without projections it has no bias, and n_out and n_heads * head_size must be "
                                      "the size of its input, ",
                                      features.values, '.'));
    }
    return;
  }
  const std::array<std::tuple<char, int64_t, int64_t>, 3> roles{
      {{'q', nHeads_, features.queries}, {'k', shared, features.keys}, {'v', shared, features.values}}};
  for (const auto& [role, heads, size] : roles)
    setup.weight(str('W', role), {heads, headSize, size}, Fans::of(size, heads * headSize));
  setup.weight("Wo", {width, nOut}, Fans::of(width, nOut));
  if (withBiases) {
    for (const auto& [role, heads, size] : roles) setup.bias(str('b', role), {heads * headSize});
    setup.bias("bo", {nOut});
  }
  if (lora_) {
    setup.freeze();
    for (const auto& [role, heads, size] : roles) lora_->declare(setup, str('W', role), size, heads * headSize);
    lora_->declare(setup, "Wo", width, nOut);
  }
}

Tensor detail::BaseAttention::project(Pass& pass, char role, const Tensor& x) const {
  if (!projectInput_) return x;
  const Tensor weights = pass.parameter(str('W', role));
  const Tensor y = nd::linear(x, role == 'o' ? weights : weights.reshape({-1, x.dim(1)}).transpose(),
                              pass.parameter(str('b', role)));
  return lora_ ? y + (*lora_)(pass, str('W', role), x) : y;
}

void SelfAttention::fields(Fields& f) {
  f("causal", causal_, "Whether a step sees only itself and the steps before it.");
  f("n_key_value_heads", nKeyValueHeads_, "With fewer than n_heads, each serves a group of the queries' heads.")
      .atLeast(1);
  f("rotary_base", rotaryBase_, "With this, such as 10000, queries and keys get rotary positions.").above(1);
  f("lora", lora_, "With this, only a low-rank change of each projection is learnt.");
  BaseAttention::fields(f);
}

InputType SelfAttention::setUp(Setup& setup) {
  const InputType input = setup.inputAs({InputType::Kind::Recurrent});
  const auto [nIn, nOut] = sequenceSizes(setup, input);
  declareProjections(setup, {nIn, nIn, nIn}, hasBias_);
  if (rotaryBase_ && headSize_.value_or(nOut / nHeads_) % 2 != 0)
    setup.fail("rotary_base", "rotary positions need heads of an even size.");
  if (causal_) {
    for (const char* name : {"keys", "values", "mask"}) setup.state(name);
  }
  return input.withSize(nOut);
}

Tensor SelfAttention::forward(Pass& pass) const {
  const int64_t steps = pass.input().dim(2);
  const int64_t shared = nKeyValueHeads_.value_or(nHeads_);
  const bool continues = causal_ && pass.carriesState();
  const int64_t earlier = continues && pass.state("keys").defined() ? pass.state("keys").dim(2) : 0;
  Tensor queries = project(pass, 'q', pass.input());
  Tensor keys = project(pass, 'k', pass.input());
  Tensor values = project(pass, 'v', pass.input());
  Tensor mask = pass.mask();
  if (rotaryBase_) {
    queries = rotated(queries, nHeads_, *rotaryBase_, earlier);
    keys = rotated(keys, shared, *rotaryBase_, earlier);
  }
  if (continues) {
    keys = withEarlier(pass, "keys", keys);
    values = withEarlier(pass, "values", values);
    mask = withEarlier(pass, "mask", mask.defined() ? mask : nd::ones({queries.dim(0), steps}, pass.dataType()));
  }
  // The op counts queries and keys from the same start. A single step sees all keys, and so need not be aligned.
  const bool hidesLater = causal_ && (!continues || steps > 1);
  const int64_t padding = hidesLater ? earlier : 0;
  if (padding > 0) queries = nd::pad(queries, {0, 0, padding}, {0, 0, 0});
  Tensor y = nd::attention(queries, withHeads(keys, shared, nHeads_), withHeads(values, shared, nHeads_), nHeads_, mask,
                           hidesLater);
  if (padding > 0) y = y.slice(2, padding);
  return applyMask(activate(pass, project(pass, 'o', y)), pass.mask());
}

void LearnedSelfAttention::fields(Fields& f) {
  f("n_queries", nQueries_, "How many queries there are, and so steps of the output.").atLeast(1);
  BaseAttention::fields(f);
}

InputType LearnedSelfAttention::setUp(Setup& setup) {
  const auto [nIn, nOut] = sequenceSizes(setup, setup.inputAs({InputType::Kind::Recurrent}));
  setup.weight("Q", {1, nIn, nQueries_}, Fans::of(nIn, nQueries_));
  declareProjections(setup, {nIn, nIn, nIn}, hasBias_);
  return InputType::recurrent(nOut, nQueries_);
}

Tensor LearnedSelfAttention::forward(Pass& pass) const {
  const Tensor& x = pass.input();
  const Tensor queries = project(pass, 'q', pass.parameter("Q"));
  const Tensor y = nd::attention(queries.broadcastTo({x.dim(0), queries.dim(1), nQueries_}), project(pass, 'k', x),
                                 project(pass, 'v', x), nHeads_, pass.mask());
  pass.setMask({});
  return activate(pass, project(pass, 'o', y));
}

InputType RecurrentAttention::setUp(Setup& setup) {
  const InputType input = setup.inputAs({InputType::Kind::Recurrent});
  const auto [nIn, nOut] = sequenceSizes(setup, input);
  setup.weight("W", {nIn, nOut}, Fans::of(nIn, nOut));
  setup.weight("RW", {nOut, nOut}, Fans::of(nOut, nOut));
  declareProjections(setup, {nOut, nIn, nIn}, /*withBiases=*/false);
  if (hasBias_) setup.bias("b", {nOut});
  return input.withSize(nOut);
}

Tensor RecurrentAttention::forward(Pass& pass) const {
  const Tensor x = applyMask(pass.input(), pass.mask());
  if (x.dim(2) == 0) throw InputError("its input has no steps.");
  const Tensor keys = project(pass, 'k', x);
  const Tensor values = project(pass, 'v', x);
  const Tensor recurrent = pass.parameter("RW");
  const Tensor driven = nd::linear(x, pass.parameter("W"), pass.parameter("b")).moveAxis(2, 0);
  const auto step = [&](const nd::Tensors& before, const nd::Tensors& now) -> nd::ScanResult {
    const Tensor found = nd::attention(project(pass, 'q', before[0]).expandDims(2), keys, values, nHeads_, pass.mask());
    const Tensor h = activate(pass, now[0] + nd::linear(project(pass, 'o', found.select(2, 0)), recurrent));
    return {{h}, {h}};
  };
  const Tensor first = activate(pass, driven[0]);
  nd::Tensors steps{first.expandDims(0)};
  if (x.dim(2) > 1) steps.push_back(nd::scan(step, {first}, {driven.slice(0, 1)}).outputs[0]);
  return applyMask(nd::concat(steps, 0).moveAxis(0, 2), pass.mask());
}

InputType MultiHeadAttention::setUp(Setup& setup) {
  const size_t count = setup.inputs().size();
  requireInputCount(setup, count == 2 || count == 3, "queries, keys and perhaps values");
  const InputType& keys = sequenceInput(setup, 1);
  const InputType& values = sequenceInput(setup, count - 1);
  if (!mayBeEqual(keys.extent[0], values.extent[0])) setup.fail("inputs", "its keys and values must have one length.");
  if (!projectInput_ && !nOut_) nOut_ = values.size;
  const auto [nIn, nOut] = sequenceSizes(setup, sequenceInput(setup));
  declareProjections(setup, {nIn, keys.size, values.size}, hasBias_);
  return setup.inputs()[0].withSize(nOut);
}

Tensor MultiHeadAttention::forward(Pass& pass) const {
  const Signal& keys = pass.inputs()[1];
  const Signal& values = pass.inputs().back();
  const Tensor mask = !keys.mask.defined()    ? values.mask
                      : values.mask.defined() ? nd::minimum(keys.mask, values.mask)
                                              : keys.mask;
  const Tensor y = nd::attention(project(pass, 'q', pass.input()), project(pass, 'k', keys.value),
                                 project(pass, 'v', values.value), nHeads_, mask);
  return applyMask(activate(pass, project(pass, 'o', y)), pass.mask());
}

}  // namespace dl4cpp::nn
