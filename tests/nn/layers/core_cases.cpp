#include "nn/layers/layer_cases.h"

namespace dl4cpp::test {
namespace {

const nn::InputType kRow = nn::InputType::feedForward(4);
const nn::InputType kSequence = nn::InputType::recurrent(3, 5);
const nn::InputType kImage = nn::InputType::convolutional(3, 4, 2);
const nn::InputType kVolume = nn::InputType::convolutional3D(2, 3, 2, 2);

const bool kHasCoreCases = addLayerCases({
    {"{type: dense, n_out: 3, activation: tanh}", {kRow}},
    {"{type: dense, n_out: 3, activation: gelu, has_bias: false}", {kSequence}},
    {"{type: dense, n_out: 3, has_layer_norm: true}", {kImage}},
    {"{type: activation, activation: softmax}", {kSequence}},
    {"{type: frozen, layer: {type: dense, n_out: 3, activation: tanh}}", {kRow}},
    {"{name: first, type: dense, n_out: 4, activation: tanh}, {type: shared, original: first}", {kRow}},

    {"{type: output, n_out: 3}", {kImage}},
    {"{type: rnn_output, n_out: 2}", {kSequence}},
    {"{type: center_loss_output, n_out: 3, lambda: 0.3}", {kRow}},
    {"{type: loss, loss: xent}", {kRow}},
    {"{type: rnn_loss, loss: mse, activation: tanh}", {kSequence}},
    {"{type: cnn_loss}", {kImage}},
    {"{type: cnn3d_loss}", {kVolume}},

    {"{type: batch_norm}", {kRow}},
    {"{type: batch_norm, activation: tanh, use_log_std: true, decay: 0.7}", {kSequence}},
    {"{type: batch_norm, activation: relu, epsilon: 0.01}", {nn::InputType::convolutional(3, 4, 19)}},
    {"{type: batch_norm, has_gamma: false, gamma_init: 2}", {kImage}},
    {"{type: batch_norm, has_beta: false}", {kVolume}},
    {"{type: frozen, layer: batch_norm}", {kImage}},
    {"{type: layer_norm}", {kRow}},
    {"{type: layer_norm, activation: tanh}", {kSequence}},
    {"{type: layer_norm, axes: 2, has_beta: false}", {kSequence}},
    {"{type: layer_norm, axes: [1, 2]}", {kSequence}},
    {"{type: layer_norm, has_gamma: false, epsilon: 0.1}", {kImage}},
    {"{type: layer_norm, axes: [3, 1]}", {kImage}},
    {"{type: group_norm, groups: 2, activation: tanh}", {nn::InputType::recurrent(4, 5)}},
    {"{type: group_norm, groups: 2, has_beta: false}", {kImage}},
    {"{type: rms_norm, activation: tanh}", {kSequence}},
    {"{type: rms_norm, axes: [1, 2], has_gamma: false}", {kSequence}},
    {"{type: rms_norm, axes: [3, 1], epsilon: 0.1}", {kImage}},
    {"{type: local_response_norm, n: 3, k: 1.5, alpha: 0.4, beta: 0.6}", {nn::InputType::convolutional(2, 3, 6)}},
    {"{type: local_response_norm, n: 9, alpha: 0.4}", {kSequence}},
    {"{type: prelu}", {kRow}},
    {"{type: prelu, shared_axes: 2}", {kSequence}},
    {"{type: prelu, shared_axes: [1, 3]}", {kImage}},
});

}  // namespace
}  // namespace dl4cpp::test
