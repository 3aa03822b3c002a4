#include "dl4cpp/nn/layers/recurrent.h"

#include "dl4cpp/nd/internal/scan.h"
#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using nd::Tensors;

const bool kHasRecurrent =
    Layer::registry().add<SimpleRnn>("simple_rnn", "h = activation(x W + h RW + b) at each step.") &&
    Layer::registry().add<LSTM>("lstm", "A long short-term memory.") &&
    Layer::registry().add<GravesLSTM>("graves_lstm", "An LSTM whose gates also see the cell.") &&
    Layer::registry().add<GRU>("gru", "A gated recurrent unit.");

/// Gives part `index` of the columns of `x`, in parts of `size`.
Tensor columns(const Tensor& x, int64_t index, int64_t size) { return x.slice(1, index * size, (index + 1) * size); }

/// Gives x W + b, where part g of the columns reads `parts[g]`.
Tensor linearByGate(const Tensors& parts, const Tensor& weights, const Tensor& bias) {
  const auto count = std::ssize(parts);
  if (count == 1) return nd::linear(parts[0], weights, bias);
  const int64_t size = weights.dim(1) / count;
  Tensors results;
  for (int64_t g = 0; g < count; ++g) {
    const Tensor own = bias.defined() ? bias.slice(0, g * size, (g + 1) * size) : bias;
    results.push_back(nd::linear(parts[g], columns(weights, g, size), own));
  }
  return nd::concat(results, 1);
}

/// Gives the hidden state that each of the first `count` gates sees, or only the one that they all see.
Tensors seenByGates(const Tensor& hidden, int64_t count) {
  return hidden.rank() == 2 ? Tensors{hidden} : nd::unstack(hidden.slice(0, 0, count));
}

/// Gives a sequence [B, C, T] as each of `count` gates sees it, with the same features dropped at every step.
Tensors droppedInputs(Pass& pass, const Tensor& x, double rate, int64_t count) {
  if (!pass.training() || rate == 0) return {x};
  Tensors parts(count);
  for (Tensor& part : parts) part = Dropout{.kind = Dropout::Kind::Spatial, .dropRate = rate}(x, pass.random());
  return parts;
}

Tensor heededMask(const Pass& pass, MaskedStep rule) { return rule == MaskedStep::Ignore ? Tensor() : pass.mask(); }

}  // namespace

std::vector<std::string> enumNames(MaskedStep /*rule*/) { return {"keep", "reset", "ignore"}; }

void RecurrentLayer::fields(Fields& f) {
  f("masked_step", maskedStep_, "Whether a masked step keeps the state, resets it to zeros, or runs like any other.");
  f("weight_init_recurrent", weightInitRecurrent_, "How RW starts; by default as W does.");
  f("recurrent_drop_rate", recurrentDropRate_, "The share of the hidden state that RW does not see in training.")
      .atLeast(0)
      .below(1);
  f("input_drop_rate", inputDropRate_, "The share of the input's features that training drops, the same at every step.")
      .atLeast(0)
      .below(1);
  f("drops_each_gate", dropsEachGate_, "Whether those two kinds of dropout are drawn for each gate by itself.");
  FeedForwardLayer::fields(f);
}

InputType RecurrentLayer::setUp(Setup& setup) {
  const InputTypes& inputs = setup.inputs();
  const InputType input = inputs.size() == 1 ? setup.inputAs({InputType::Kind::Recurrent}) : sequenceInput(setup);
  const auto [nIn, nOut] = sizes(setup, input);
  const std::vector<std::string> names = stateNames();
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (inputs.size() != names.size() + 1 || !inputs[i].extent.empty() || !mayBeEqual(inputs[i].size, nOut)) {
      setup.fail("inputs", str("inputs after the first are its initial state, a row of ", nOut, " for each of ", names,
                               ", but it has ", inputs, ". To read several sequences, merge them first."));
    }
  }
  nd::elementCount({nOut, nOut, 4});  // Throws before a cell's own arithmetic can overflow.
  declare(setup, nIn, nOut);
  for (const std::string& name : names) setup.state(name);
  return input.withSize(nOut * static_cast<int64_t>(statesInOutput()));
}

void RecurrentLayer::declareRecurrentWeights(Setup& setup, nd::Shape shape, Fans fans) const {
  setup.weight("RW", std::move(shape), fans, nd::Order::F).init = weightInitRecurrent_;
}

