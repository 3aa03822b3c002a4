// The recurrent ops take X, W, R, B, the lengths and the initial states, with a slice of each weight for each
// direction.
#include <array>
#include <deque>
#include <map>
#include <span>

#include "dl4cpp/nd/internal/scan.h"
#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

using Activation = std::function<Tensor(const Tensor&)>;

/// Returns the activations of all directions. Those that have an alpha or a beta take them in turn from two lists.
std::vector<Activation> activationsOf(In c, const std::vector<std::string>& names) {
  std::array<std::deque<double>, 2> lists;
  std::ranges::copy(realsOf(c, "activation_alpha"), std::back_inserter(lists[0]));
  std::ranges::copy(realsOf(c, "activation_beta"), std::back_inserter(lists[1]));
  static const std::map<std::string, std::vector<double>> kDefaults{{"Affine", {1, 0}},
                                                                    {"Elu", {1}},
                                                                    {"HardSigmoid", {0.2, 0.5}},
                                                                    {"LeakyRelu", {0.01}},
                                                                    {"Relu", {}},
                                                                    {"ScaledTanh", {1, 1}},
                                                                    {"Sigmoid", {}},
                                                                    {"Softplus", {}},
                                                                    {"Softsign", {}},
                                                                    {"Tanh", {}},
                                                                    {"ThresholdedRelu", {1}}};
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    if (!kDefaults.contains(name)) throw UnsupportedError(str("there is no activation ", quote(name)));
    std::vector<double> k = kDefaults.at(name);
    for (size_t i = 0; i < k.size(); ++i) {
      if (lists.at(i).empty()) continue;
      k[i] = lists.at(i).front();
      lists.at(i).pop_front();
    }
    k.resize(2);
    activations.emplace_back([=, limit = c.real("clip", 0)](const Tensor& given) {
      const Tensor x = limit > 0 ? clip(given, -limit, limit) : given;
      if (name == "Affine") return k[0] * x + k[1];
      if (name == "ScaledTanh") return k[0] * tanh(k[1] * x);
      return (*findOpFor(name))({x}, {{"alpha", k[0]}, {"beta", k[1]}, {"outputs", 1}});
    });
  }
  return activations;
}

/// One direction, which runs forward.
struct Direction {
  Tensor x;  ///< It has shape [B, in, T].
  Tensor weights;
  Tensor recurrent;
  Tensor inputBias;
  Tensor recurrentBias;
  Tensor peepholes;
  Tensor mask;  ///< It has shape [B, T], or is absent.
  Tensors state;
  std::span<const Activation> f;

  /// `step` takes the state and the input's share of the gates, and gives the next state, of which the first part is
  /// the output. Returns the outputs [T, B, n], and then the last state.
  Tensors run(const Tensor& bias, const std::function<Tensors(const Tensors&, const Tensor&)>& step) const {
    Tensors sequences{linear(x, weights, bias).moveAxis(2, 0)};
    if (mask.defined()) sequences.push_back(mask.transpose().expandDims(2));
    const auto masked = [&](const Tensors& before, const Tensors& in) -> ScanResult {
      Tensors next = step(before, in[0]);
      const Tensor output = mask.defined() ? where(in[1], next[0], 0) : next[0];
      for (size_t i = 0; mask.defined() && i < next.size(); ++i) next[i] = where(in[1], next[i], before[i]);
      return {next, {output}};
    };
    ScanResult whole = scan(masked, state, sequences);
    whole.carry.insert(whole.carry.begin(), whole.outputs[0]);
    return whole.carry;
  }
};

Tensors simple(In /*c*/, const Direction& d) {
  return d.run(d.inputBias + d.recurrentBias,
               [&](const Tensors& h, const Tensor& in) { return Tensors{d.f[0](in + linear(h[0], d.recurrent))}; });
}

/// The gates are update, reset and candidate.
Tensors gated(In c, const Direction& d) {
  const bool resetsAfter = c.flag("linear_before_reset");
  const Tensors recurrent = split(d.recurrent, 3, 1);
  const Tensors biases = split(d.recurrentBias, 3, 0);
  return d.run(d.inputBias, [&](const Tensors& state, const Tensor& gates) {
    const Tensor& h = state[0];
    const Tensors in = split(gates, 3, 1);
    const Tensors own = resetsAfter ? split(linear(h, d.recurrent, d.recurrentBias), 3, 1)
                                    : Tensors{linear(h, recurrent[0], biases[0]), linear(h, recurrent[1], biases[1])};
    const Tensor update = d.f[0](in[0] + own[0]);
    const Tensor reset = d.f[0](in[1] + own[1]);
    const Tensor candidate =
        d.f[1](in[2] + (resetsAfter ? reset * own[2] : linear(reset * h, recurrent[2], biases[2])));
    return Tensors{candidate + update * (h - candidate)};
  });
}

