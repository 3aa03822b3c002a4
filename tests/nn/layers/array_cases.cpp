#include "nn/layers/layer_cases.h"

namespace dl4cpp::test {
namespace {

const nn::InputType kRow = nn::InputType::feedForward(4);
const nn::InputType kSequence = nn::InputType::recurrent(4, 5);
const nn::InputType kShorter = nn::InputType::recurrent(4, 3);
const nn::InputType kImage = nn::InputType::convolutional(3, 4, 2);
const nn::InputType kVolume = nn::InputType::convolutional3D(3, 4, 3, 2);

/// A layer `shown` that is 1 where the input `b` is positive, and 0 elsewhere.
const std::string kShown =
    "{type: activation, activation: relu, inputs: [b]}, {name: shown, type: pointwise, op: not_equal}, ";

const bool kHasArrayCases = addLayerCases({
    {"{type: slice, start: 1, stop: -1}", {kRow}},
    {"{type: slice, axis: 2, step: -2}", {kSequence}},
    {"{type: slice, axis: 3, index: -1}", {kImage}},
    {"{type: reduce, op: mean, axes: [1, 3]}", {kImage}},
    {"{type: reduce, op: max, axes: [2], keep_dimensions: true}", {kImage}},
    {"{type: pointwise, op: abs}, {type: rescale, offset: 1}, {type: pointwise, op: power, constant: 1.5}, "
     "{type: pointwise, op: log}",
     {kImage}},
    {kShown + "{type: where, inputs: [shown, a, b]}", {kRow, kRow}},
    {"{type: rescale, scale: [2, -1], offset: 0.5}", {kImage}},
    {"{type: standardize, axes: [1, 3]}", {kImage}},
    {"{type: standardize, inverse: true}", {kSequence}},
    {"{type: dot}", {kRow, kRow}},
    {"{type: dot, axes: [3, 1]}", {kImage, kRow}},
    {"{type: fold_steps}, {name: step, type: dense, n_out: 2}, {type: unfold_steps, inputs: [step, a]}", {kSequence}},
    {"{type: fold_steps}, {name: step, type: conv2d, n_out: 2, kernel: 2}, {type: unfold_steps, inputs: [step, a]}",
     {kVolume}},

    {kShown + "{type: masked, layer: {type: gru, n_out: 2}, holds_output: true, inputs: [a, shown]}",
     {kSequence, nn::InputType::feedForward(5)}},

    {"{type: cross_attention, n_heads: 2, inputs: [a, b, b]}", {kShorter, kSequence}},
    {"{type: cross_attention, score: additive, has_gain: true, causal: true, inputs: [a, a, a]}", {kSequence}},
    {"{type: cross_attention, n_heads: 2, outputs_weights: true, inputs: [a, b, b]}", {kShorter, kSequence}},
    {kShown + "{type: cross_attention, score: dot, has_gain: true, attention_drop_rate: 0.2, inputs: [a, a, a, shown]}",
     {kSequence, nn::InputType::feedForward(5)}},

    {"{type: conv_lstm1d, n_out: 2, kernel: 2, outputs_cell: true}", {kImage}},
    {"{type: conv_lstm2d, n_out: 2, kernel: [2, 3], stride: 2, mode: same}", {kVolume}},

    {"{type: rnn_output, n_out: 3, loss: {type: mean, loss: mcxent, weight: 2, from_logits: true, label_smoothing: "
     "0.1}}",
     {kSequence}},
});

}  // namespace
}  // namespace dl4cpp::test
