#include "nn/layers/layer_cases.h"

namespace dl4cpp::test {
namespace {

const nn::InputType kRow = nn::InputType::feedForward(4);
const nn::InputType kSequence = nn::InputType::recurrent(3, 4);
const nn::InputType kImage = nn::InputType::convolutional(3, 4, 2);

const bool kHasTrainingCases = addLayerCases({
    {"{name: c, type: constant, shape: [4]}, {type: element_wise, op: product, inputs: [a, c]}", {kRow}},
    {"{type: fixed_mode, layer: {type: batch_norm}}", {kImage}},
    {"{type: fixed_mode, training: true, layer: {type: batch_norm, unbiased_variance: true}}", {kSequence}},
    {"{type: activity_penalty, l1: 0.1, l2: 0.3}", {kSequence}},
    {"{type: dropout, drop_rate: 0.3, shared_axes: [0, 2]}", {kImage}},
    {"{type: lstm, n_out: 2, input_drop_rate: 0.3}", {kSequence}},
    {"{type: lstm, n_out: 2, input_drop_rate: 0.3, recurrent_drop_rate: 0.3, drops_each_gate: true}", {kSequence}},
    {"{type: gru, n_out: 2, input_drop_rate: 0.3, recurrent_drop_rate: 0.3, drops_each_gate: true}", {kSequence}},
    {"{type: gru, n_out: 2, reset_after: false, recurrent_drop_rate: 0.3, drops_each_gate: true}", {kSequence}},
    {"{type: random_flip, mode: either}", {kImage}},
    {"{type: random_affine, rotation: [0.1, 0.1], height_zoom: [1.2, 1.2], fill: constant}", {kImage}},
    {"{type: color_jitter, contrast: [1.5, 1.5], brightness: [0.2, 0.2], value_range: [-1, 1]}", {kImage}},
});

}  // namespace
}  // namespace dl4cpp::test
