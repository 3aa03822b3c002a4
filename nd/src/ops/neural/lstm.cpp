#include "dl4cpp/nd/ops/neural.h"
#include "dl4cpp/nd/ops/shape.h"
#include "ops/neural/channels.h"

namespace dl4cpp::nd {
namespace {

/// Takes the gradients of the three results (zeros where unused), the saved gates and cells, the recurrent weights and
/// the mask. Gives the gradients of the gates' inputs and of the initial hidden and cell states.
const Op kLstmStepsGradient({
    .name = "lstm_steps_gradient",
    .inputs = 7,
    .optionalInputs = 1,
    .outputs = 3,
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      return {specOf(in[3]), specOf(in[1]), specOf(in[2])};
    },
});

/// Returns a view of one number, so that a plan holds no array of this size.
Tensor zerosOf(const Spec& spec) { return zeros({}, spec.dtype).broadcastTo(spec.shape); }

Tensors unroll(const Tensors& in, const Attributes& /*attributes*/) {
  Tensor hidden = in[2];
  Tensor cell = in[3];
  Tensors outputs;
  for (int64_t step = 0; step < in[0].dim(2); ++step) {
    const Tensors gates = split(in[0].select(2, step) + linear(hidden, in[1]), 4, 1);
    const Tensor nextCell = sigmoid(gates[1]) * cell + sigmoid(gates[3]) * tanh(gates[0]);
    const Tensor nextHidden = sigmoid(gates[2]) * tanh(nextCell);
    const auto unlessMasked = [&](const Tensor& next, const Operand& otherwise) {
      return in[4].defined() ? where(in[4].slice(1, step, step + 1), next, otherwise) : next;
    };
    outputs.push_back(unlessMasked(nextHidden, 0));
    hidden = unlessMasked(nextHidden, hidden);
    cell = unlessMasked(nextCell, cell);
  }
  return {stack(outputs, 2), hidden, cell};
}

/// This is the part of an LSTM that has to go step by step. It takes the gates' inputs [B, 4n, T], the recurrent
/// weights, the initial states and the mask. After its three results it saves, for each step, the gates and the states
/// that went in.
const Op kLstmSteps({
    .name = "lstm_steps",
    .inputs = 5,
    .optionalInputs = 1,
    .outputs = 6,
    .expand = unroll,
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      const Spec sequence{in[0].dtype(), {in[0].dim(0), in[1].dim(0), in[0].dim(2)}};
      return {sequence, specOf(in[2]), specOf(in[3]), specOf(in[0]), sequence, sequence};
    },
    .gradient = [](const Backward& b) -> Tensors {
      Tensors inputs;
      for (size_t i = 0; i < 3; ++i) {
        inputs.push_back(b.gradients[i].defined() ? b.gradients[i] : zerosOf(specOf(b.outputs[i])));
      }
      inputs.insert(inputs.end(), {b.outputs[3], b.outputs[5], b.input(1), b.input(4)});
      const Tensors gradients = nd::apply(kLstmStepsGradient, inputs);
      return {gradients[0], findOp("linear_weight_gradient")({b.outputs[4], gradients[0]}), gradients[1], gradients[2]};
    },
});

Tensors expandLstm(const Tensors& in, const Attributes& /*attributes*/) {
  Tensor x = in[0];
  const Tensor& mask = in[6];
  require(x.rank() == 3 && x.dim(2) > 0, "the input must be [batch, size, steps] with at least one step, not ",
          x.shape());
  const int64_t size = in[2].dim(0);
  const Shape state{x.dim(0), size};
  requireShape("the weights", in[1], {x.dim(1), 4 * size});
  requireShape("the recurrent weights", in[2], {size, 4 * size});
  requireShape("the initial hidden state", in[4], state);
  requireShape("the initial cell state", in[5], state);
  requireShape("the mask", mask, {x.dim(0), x.dim(2)});

  const Tensor steps = mask.defined() ? mask.castTo(DataType::Bool) : mask;
  if (mask.defined()) x = where(steps.expandDims(1), x, 0);  // Padding may hold anything, NaN included.
  const auto orZeros = [&](const Tensor& given) { return given.defined() ? given : zerosOf({x.dtype(), state}); };
  Tensors results = nd::apply(kLstmSteps, {linear(x, in[1], in[3]), in[2], orZeros(in[4]), orZeros(in[5]), steps});
  results.resize(3);
  return results;
}

const Op kLstm({
    .name = "lstm",
    .inputs = 7,
    .optionalInputs = 4,
    .outputs = 3,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = expandLstm,
});

}  // namespace

LstmResult lstm(const Tensor& x, const Tensor& weights, const Tensor& recurrent, const Tensor& bias,
                const LstmState& initial, const Tensor& mask) {
  // As bool, the mask has no say in the dtype of the rest.
  const Tensor steps = mask.defined() ? mask.castTo(DataType::Bool) : mask;
  const Tensors out = nd::apply(kLstm, {x, weights, recurrent, bias, initial.hidden, initial.cell, steps});
  return {out[0], {out[1], out[2]}};
}

}  // namespace dl4cpp::nd
