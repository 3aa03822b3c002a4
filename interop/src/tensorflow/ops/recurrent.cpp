// These are the fused recurrent cells of TensorFlow 1. They give every gate as an output.
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

constexpr std::string_view kLstmOutputs = "i cs f o ci co h";
constexpr size_t kCell = 1;
constexpr size_t kHidden = 6;

struct Lstm {
  /// Takes one step, as `kLstmOutputs` lists it.
  Tensors operator()(const Tensor& x, const Tensor& previousCell, const Tensor& previousHidden) const {
    const Tensors gates = split(linear(concat({x, previousHidden}, 1), parameters[0], parameters[4]), 4, 1);
    const auto gate = [&](const Tensor& input, const Tensor& cell, const Tensor& peephole) {
      return sigmoid(hasPeepholes ? input + cell * peephole : input);
    };
    const Tensor input = gate(gates[0], previousCell, parameters[1]);
    const Tensor forget = gate(gates[isForgetSecond ? 1 : 2] + forgetBias, previousCell, parameters[2]);
    const Tensor candidate = tanh(gates[isForgetSecond ? 2 : 1]);
    Tensor cell = candidate * input + previousCell * forget;
    if (cellClip > 0) cell = clip(cell, -cellClip, cellClip);
    const Tensor output = gate(gates[3], cell, parameters[3]);
    const Tensor squashed = tanh(cell);
    return {input, cell, forget, output, candidate, squashed, squashed * output};
  }

  Tensors parameters;  ///< These are the weights, the peepholes of the input, forget and output gates, and the bias.
  bool hasPeepholes;
  double forgetBias;
  double cellClip;
  bool isForgetSecond = false;
};

Lstm lstmOf(In c, size_t firstParameter) {
  return {c.from(firstParameter), c.flag("use_peephole"), c.real("forget_bias", 1), c.real("cell_clip", 3)};
}

/// Steps past the length that input 0 gives are zeros.
Tensors overTime(In c, const Lstm& step) {
  const Tensor x = withRank(c[1], 3);
  const int64_t length = c.integerAt(0);
  require(length >= 0 && length <= x.dim(0), "cannot take ", length, " of ", x.dim(0), " steps");
  Tensors last(kHidden + 1);
  last[kCell] = c[2];
  last[kHidden] = c[3];
  std::vector<Tensors> histories(last.size());
  for (int64_t t = 0; t < unrolled(length, "steps"); ++t) {
    last = step(x[t], last[kCell], last[kHidden]);
    for (size_t i = 0; i < last.size(); ++i) histories[i].push_back(last[i].expandDims(0));
  }
  Tensors outputs;
  for (Tensors& history : histories) {
    history.push_back(blank(joined({x.dim(0) - length}, c[2].shape()), x.dtype()));
    outputs.push_back(concat(history, 0));
  }
  return outputs;
}

Tensors gruCell(In c) {
  const Tensors gates = split(sigmoid(linear(concat({c[0], c[1]}, 1), c[2], c[4])), 2, 1);
  const Tensor candidate = tanh(linear(concat({c[0], c[1] * gates[0]}, 1), c[3], c[5]));
  return {gates[0], gates[1], candidate, gates[1] * (c[1] - candidate) + candidate};
}

}  // namespace

Mappers recurrentMappers() {
  return {
      {"BlockLSTM", 9, [](In c) { return overTime(c, lstmOf(c, 4)); }, kLstmOutputs},
      {"BlockLSTMV2", 9,
       [](In c) { return overTime(c, {c.from(4), c.flag("use_peephole"), 0, c.real("cell_clip", 0), true}); },
       kLstmOutputs},
      {"GRUBlockCell", 6, kUse<gruCell>, "r u c h"},
      {"LSTMBlockCell", 8, [](In c) { return lstmOf(c, 3)(c[0], c[1], c[2]); }, kLstmOutputs},
  };
}

}  // namespace dl4cpp::interop::tensorflow
