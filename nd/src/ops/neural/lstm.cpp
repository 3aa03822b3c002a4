#include "dl4cpp/nd/ops/neural.h"
#include "dl4cpp/nd/ops/shape.h"
#include "ops/neural/channels.h"

namespace dl4cpp::nd {
namespace {

/// Gives `next` for the examples in which `step` is real, and `otherwise` for those in which it is padding.
Tensor unlessMasked(const Tensor& mask, int64_t step, const Tensor& next, const Operand& otherwise) {
  return mask.defined() ? where(mask.slice(1, step, step + 1), next, otherwise) : next;
}

/// The order of the gates along their axis.
enum Gate : uint8_t { Candidate, Forget, Output, Input };

Tensors unrollBackward(const Tensors& in, const Attributes& /*attributes*/) {
  const auto tanhSlope = [](const Tensor& y) { return 1 - square(y); };
  const auto sigmoidSlope = [](const Tensor& y) { return y * (1 - y); };
  Tensor dNextHidden = in[1];
  Tensor dNextCell = in[2];
  Tensors steps(in[0].dim(2));
  for (int64_t step = std::ssize(steps) - 1; step >= 0; --step) {
    const Tensors gates = split(in[3].select(2, step), 4, 1);
    const Tensor cell = in[4].select(2, step);
    const Tensor squashed = tanh(gates[Forget] * cell + gates[Input] * gates[Candidate]);
    const Tensor dHidden = in[0].select(2, step) + dNextHidden;
    const Tensor dCell = dHidden * gates[Output] * tanhSlope(squashed) + dNextCell;
    const Tensor dGates = concat(
        {dCell * gates[Input] * tanhSlope(gates[Candidate]), dCell * cell * sigmoidSlope(gates[Forget]),
         dHidden * squashed * sigmoidSlope(gates[Output]), dCell * gates[Candidate] * sigmoidSlope(gates[Input])},
        1);
    steps[step] = unlessMasked(in[6], step, dGates, 0);
    dNextHidden = unlessMasked(in[6], step, linear(dGates, in[5].transpose()), dNextHidden);
    dNextCell = unlessMasked(in[6], step, dCell * gates[Forget], dNextCell);
  }
  return {stack(steps, 2), dNextHidden, dNextCell};
}

/// Takes the gradients of the three results (zeros where unused), the saved gates and cells, the recurrent weights and
/// the mask. Gives the gradients of the gates' inputs and of the initial hidden and cell states.
const Op kLstmStepsGradient({
    .name = "lstm_steps_gradient",
    .inputs = 7,
    .optionalInputs = 1,
    .outputs = 3,
    .expand = unrollBackward,
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      return {specOf(in[3]), specOf(in[1]), specOf(in[2])};
    },
});

Tensors unroll(const Tensors& in, const Attributes& /*attributes*/) {
  Tensor hidden = in[2];
  Tensor cell = in[3];
  Tensors outputs;
  Tensors savedGates;
  Tensors savedHidden;
  Tensors savedCells;
  for (int64_t step = 0; step < in[0].dim(2); ++step) {
    Tensors gates = split(in[0].select(2, step) + linear(hidden, in[1]), 4, 1);
    gates[Candidate] = tanh(gates[Candidate]);
    for (const Gate gate : {Forget, Output, Input}) gates[gate] = sigmoid(gates[gate]);
    savedGates.push_back(concat(gates, 1));
    savedHidden.push_back(hidden);
    savedCells.push_back(cell);

    const Tensor nextCell = gates[Forget] * cell + gates[Input] * gates[Candidate];
    const Tensor nextHidden = gates[Output] * tanh(nextCell);
    outputs.push_back(unlessMasked(in[4], step, nextHidden, 0));
    hidden = unlessMasked(in[4], step, nextHidden, hidden);
    cell = unlessMasked(in[4], step, nextCell, cell);
  }
  return {stack(outputs, 2), hidden, cell, stack(savedGates, 2), stack(savedHidden, 2), stack(savedCells, 2)};
}

/// This is the part of an LSTM that has to go step by step. It takes the gates' inputs [B, 4n, T], the recurrent
/// weights, the initial states and the mask. After its three results it saves, for each step, the gates and the states
/// that went in.
const Op kLstmSteps({
    .name = "lstm_steps",
    .inputs = 5,
    .optionalInputs = 1,
    .outputs = 6,
    .savedOutputs = 3,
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
