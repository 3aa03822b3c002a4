#include "nn/layers/layer_cases.h"

namespace dl4cpp::test {
namespace {

using nn::InputType;

const InputType kIndex = InputType::feedForward(1);
const InputType kPair = InputType::feedForward(2);
const InputType kRow = InputType::feedForward(3);
const InputType kTokens = InputType::recurrent(1, 5);
const InputType kShort = InputType::recurrent(3, 3);
const InputType kSequence = InputType::recurrent(3, 5);
const InputType kWide = InputType::recurrent(4, 5);
const InputType kImage = InputType::convolutional(2, 4, 3);
const InputType kVideo = InputType::convolutional3D(3, 2, 3, 2);

const bool kHasSequenceCases = addLayerCases({
    {"{type: simple_rnn, n_out: 2}", {kSequence}},
    {"{type: simple_rnn, n_out: 2, activation: softsign, has_bias: false, masked_step: reset}", {kSequence, kPair}},
    {"{type: lstm, n_out: 4}", {kSequence}},
    {"{type: lstm, n_out: 19, has_bias: false}", {kShort}},
    {"{type: lstm, n_out: 2}", {kSequence, kPair, kPair}},
    {"{type: lstm, n_out: 2, masked_step: reset, weight_init_recurrent: orthogonal}", {kSequence}},
    {"{type: lstm, n_out: 2, activation: softsign, gate_activation: hard_sigmoid, outputs_cell: true}", {kShort}},
    {"{type: lstm, n_out: 3, recurrent_drop_rate: 0.4, drop_rate: 0.3}", {kShort}},
    {"{type: lstm, n_out: 2}", {kImage}},
    {"{type: graves_lstm, n_out: 2, forget_gate_bias_init: 0.5}", {kSequence}},
    {"{type: gru, n_out: 2}", {kSequence}},
    {"{type: gru, n_out: 2, reset_after: false, gate_activation: hard_sigmoid}", {kShort, kPair}},

    {"{type: bidirectional, layer: {type: lstm, n_out: 2}}", {kSequence}},
    {"{type: bidirectional, mode: add, layer: {type: gru, n_out: 2}}", {kShort, kPair, kPair}},
    {"{type: bidirectional, mode: mul, layer: {type: simple_rnn, n_out: 2}}", {kSequence}},
    {"{type: bidirectional, mode: average, layer: {type: last_time_step, layer: {type: lstm, n_out: 2}}}", {kSequence}},
    {"{type: last_time_step}", {kSequence}},
    {"{type: time_distributed, layer: {type: dense, n_out: 2, activation: tanh}}", {kSequence}},
    {"{type: time_distributed, layer: {type: last_time_step, layer: {type: lstm, n_out: 2}}}", {kImage}},
    {"{type: time_distributed, layer: {type: conv2d, n_out: 2, kernel: 2}}, {type: time_distributed, layer: flatten}",
     {kVideo}},
    {"{type: repeat_vector, repeats: 4}", {kRow}},
    {"{type: duplicate_to_time_series}", {kPair, kSequence}},
    {"{type: reverse_time_series}", {kSequence}},
    {"{type: reverse_time_series, moves_padding: true}", {kSequence}},
    {"{type: mask_zero, mask_value: 1, layer: {type: lstm, n_out: 2}}", {kTokens}, 3},
    {"{type: mask_zero}", {kSequence}},
    {"{type: mask}, {type: replace_mask}", {kSequence}},
    {"{type: replace_mask}", {kSequence, kWide}},

    {"{type: embedding, n_in: 4, n_out: 3}", {kIndex}, 4},
    {"{type: embedding_sequence, n_in: 4, n_out: 3, has_bias: true, activation: tanh}", {kTokens}, 4},
    {"{type: embedding_sequence, n_in: 3, n_out: 2, mask_zero: true}, {type: lstm, n_out: 2}", {kRow}, 3},
    {"{type: embedding_bag, n_in: 4, n_out: 3, has_bias: true, activation: tanh}", {kTokens}, 4},
    {"{type: embedding_bag, n_in: 4, n_out: 3, sparse: false}", {nn::InputType::recurrent(2, 5)}, 4},
    {"{type: periodic_embedding, size: 2, frequencies: 3}", {kRow}},
    {"{type: ensemble_output, n_out: 3, members: 2, hidden: [4, 3], hidden_activation: tanh}", {kRow}},
    {"{type: forecast_output, n_out: 6, season: 2, loss: mse}",
     {nn::InputType::recurrent(2, 5), nn::InputType::recurrent(3, 5), nn::InputType::recurrent(1, 8), kRow},
     0,
     false},
    {"{type: positional_embedding, max_length: 7}", {kSequence}},
    {"{type: positional_embedding, encoding: sinusoidal}", {kSequence}},
    {"{type: class_token}", {kSequence}},
    {"{type: class_token}", {kImage}},
    {"{type: self_attention, n_heads: 2}", {kWide}},
    {"{type: self_attention, n_heads: 2, lora: 2}, {type: dense, n_out: 3, lora: {rank: 1, alpha: 3}}", {kWide}},
    {"{type: self_attention, n_out: 2, n_heads: 3, head_size: 5, causal: true, has_bias: true}", {kSequence}},
    {"{type: self_attention, n_heads: 2, project_input: false}", {kWide}},
    {"{type: self_attention, n_heads: 4, head_size: 2, n_key_value_heads: 2, rotary_base: 50, causal: true}", {kWide}},
    {"{type: learned_self_attention, n_heads: 2, n_queries: 3}", {kWide}},
    {"{type: learned_self_attention, project_input: false}", {kSequence}},
    {"{type: recurrent_attention, n_out: 4, n_heads: 2}", {kShort}},
    {"{type: multi_head_attention, n_out: 4, n_heads: 2}", {kShort, kWide, kSequence}},
    {"{type: simple_rnn, n_out: 3, has_layer_norm: true}", {kSequence}},

    {"{type: dropout, drop_rate: 0.3}", {kSequence}},
    {"{type: dropout, keep_probability: 0.7, dropout_type: spatial}", {kImage}},
    {"{type: dropout, drop_rate: 0.3, dropout_type: gaussian}", {kRow}},
    {"{type: dropout, drop_rate: 0.3, dropout_type: alpha}", {kRow}},
    {"{type: gaussian_noise, stddev: 0.2}", {kSequence}},
    {"{type: autoencoder, n_out: 2, activation: sigmoid}", {kImage}},
    {"{type: variational_autoencoder, n_out: 2, encoder_layer_sizes: [4, 3], decoder_layer_sizes: 3, activation: tanh,"
     " pzx_activation: softsign}",
     {kRow}},

    {"{type: merge}", {kRow, kPair, kRow}},
    {"{type: merge}", {kSequence, kWide}},
    {"{type: merge, axis: 2}", {kSequence, kShort}},
    {"{type: merge, axis: 3}", {kImage, kImage}},
    {"{type: add}", {kSequence, kSequence, kRow}},
    {"{type: element_wise, op: subtract}", {kRow, kIndex}},
    {"{type: element_wise, op: product}", {kImage, InputType::convolutional(1, 1, 3)}},
    {"{type: element_wise, op: product}", {kRow, kImage}},
    {"{type: element_wise, op: average}", {kRow, kRow, kRow}},
    {"{type: element_wise, op: max}", {kSequence, kTokens}},
    {"{type: element_wise, op: min}", {kImage, kImage}},
    {"{type: subset, from: 1, to: 2}", {kWide}},
    {"{type: stack}, {type: dense, n_out: 2}, {type: unstack, from: 1, stack_size: 2}", {kRow, kRow}},
    {"{type: stack}, {type: lstm, n_out: 2}, {type: unstack, from: 1, stack_size: 2}", {kSequence, kShort}},
    {"{type: reshape, shape: [2, -1]}", {kImage}},
    {"{type: reshape, shape: [2, 2, 5]}", {kWide}},
    {"{type: flatten}", {kSequence}},
    {"{type: permute, axes: [2, 1]}", {kSequence}},
    {"{type: permute, axes: [2, 3, 1]}", {kImage}},
    {"{type: scale, factor: -1.5}, {type: shift, offset: 0.5}", {kSequence}},
    {"{type: element_wise_multiplication, activation: tanh}", {kSequence}},
    {"{type: l2}", {kRow, kRow}},
    {"{type: l2}", {kSequence, kSequence}},
    {"{type: l2_normalize}", {kSequence}},
    {"{type: l2_normalize, axes: 1}", {kImage}},
});

}  // namespace
}  // namespace dl4cpp::test
