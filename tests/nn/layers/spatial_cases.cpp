#include "nn/layers/layer_cases.h"

namespace dl4cpp::test {
namespace {

const nn::InputType kSequence = nn::InputType::recurrent(4, 7);
const nn::InputType kImage = nn::InputType::convolutional(5, 4, 2);
const nn::InputType kVolume = nn::InputType::convolutional3D(3, 4, 2, 2);
/// More channels than a SIMD vector holds.
const nn::InputType kDeepImage = nn::InputType::convolutional(4, 3, 18);

const bool kHasSpatialCases = addLayerCases({
    {"{type: conv1d, n_out: 3, kernel: 3, stride: 2, padding: [2, 1], activation: tanh}", {kSequence}},
    {"{type: conv1d, n_out: 6, kernel: 2, groups: 2, mode: same}", {kSequence}},
    {"{type: conv1d, n_out: 3, kernel: 3, dilation: 2, mode: causal}", {kSequence}},
    {"{type: conv1d, n_out: 3, kernel: 3, stride: 2, mode: strict, partial_windows: true}", {kSequence}},
    {"{type: conv2d, n_out: 3, kernel: [3, 2], stride: [2, 1], padding: [1, 0, 0, 2], activation: relu}", {kImage}},
    {"{type: conv2d, n_out: 2, kernel: 2, dilation: [3, 2], mode: strict, has_bias: false}", {kImage}},
    {"{type: conv2d, n_out: 2, kernel: 1, stride: 3, mode: same}", {kImage}},
    {"{type: conv2d, n_out: 2, kernel: 1, padding: 2}", {kImage}},
    {"{type: conv2d, n_out: 21, kernel: 3, groups: 3, stride: 2, mode: same}", {kDeepImage}},
    {"{type: conv2d, n_out: 17, kernel: [2, 3], mode: same, activation: relu}", {kDeepImage}},
    {"{type: conv3d, n_out: 2, kernel: [2, 3, 1], stride: [1, 1, 2]}", {kVolume}},
    {"{type: conv3d, n_out: 4, kernel: 2, dilation: [1, 2, 1], groups: 2, mode: same}", {kVolume}},

    {"{type: deconv1d, n_out: 2, kernel: 3, stride: 2, padding: 1, output_padding: 1}", {kSequence}},
    {"{type: deconv1d, n_out: 2, kernel: 2, stride: 3, mode: same, groups: 2}", {kSequence}},
    {"{type: deconv1d, n_out: 2, kernel: 3, mode: causal, partial_windows: true}", {kSequence}},
    {"{type: deconv2d, n_out: 3, kernel: [3, 2], stride: [2, 1], padding: [1, 0], activation: tanh}", {kImage}},
    {"{type: deconv2d, n_out: 2, kernel: 2, stride: 2, dilation: [1, 2], mode: same}", {kImage}},
    {"{type: deconv2d, n_out: 17, kernel: 2, stride: 2, output_padding: [3, 0]}", {kDeepImage}},
    {"{type: deconv3d, n_out: 3, kernel: [2, 1, 2], stride: [1, 2, 1]}", {kVolume}},

    {"{type: depthwise_conv1d, kernel: 2, depth_multiplier: 2, mode: causal}", {kSequence}},
    {"{type: depthwise_conv2d, kernel: [3, 2], stride: 2, depth_multiplier: 3}", {kImage}},
    {"{type: depthwise_conv2d, kernel: 3, mode: same, activation: relu}", {kDeepImage}},
    {"{type: separable_conv1d, n_out: 3, kernel: 3, dilation: 2, mode: same}", {kSequence}},
    {"{type: separable_conv2d, n_out: 3, kernel: [3, 2], stride: [2, 1], depth_multiplier: 2}", {kImage}},

    {"{type: locally_connected1d, n_out: 3, kernel: 2, stride: 2, padding: 1, activation: tanh}", {kSequence}},
    {"{type: locally_connected1d, n_out: 2, kernel: 2, mode: same, bias_per_position: true}", {kSequence}},
    {"{type: locally_connected1d, n_out: 2, kernel: 3, dilation: 2, mode: causal}", {kSequence}},
    {"{type: locally_connected1d, n_out: 2, kernel: 3, stride: 2, mode: strict}", {kSequence}},
    {"{type: locally_connected2d, n_out: 3, kernel: [3, 2], stride: [1, 2], has_bias: false}", {kImage}},
    {"{type: locally_connected2d, n_out: 2, kernel: 3, mode: strict, bias_per_position: true}", {kImage}},
    {"{type: locally_connected2d, n_out: 2, kernel: 2, transposed_positions: true}", {kImage}},
    {"{type: locally_connected2d, n_out: 17, kernel: 2, mode: same, activation: relu}", {kDeepImage}},

    {"{type: max_pool1d, kernel: 3, stride: 2, mode: same}", {kSequence}},
    {"{type: max_pool1d, kernel: 2, stride: 1, dilation: 2, mode: causal}", {kSequence}},
    {"{type: max_pool2d, kernel: [3, 2], stride: [2, 1], padding: 1}", {kImage}},
    {"{type: max_pool2d, kernel: 2, dilation: 2}", {kDeepImage}},
    {"{type: max_pool3d, kernel: [2, 3, 2], mode: same}", {kVolume}},
    {"{type: avg_pool1d, kernel: 3, stride: 1, mode: same}", {kSequence}},
    {"{type: avg_pool1d, kernel: 2, partial_windows: true}", {kSequence}},
    {"{type: avg_pool2d, kernel: [2, 3], mode: same}", {kDeepImage}},
    {"{type: avg_pool2d, kernel: 3, stride: 2, padding: 1, count_padding: true}", {kImage}},
    {"{type: avg_pool3d}", {kVolume}},
    {"{type: sum_pool1d, kernel: 3, padding: 2}", {kSequence}},
    {"{type: sum_pool2d, kernel: 3, mode: same}", {kImage}},
    {"{type: sum_pool3d}", {kVolume}},
    {"{type: pnorm_pool1d, pnorm: 3, mode: same}", {kSequence}},
    {"{type: pnorm_pool2d, kernel: [3, 2], padding: 1}", {kImage}},
    {"{type: pnorm_pool3d, pnorm: 1}", {kVolume}},
    {"{type: global_pool}", {kSequence}},
    {"{type: global_pool, pooling: avg, collapse_dimensions: false}", {kSequence}},
    {"{type: global_pool, pooling: sum}", {kSequence}},
    {"{type: global_pool, pooling: pnorm, pnorm: 3}", {kSequence}},
    {"{type: global_pool, pooling: avg}", {kDeepImage}},
    {"{type: global_pool, collapse_dimensions: false}", {kVolume}},

    {"{type: upsampling1d, size: 3}", {kSequence}},
    {"{type: upsampling2d, size: [1, 2]}", {kImage}},
    {"{type: upsampling2d, size: [3, 2], interpolation: bilinear}", {kImage}},
    {"{type: upsampling3d}", {kVolume}},
    {"{type: resize2d, size: [3, 7]}", {kImage}},
    {"{type: resize2d, size: [7, 3], interpolation: nearest}", {kImage}},
    {"{type: zero_padding1d, padding: [2, 1]}", {kSequence}},
    {"{type: zero_padding2d, padding: [1, 0, 0, 2]}", {kImage}},
    {"{type: zero_padding3d, padding: [1, 0, 2]}", {kVolume}},
    {"{type: cropping1d, cropping: [1, 2]}", {kSequence}},
    {"{type: cropping2d, cropping: 1}", {kImage}},
    {"{type: cropping3d, cropping: [1, 0, 1, 2, 0, 1]}", {kVolume}},
    {"{type: space_to_batch, padding: [0, 1, 1, 1]}, {type: conv2d, n_out: 2, kernel: 1}, {type: unstack, from: 2, "
     "stack_size: 4}",
     {nn::InputType::convolutional(3, 4, 2)}},
    {"{type: space_to_depth}", {nn::InputType::convolutional(4, 6, 2)}},
});

}  // namespace
}  // namespace dl4cpp::test