Tensor RecurrentLayer::forward(Pass& pass) const {
  if (pass.input().dim(2) == 0) throw InputError("its input has no steps.");
  const std::vector<std::string> names = stateNames();
  Tensors state;
  for (size_t i = 0; i < names.size(); ++i) state.push_back(startingState(pass, names[i], i + 1));
  const Unrolled result = unroll(pass, std::move(state));
  for (size_t i = 0; i < names.size(); ++i) pass.setState(names[i], result.last[i]);
  return result.output;
}

RecurrentLayer::Unrolled RecurrentLayer::unroll(Pass& pass, Tensors state) const {
  const nd::Shape shape{pass.input().dim(0), outputSize()};
  for (Tensor& part : state) {
    if (!part.defined()) part = nd::zeros(shape, pass.dataType());
  }
  const bool drops = pass.training() && recurrentDropRate_ > 0;
  const int64_t draws = dropsEachGate_ ? gates() : 1;
  const nd::Shape drawn = draws == 1 ? shape : nd::Shape{draws, shape[0], shape[1]};
  const Tensor kept =
      drops ? Dropout{.dropRate = recurrentDropRate_}(nd::ones(drawn, pass.dataType()), pass.random()) : Tensor();

  const Tensor mask = heededMask(pass, maskedStep_);
  Tensors inputs = droppedInputs(pass, applyMask(pass.input(), mask), inputDropRate_, draws);
  // With the steps outermost, each step's x W + b is one run of memory.
  for (Tensor& x : inputs) x = x.permute({2, 0, 1}).reshape({x.dim(2) * x.dim(0), x.dim(1)});
  const Tensor driven = linearByGate(inputs, pass.parameter("W"), pass.parameter("b"));
  Tensors sequences{driven.reshape({pass.input().dim(2), shape[0], driven.dim(1)})};
  if (mask.defined()) sequences.push_back(mask.transpose().expandDims(2));

  const auto step = [&, advance = cell(pass)](const Tensors& now, const Tensors& given) -> nd::ScanResult {
    Tensors next = advance(given[0], drops ? now[0] * kept : now[0], now);
    for (size_t i = 0; mask.defined() && i < next.size(); ++i) {
      next[i] = nd::where(given[1], next[i], maskedStep_ == MaskedStep::Keep ? nd::Operand(now[i]) : nd::Operand(0));
    }
    const auto shown = static_cast<int64_t>(statesInOutput());
    return {next, {shown == 1 ? next[0] : nd::concat({next.begin(), next.begin() + shown}, 1)}};
  };
  const auto [last, outputs] = nd::scan(step, state, sequences);
  return {applyMask(outputs[0].permute({1, 2, 0}), mask), last};
}

void SimpleRnn::fields(Fields& f) {
  f("has_layer_norm", hasLayerNorm_, "Whether x W and h RW are each standardised and scaled by a gain.");
  RecurrentLayer::fields(f);
}

void SimpleRnn::declare(Setup& setup, int64_t nIn, int64_t nOut) {
  setup.weight("W", {nIn, nOut}, Fans::of(nIn, nOut), nd::Order::F);
  declareRecurrentWeights(setup, {nOut, nOut}, Fans::of(nOut, nOut));
  if (hasBias_) setup.bias("b", {nOut});
  if (hasLayerNorm_) setup.parameter("g", {2 * nOut}, 1);
}

RecurrentLayer::Cell SimpleRnn::cell(Pass& pass) const {
  constexpr double kMinVariance = 1e-12;
  const Tensor recurrent = pass.parameter("RW");
  const Tensor bias = pass.parameter("b");
  const Tensors gains = hasLayerNorm_ ? nd::split(pass.parameter("g"), 2, 0) : Tensors();
  return [=, this, &pass](const Tensor& input, const Tensor& hidden, const Tensors& /*state*/) {
    const Tensor fed = nd::linear(hidden, recurrent);
    if (gains.empty()) return Tensors{activate(pass, input + fed)};
    const Tensor driven = nd::layerNorm(bias.defined() ? input - bias : input, gains[0], bias, 1, kMinVariance);
    return Tensors{activate(pass, driven + nd::layerNorm(fed, gains[1], {}, 1, kMinVariance))};
  };
}

void detail::BaseLSTM::fields(Fields& f) {
  f("gate_activation", gateActivation_, "Applied to the forget, output and input gates.");
  f("forget_gate_bias_init", forgetGateBiasInit_, "What the forget gate's bias starts at.");
  f("outputs_cell", outputsCell_, "Whether each step outputs its cell after its hidden state: 2 n_out features.");
  RecurrentLayer::fields(f);
}

