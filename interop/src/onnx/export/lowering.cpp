#include <cmath>

#include "dl4cpp/nd/internal/scan.h"
#include "dl4cpp/nd/ops.h"
#include "onnx/export/emitter.h"

// An op's own expansion may unroll a sequence or build a constant from its length. These hold for any length.
namespace dl4cpp::interop::onnx {
namespace {

using namespace nd;

/// As state, the numbers stay symbolic, and so does what is computed from them.
Tensor stepsOf(Tracer& tracer, int64_t count) {
  return tracer.state(arange(0, static_cast<double>(count), 1, DataType::Int64));
}

Tensors attend(Tracer& tracer, const Tensors& in, const Attributes& attributes) {
  const int64_t heads = attributes.integer("heads");
  const auto byHead = [&](const Tensor& x) { return x.reshape({x.dim(0), heads, x.dim(1) / heads, x.dim(2)}); };
  const Tensor queries = byHead(in[0]);
  Tensor scores = matmul(queries.transpose(), byHead(in[1])) / std::sqrt(static_cast<double>(queries.dim(2)));
  Tensor visible;
  if (in[3].defined() && isFloating(in[3].dtype())) {
    scores = scores + in[3];
    visible = notEqual(in[3], -HUGE_VAL);
  } else if (in[3].defined()) {
    visible = in[3].expandDims(1).expandDims(1);
  }
  if (attributes.flag("causal")) {
    const Tensor isPast = lessEqual(stepsOf(tracer, in[1].dim(2)), stepsOf(tracer, in[0].dim(2)).expandDims(1));
    visible = visible.defined() ? logicalAnd(visible, isPast) : isPast;
  }
  Tensor weights = softmax(visible.defined() ? where(visible, scores, -1e30) : scores);
  if (in[3].defined()) weights = where(visible, weights, 0);
  return {matmul(weights, byHead(in[2]).transpose()).transpose().reshape({in[0].dim(0), in[2].dim(1), in[0].dim(2)})};
}

Tensors sinusoids(Tracer& tracer, const Tensors& in, const Attributes& attributes) {
  const Tensor index = arange(0, static_cast<double>(in[0].dim(1)), 1, DataType::Float64);
  const Tensor isOdd = mod(index, 2);
  const Tensor times =
      (stepsOf(tracer, in[0].dim(2)) + attributes.integer("first")).castTo(in[0].dtype()).expandDims(1);
  const Tensor angles = times * pow(10000.0, (isOdd - index) / in[0].dim(1)).castTo(in[0].dtype());
  return {where(isOdd, cos(angles), sin(angles))};
}

/// ONNX's own LSTM takes lengths, but no mask. The gates are candidate, forget, output and input.
Tensors maskedLstm(const Tensors& in) {
  const auto step = [&](const Tensors& state, const Tensors& now) -> ScanResult {
    const Tensors gates = split(now[0] + matmul(state[0], in[1]), 4, 1);
    const Tensor cell = sigmoid(gates[1]) * state[1] + sigmoid(gates[3]) * tanh(gates[0]);
    const Tensor hidden = sigmoid(gates[2]) * tanh(cell);
    return {{where(now[1], hidden, state[0]), where(now[1], cell, state[1])}, {where(now[1], hidden, 0)}};
  };
  const ScanResult whole = scan(step, {in[2], in[3]}, {in[0].moveAxis(2, 0), in[4].transpose().expandDims(2)});
  return {whole.outputs[0].moveAxis(0, 2), whole.carry[0], whole.carry[1]};
}

}  // namespace

std::optional<Tensors> lower(Tracer& tracer, const Op& op, const Tensors& inputs, const Attributes& attributes) {
  if (op.name == "attend") return attend(tracer, inputs, attributes);
  if (op.name == "sinusoids") return sinusoids(tracer, inputs, attributes);
  if (op.name == "lstm_steps" && inputs[4].defined()) return maskedLstm(inputs);
  if (op.name == "bag_rows") return Tensors{matmul(inputs[2].expandDims(1), gather(inputs[0], inputs[1])).squeeze({1})};
  if (op.isFused() && findEmitter(op) == nullptr) return op.expand(inputs, attributes);
  return std::nullopt;
}

}  // namespace dl4cpp::interop::onnx
