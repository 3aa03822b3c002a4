#include "nn/layers/layer_cases.h"

namespace dl4cpp::test {
namespace {

const nn::InputType kRow = nn::InputType::feedForward(3);
const nn::InputType kSequence = nn::InputType::recurrent(4, 5);
const nn::InputType kImage = nn::InputType::convolutional(5, 4, 2);

const bool kHasBlockCases = addLayerCases({
    {"{type: subnetwork, input_names: [x, y], layers: [{name: left, type: dense, n_out: 2, inputs: x},"
     " {name: right, type: shared, original: left, inputs: y}, {type: merge, inputs: [left, right]}]}",
     {kRow, kRow}},
    {"{type: subnetwork, layers: [{type: lstm, n_out: 2}, last_time_step]}", {kSequence}},
    {"{type: repeat, times: 2, layer: {type: dense, n_out: 4, activation: tanh}}", {kRow}},
    {"{name: in, type: dense, n_out: 2}, {type: dense, n_out: 3, tie: {W: {layer: in, transposed: true}}}", {kRow}},
    {"{type: residual, activation: tanh}", {kImage}},
    {"{type: residual, n_out: 8, stride: 2, bottleneck: true, activation: tanh, drop_path_rate: 0.2}", {kImage}},
    {"{type: inverted_residual, expansion: 2, activation: swish}", {kImage}},
    {"{type: transformer, n_heads: 2, hidden_size: 3}", {kSequence}},
    {"{type: transformer, n_heads: 2, causal: true, rotary_base: 9, norm: rms_norm, norm_first: false}", {kSequence}},
    {"{type: stochastic_depth, drop_rate: 0.3}", {kImage}},
    {"{type: primary_capsules, channels: 2, capsule_dimensions: 3, kernel: 3},"
     " {type: capsules, capsules: 2, capsule_dimensions: 2, has_bias: true}, {type: capsule_strength}",
     {kImage}},
});

}  // namespace
}  // namespace dl4cpp::test