void detail::BaseLSTM::declare(Setup& setup, int64_t nIn, int64_t nOut) {
  const Fans fans{static_cast<double>(nOut), static_cast<double>(nIn) + static_cast<double>(nOut)};  // DL4J's.
  setup.weight("W", {nIn, 4 * nOut}, fans, nd::Order::F);
  declareRecurrentWeights(setup, {nOut, 4 * nOut + (hasPeepholes() ? 3 : 0)}, fans);
  if (!hasBias_) return;
  setup.bias("b", {4 * nOut}).adjust = [nOut, value = forgetGateBiasInit_](const Tensor& bias) {
    bias.slice(0, nOut, 2 * nOut).assign(value);
  };
}

RecurrentLayer::Cell detail::BaseLSTM::cell(Pass& pass) const {
  enum : uint8_t { Candidate, Forget, Output, Input };
  const int64_t n = outputSize();
  const Tensor all = pass.parameter("RW");
  const Tensor recurrent = hasPeepholes() ? all.slice(1, 0, 4 * n) : all;
  const Tensors peepholes = hasPeepholes() ? nd::unstack(all.slice(1, 4 * n), 1) : Tensors();
  return [=, this, &pass](const Tensor& input, const Tensor& hidden, const Tensors& state) {
    const Tensors z = nd::split(input + linearByGate(seenByGates(hidden, 4), recurrent, {}), 4, 1);
    const auto gate = [&](size_t which, const Tensor& seen) {
      return pass.activate(gateActivation_, peepholes.empty() ? z[which] : z[which] + seen * peepholes[which - Forget]);
    };
    const Tensor kept = gate(Forget, state[1]) * state[1];
    const Tensor candidate = activate(pass, z[Candidate]);
    const Tensor c = kept + gate(Input, state[1]) * candidate;
    const Tensor shown = activate(pass, c);
    return Tensors{gate(Output, c) * shown, c};
  };
}

RecurrentLayer::Unrolled detail::BaseLSTM::unroll(Pass& pass, Tensors state) const {
  const bool standard = !hasPeepholes() && !outputsCell_ && gateActivation_ == Activation(Activation::Sigmoid) &&
                        settings().activation == Activation(Activation::Tanh) &&
                        (maskedStep_ != MaskedStep::Reset || !pass.mask().defined()) &&
                        (!pass.training() || (recurrentDropRate_ == 0 && !dropsEachGate_));
  if (!standard) return RecurrentLayer::unroll(pass, std::move(state));
  const Tensor x = droppedInputs(pass, pass.input(), inputDropRate_, 1)[0];
  const auto [output, last] = nd::lstm(x, pass.parameter("W"), pass.parameter("RW"), pass.parameter("b"),
                                       {state[0], state[1]}, heededMask(pass, maskedStep_));
  return {output, {last.hidden, last.cell}};
}

void GRU::fields(Fields& f) {
  f("gate_activation", gateActivation_, "Applied to the update and reset gates.");
  f("reset_after", resetAfter_,
    "Whether the reset gate acts after the multiplication by RW, which then has a bias rb.");
  RecurrentLayer::fields(f);
}

void GRU::declare(Setup& setup, int64_t nIn, int64_t nOut) {
  setup.weight("W", {nIn, 3 * nOut}, Fans::of(nIn, nOut), nd::Order::F);
  declareRecurrentWeights(setup, {nOut, 3 * nOut}, Fans::of(nOut, nOut));
  if (hasBias_) setup.bias("b", {3 * nOut});
  if (hasBias_ && resetAfter_) setup.bias("rb", {3 * nOut}).continuesPrevious = true;
}

RecurrentLayer::Cell GRU::cell(Pass& pass) const {
  enum : uint8_t { Update, Reset, Candidate };
  const int64_t n = outputSize();
  const Tensor all = pass.parameter("RW");
  const Tensor beforeReset = resetAfter_ ? all : all.slice(1, 0, 2 * n);
  const Tensor bias = pass.parameter("rb");
  const Tensor afterReset = columns(all, Candidate, n);
  return [=, this, &pass](const Tensor& input, const Tensor& hidden, const Tensors& state) {
    const Tensor fed = linearByGate(seenByGates(hidden, resetAfter_ ? 3 : 2), beforeReset, bias);
    const Tensor update = pass.activate(gateActivation_, columns(input, Update, n) + columns(fed, Update, n));
    const Tensor reset = pass.activate(gateActivation_, columns(input, Reset, n) + columns(fed, Reset, n));
    const Tensor recalled = resetAfter_ ? reset * columns(fed, Candidate, n)
                                        : nd::linear(reset * seenByGates(hidden, 3).back(), afterReset);
    const Tensor candidate = activate(pass, columns(input, Candidate, n) + recalled);
    return Tensors{candidate + update * (state[0] - candidate)};
  };
}

}  // namespace dl4cpp::nn