/// The gates are input, output, forget and candidate, which is the reverse of nd's order.
Tensors longShortTerm(In c, const Direction& d) {
  const Tensor bias = d.inputBias + d.recurrentBias;
  if (!d.peepholes.defined() && !c.attributes.has("activations") && !c.attributes.has("clip") &&
      !c.flag("input_forget")) {
    const auto reordered = [](const Tensor& gates) {
      const Tensors parts = split(gates, 4, -1);
      return concat({parts.rbegin(), parts.rend()}, -1);
    };
    const auto [y, last] =
        lstm(d.x, reordered(d.weights), reordered(d.recurrent), reordered(bias), {d.state[0], d.state[1]}, d.mask);
    return {y.moveAxis(2, 0), last.hidden, last.cell};
  }
  return d.run(bias, [&](const Tensors& state, const Tensor& in) {
    const Tensors gates = split(in + linear(state[0], d.recurrent), 4, 1);
    const auto gate = [&](size_t index, const Tensor& cell) {
      return d.f[0](d.peepholes.defined() ? gates[index] + split(d.peepholes, 3, 0)[index] * cell : gates[index]);
    };
    const Tensor input = gate(0, state[1]);
    const Tensor cell = (c.flag("input_forget") ? 1 - input : gate(2, state[1])) * state[1] + input * d.f[1](gates[3]);
    return Tensors{gate(1, cell) * d.f[2](cell), cell};
  });
}

Tensors recur(In c, const std::vector<std::string>& usual, size_t states, Tensors (*cell)(In, const Direction&)) {
  const std::string_view direction = c.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t count = direction == "bidirectional" ? 2 : 1;
  const bool batchFirst = c.flag("layout");
  const Tensor x = withRank(c[0], 3).permute(batchFirst ? Axes{0, 2, 1} : Axes{1, 2, 0});
  const Tensor mask = c.has(4) ? less(positions(x.dim(2)), c[4].expandDims(1)) : Tensor();
  std::vector<std::string> names;
  if (c.attributes.has("activations")) names = c.attributes.tensor("activations").toVector<std::string>();
  while (names.size() < count * usual.size()) names.push_back(usual[names.size() % usual.size()]);
  const std::vector<Activation> activations = activationsOf(c, names);

  std::vector<Tensors> results(1 + states);
  for (int64_t i = 0; i < count; ++i) {
    const auto inOrder = [&](const Tensor& steps, int64_t axis) {
      return steps.defined() && (i == 1 || direction == "reverse") ? reverse(steps, {axis}) : steps;
    };
    const Tensor recurrent = withRank(c[2], 3, "the recurrent weights")[i].transpose();
    const Tensors biases = c.has(3) ? split(c[3][i], 2, 0) : Tensors(2, blank({recurrent.dim(1)}, x.dtype()));
    Direction d{inOrder(x, 2),
                c[1][i].transpose(),
                recurrent,
                biases[0],
                biases[1],
                c.has(7) ? c[7][i] : Tensor(),
                inOrder(mask, 1),
                {},
                std::span(activations).subspan(i * usual.size())};
    for (size_t k = 5; k < 5 + states; ++k)
      d.state.push_back(c.has(k) ? c[k].select(batchFirst ? 1 : 0, i) : blank({x.dim(0), recurrent.dim(0)}, x.dtype()));
    Tensors own = cell(c, d);
    own[0] = inOrder(own[0], 0);
    for (size_t k = 0; k < own.size(); ++k) results[k].push_back(own[k]);
  }
  Tensors outputs{batchFirst ? stack(results[0], 2).transpose(0, 1) : stack(results[0], 1)};
  for (size_t k = 1; k <= states; ++k) outputs.push_back(stack(results[k], batchFirst ? 1 : 0));
  return outputs;
}

}  // namespace

Mappers recurrentMappers() {
  return {
      {"GRU", [](In c) { return recur(c, {"Sigmoid", "Tanh"}, 1, gated); }},
      {"LSTM", [](In c) { return recur(c, {"Sigmoid", "Tanh", "Tanh"}, 2, longShortTerm); }},
      {"RNN", [](In c) { return recur(c, {"Tanh"}, 1, simple); }},
  };
}

}  // namespace dl4cpp::interop::onnx
