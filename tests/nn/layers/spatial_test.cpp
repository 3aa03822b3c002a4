#include <gmock/gmock.h>

#include <cmath>

#include "dl4cpp/nn/layers/convolution.h"
#include "dl4cpp/nn/layers/normalization.h"
#include "dl4cpp/nn/layers/output.h"
#include "dl4cpp/nn/layers/pooling.h"
#include "dl4cpp/nn/layers/prelu.h"
#include "dl4cpp/nn/layers/recurrent.h"
#include "dl4cpp/nn/layers/resizing.h"
#include "nn/layers/layer_cases.h"
#include "support/errors.h"

// What the table cannot show: values worked out from the formulas, masks against unpadded sequences, and messages.
namespace dl4cpp::test {
namespace {

using nn::InputType;
using testing::HasSubstr;
using Values = std::vector<double>;

/// first, first + 1, ...
nd::Tensor counting(const nd::Shape& shape, double first = 1) {
  return nd::arange(first, first + nd::elementCount(shape), 1, kDouble).reshape(shape);
}

InputType typeOf(const nd::Shape& example) { return {example[0], {example.begin() + 1, example.end()}}; }

TEST(SpatialLayers, GiveTheValuesOfTheirFormulas) {
  struct Case {
    const char* layer;
    nd::Shape input;  ///< One example, which holds 1, 2, 3, ...
    Values parameters;
    nd::Shape output;
    Values expected;
  };
  const double third = 1.0 / 3;
  const double unit = std::sqrt(1.5);
  // clang-format off
  const std::vector<Case> cases{
      // The bias comes first, and the kernel is not flipped.
      {"conv1d, n_out: 1, kernel: 2", {1, 4}, {100, 10, 1}, {1, 3}, {112, 123, 134}},
      {"conv1d, n_out: 1, kernel: 2, mode: same, padding: 5", {1, 4}, {0, 10, 1}, {1, 4}, {12, 23, 34, 40}},
      {"conv1d, n_out: 1, kernel: 3, stride: 2, mode: same", {1, 4}, {0, 100, 10, 1}, {1, 2}, {123, 340}},
      {"conv1d, n_out: 1, kernel: 3, stride: 2, mode: same", {1, 5}, {0, 100, 10, 1}, {1, 3}, {12, 234, 450}},
      {"conv1d, n_out: 1, kernel: 1, stride: 3, mode: same", {1, 6}, {0, 1}, {1, 2}, {1, 4}},
      {"conv1d, n_out: 1, kernel: 2, dilation: 2, mode: causal", {1, 4}, {0, 10, 1}, {1, 4}, {1, 2, 13, 24}},
      {"conv1d, n_out: 1, kernel: 2, stride: 2, mode: causal", {1, 5}, {0, 10, 1}, {1, 3}, {1, 23, 45}},
      {"conv1d, n_out: 2, kernel: 1, groups: 2, has_bias: false", {2, 2}, {1, 10}, {2, 2}, {1, 2, 30, 40}},
      {"conv2d, n_out: 1, kernel: [2, 1], padding: [1, 0, 0, 1]", {1, 2, 2}, {0, 10, 1}, {1, 2, 3}, {1, 2, 0, 13, 24, 0}},
      {"conv3d, n_out: 1, kernel: [2, 1, 1]", {1, 2, 1, 2}, {0, 10, 1}, {1, 1, 1, 2}, {13, 24}},
      {"deconv1d, n_out: 1, kernel: 3, stride: 2", {1, 2}, {0, 1, 10, 100}, {1, 5}, {1, 10, 102, 20, 200}},
      {"deconv1d, n_out: 1, kernel: 3, stride: 2, mode: same", {1, 2}, {0, 1, 10, 100}, {1, 4}, {1, 10, 102, 20}},
      {"deconv1d, n_out: 1, kernel: 3, mode: same", {1, 2}, {0, 1, 10, 100}, {1, 2}, {12, 120}},
      {"deconv1d, n_out: 1, kernel: 3, mode: causal", {1, 2}, {0, 1, 10, 100}, {1, 2}, {1, 12}},
      {"deconv1d, n_out: 1, kernel: 1, stride: 2, mode: same", {1, 2}, {5, 1}, {1, 4}, {6, 5, 7, 5}},
      {"deconv1d, n_out: 1, kernel: 3, stride: 2, padding: 1, output_padding: 1", {1, 2}, {0, 1, 10, 100}, {1, 4},
       {10, 102, 20, 200}},
      {"deconv2d, n_out: 2, kernel: 1, has_bias: false", {2, 1, 1}, {1, 3, 10, 30}, {2, 1, 1}, {21, 63}},
      {"deconv3d, n_out: 2, kernel: 1, has_bias: false", {2, 1, 1, 1}, {1, 10, 3, 30}, {2, 1, 1, 1}, {21, 63}},
      // W is [kernel, channel, multiplier] here, and [multiplier, channel, kernel] in the separable layer.
      {"depthwise_conv1d, kernel: 2, depth_multiplier: 2, has_bias: false", {2, 2}, {10, 20, 10, 0, 1, 2, 1, 5}, {4, 1},
       {12, 24, 34, 20}},
      {"separable_conv1d, n_out: 1, kernel: 1, depth_multiplier: 2", {2, 1}, {0.5, 1, 2, 3, 4, 1000, 100, 10, 1},
       {1, 1}, {1348.5}},
      {"locally_connected1d, n_out: 1, kernel: 2", {2, 3}, {1000, 100, 10, 1, 1, 0, 0, 0, 0.5}, {1, 2}, {1245.5, 2.5}},
      {"locally_connected2d, n_out: 1, kernel: [1, 2], bias_per_position: true", {1, 2, 3},
       {10, 1, 20, 2, 30, 3, 40, 4, 0.1, 0.2, 0.3, 0.4}, {1, 2, 2}, {12.1, 46.2, 135.3, 224.4}},
      {"locally_connected2d, n_out: 1, kernel: 1, transposed_positions: true", {1, 2, 3}, {1, 2, 3, 4, 5, 6, 0}, {1, 2, 3},
       {1, 8, 6, 20, 15, 36}},
      {"max_pool2d", {1, 3, 4}, {}, {1, 1, 2}, {6, 8}},
      {"max_pool1d, kernel: 2, stride: 1, dilation: 2", {1, 4}, {}, {1, 2}, {3, 4}},
      {"avg_pool1d, kernel: 3, stride: 1, mode: same", {1, 3}, {}, {1, 3}, {1.5, 2, 2.5}},
      {"avg_pool1d, kernel: 3, stride: 1, mode: same, count_padding: true", {1, 3}, {}, {1, 3}, {1, 2, 5 * third}},
      {"sum_pool2d, mode: same", {1, 2, 3}, {}, {1, 1, 2}, {12, 9}},
      {"pnorm_pool1d", {1, 4}, {}, {1, 2}, {std::sqrt(5), 5}},
      {"global_pool", {2, 3}, {}, {2}, {3, 6}},
      {"global_pool, pooling: avg, collapse_dimensions: false", {2, 2, 2}, {}, {2, 1, 1}, {2.5, 6.5}},
      {"global_pool, pooling: pnorm, pnorm: 3", {1, 3}, {}, {1}, {std::cbrt(36)}},
      {"upsampling2d, size: [2, 1]", {1, 2, 2}, {}, {1, 4, 2}, {1, 2, 1, 2, 3, 4, 3, 4}},
      {"upsampling2d, size: [1, 2], interpolation: bilinear", {1, 1, 3}, {}, {1, 1, 6}, {1, 1.25, 1.75, 2.25, 2.75, 3}},
      {"resize2d, size: [1, 2]", {1, 2, 3}, {}, {1, 1, 2}, {2.75, 4.25}},
      {"resize2d, size: [1, 2], interpolation: nearest", {1, 2, 3}, {}, {1, 1, 2}, {4, 6}},
      {"zero_padding2d, padding: [1, 0, 0, 1]", {1, 1, 2}, {}, {1, 2, 3}, {0, 0, 0, 1, 2, 0}},
      {"cropping2d, cropping: [0, 1]", {1, 2, 3}, {}, {1, 2, 1}, {2, 5}},
      {"space_to_depth", {2, 2, 2}, {}, {8, 1, 1}, {1, 5, 2, 6, 3, 7, 4, 8}},
      {"batch_norm, epsilon: 1", {2}, {2, 3, 10, 20, -1, 5, 3, 8}, {2}, {12, 17}},
      {"batch_norm, epsilon: 0, has_gamma: false, gamma_init: 5, has_beta: false, use_log_std: true", {1}, {-3, 1}, {1},
       {2}},
      {"layer_norm, epsilon: 1e-30", {2, 2}, {2, 3, 10, 20}, {2, 2}, {8, 8, 23, 23}},
      {"layer_norm, epsilon: 1e-30, axes: 2, has_beta: false", {1, 3}, {1, 2, 3}, {1, 3}, {-unit, 0, 3 * unit}},
      {"group_norm, epsilon: 1e-30, groups: 2", {4}, {1, 2, 3, 4, 0, 0, 0, 10}, {4}, {-1, 2, -3, 14}},
      // The mean squares are (1 + 9) / 2 and (4 + 16) / 2, and then (1 + 4 + 9 + 16) / 4.
      {"rms_norm, epsilon: 4", {2, 2}, {2, 3}, {2, 2}, {2 * third, 4 / std::sqrt(14), 3, 12 / std::sqrt(14)}},
      {"rms_norm, epsilon: 8.5, axes: [1, 2], has_gamma: false", {2, 2}, {}, {2, 2}, {0.25, 0.5, 0.75, 1}},
      {"local_response_norm, n: 3, k: 1, alpha: 2, beta: 1", {3}, {}, {3}, {1.0 / 11, 2.0 / 29, 3.0 / 27}},
  };
  // clang-format on
  for (const Case& c : cases) {
    nn::ComputationGraph net = networkOf(str("{type: ", c.layer, '}'), typeOf(c.input));
    if (!c.parameters.empty()) net.setParams(nd::array(c.parameters));
    const nd::Tensor output = net.outputSingle(counting(c.input).expandDims(0))[0];
    EXPECT_LT(distance(output, nd::array(c.expected, c.output)), 1e-12) << c.layer << " gave\n" << output;
  }
}

TEST(SpatialLayers, NegativeValuesBeatPaddingAndMasks) {
  const nd::Tensor x = -counting({1, 1, 3});
  const nd::Tensor mask = nd::array<double>({1, 1, 0}, {1, 3});
  const auto run = [&](const char* layer) { return networkOf(layer, InputType::recurrent(1)).outputSingle(x, mask); };
  EXPECT_EQ(run("{type: max_pool1d, stride: 1, mode: same}").toVector(), (Values{-1, -2, 0}));
  EXPECT_EQ(run("{type: global_pool}").toVector(), Values{-1});
  // DL4J's rule keeps the window that is half real, and sees a zero in it.
  EXPECT_EQ(run("{type: avg_pool1d, stride: 1, partial_windows: true}").toVector(), (Values{-1.5, -1}));
  EXPECT_EQ(run("{type: avg_pool1d, stride: 1}").toVector(), (Values{-1.5, 0}));
}

TEST(SpatialLayers, APaddedSequenceGivesWhatItGivesAlone) {
  const nd::Tensor alone = nd::Random(1).normal({1, 2, 6}, 0, 1, kDouble);
  const nd::Tensor padded = nd::pad(alone, {0, 0, 0}, {0, 0, 4}, nd::PadMode::Constant, std::nan(""));
  const nd::Tensor mask = nd::less(counting({1, 10}), 7);
  for (const char* layer : {"conv1d, n_out: 2, kernel: 3", "conv1d, n_out: 2, kernel: 4, mode: same",
                            "conv1d, n_out: 2, kernel: 3, stride: 2, mode: same",
                            "conv1d, n_out: 2, kernel: 2, stride: 2, dilation: 2, padding: [1, 0]",
                            "conv1d, n_out: 2, kernel: 2, padding: 3", "conv1d, n_out: 2, kernel: 3, mode: causal",
                            "deconv1d, n_out: 2, kernel: 3, stride: 2", "deconv1d, n_out: 2, kernel: 2, stride: 3",
                            "max_pool1d, kernel: 3, stride: 1, mode: same", "avg_pool1d, kernel: 3, padding: 1",
                            "avg_pool1d, kernel: 4, mode: same, stride: 1", "pnorm_pool1d, kernel: 4", "upsampling1d",
                            "zero_padding1d, padding: [1, 2]", "cropping1d, cropping: [1, 2]", "batch_norm",
                            "layer_norm, axes: [1, 2], has_gamma: false, has_beta: false", "group_norm, groups: 1",
                            "rms_norm, axes: [1, 2], has_gamma: false"}) {
    for (const char* pooling : {"avg", "max"}) {
      nn::ComputationGraph net = networkOf(
          str("{type: ", layer, "}, {name: out, type: global_pool, pooling: ", pooling, '}'), InputType::recurrent(2));
      if (net.numParams() > 0) net.setParams(net.params() + 0.1);
      EXPECT_LT(distance(net.feedForward({padded}, {mask}, /*training=*/true).at("out"),
                         net.feedForward({alone}, {}, /*training=*/true).at("out")),
                1e-12)
          << layer << ", " << pooling;
    }
  }
}

TEST(SpatialLayers, ASequenceWithNoRealStepPoolsToZeroAndStillTrains) {
  for (const char* pooling : {"max", "avg", "sum", "pnorm"}) {
    nn::ComputationGraph net = networkOf(str("{type: conv1d, n_out: 2, kernel: 1}, {type: batch_norm}, ",
                                             "{type: global_pool, pooling: ", pooling, "}, {type: loss, loss: mse}"),
                                         InputType::recurrent(1));
    const data::MultiDataSet batch{{counting({1, 1, 3})}, {counting({1, 2})}, {nd::zeros({1, 3})}};
    EXPECT_EQ(net.output(batch)[0].toVector(), (Values{0, 0})) << pooling;
    EXPECT_DOUBLE_EQ(net.computeGradientAndScore(batch), 2.5) << pooling;
    EXPECT_EQ(distance(net.gradient(), nd::zerosLike(net.gradient())), 0) << pooling;
  }
}

TEST(SpatialLayers, CausalConvolutionsGoOnFromPieceToPiece) {
  nn::ComputationGraph net = networkOf(
      "{type: conv1d, n_out: 3, kernel: 3, dilation: 2, mode: causal}, {type: depthwise_conv1d, kernel: 2, mode: "
      "causal}",
      InputType::recurrent(2));
  const nd::Tensor x = nd::Random(1).normal({2, 2, 9}, 0, 1, kDouble);
  nd::Tensors pieces;
  for (const nd::Tensor& piece : nd::splitSizes(x, {1, 2, 6}, 2)) pieces.push_back(net.rnnTimeStep({piece})[0]);
  EXPECT_LT(distance(nd::concat(pieces, 2), net.outputSingle(x)), 1e-12);
}

TEST(SpatialLayers, VideosGoOnFromPieceToPiece) {
  const nd::Tensor x = nd::Random(1).normal({2, 2, 6, 4}, 0, 1, kDouble);
  // Inside time_distributed, a layer runs along a frame's pixels, and must start afresh with each frame.
  for (const char* layer : {"{type: conv_lstm1d, n_out: 3, kernel: 2}",
                            "{type: time_distributed, layer: {type: conv1d, n_out: 3, kernel: 2, mode: causal}}",
                            "{type: time_distributed, layer: {type: self_attention, causal: true}}",
                            "{type: time_distributed, layer: {type: bidirectional, layer: {type: gru, n_out: 3}}}"}) {
    nn::ComputationGraph net = networkOf(layer, typeOf({2, nn::kUnknown, 4}));
    nd::Tensors pieces;
    for (const nd::Tensor& piece : nd::split(x, 3, 2)) pieces.push_back(net.rnnTimeStep({piece})[0]);
    EXPECT_LT(distance(nd::concat(pieces, 2), net.outputSingle(x)), 1e-12) << layer;
  }
}

TEST(SpatialLayers, TakeImagesOfAnySize) {
  const nn::ComputationGraph net(nn::GraphBuilder()
                                     .convolutionMode(nn::ConvolutionMode::Same)
                                     .addInput("in", InputType::convolutional(nn::kUnknown, nn::kUnknown, 1))
                                     .addLayer(nn::ZeroPadding2D(1, 0, 0, 2))
                                     .addLayer(nn::Conv2D().kernelSize(3, 2).stride(2).nOut(2))
                                     .addLayer(nn::BatchNorm().activation(nn::Activation::Relu))
                                     .addLayer(nn::MaxPool2D().stride({1, 2}))
                                     .addLayer(nn::Deconv2D().kernelSize(2).stride(2).nOut(3))
                                     .addLayer(nn::Upsampling2D().size(1, 2))
                                     .addLayer(nn::Cropping2D(1))
                                     .addLayer(nn::SpaceToDepth(2))
                                     .addLayer(nn::PReLU().sharedAxes({2, 3}))
                                     .build());
  EXPECT_EQ(net.outputSingle(counting({2, 1, 6, 7})).shape(), (nd::Shape{2, 12, 3, 5}));
  EXPECT_EQ(net.outputSingle(counting({1, 1, 3, 2})).shape(), (nd::Shape{1, 12, 1, 1}));
}

TEST(PReLU, StartsAsAReluAndScalesNegativeValues) {
  nn::ComputationGraph net = networkOf("{type: prelu, shared_axes: 2}", InputType::recurrent(2));
  const nd::Tensor x = nd::array<double>({-1, 2, -3, -4}, {1, 2, 2});
  EXPECT_EQ(net.outputSingle(x).toVector(), (Values{0, 2, 0, 0}));
  net.setParams(nd::array<double>({0.5, 2}));
  EXPECT_EQ(net.outputSingle(x).toVector(), (Values{-0.5, 2, -6, -8}));
}

TEST(BatchNorm, KeepsRunningAveragesOfTheUnmaskedValues) {
  // Both batches hold 1, 3 and 8: mean 4, biased variance 26 / 3.
  const data::MultiDataSet whole{{nd::array<double>({1, 3, 8}, {1, 1, 3})}, {nd::zeros({1, 1, 3})}};
  const data::MultiDataSet padded{
      {nd::array<double>({1, 3, 8, 99}, {2, 1, 2})}, {nd::zeros({2, 1, 2})}, {nd::array<double>({1, 1, 1, 0}, {2, 2})}};
  const double variance = 0.75 + 0.25 * 26 / 3;
  for (const data::MultiDataSet& batch : {whole, padded}) {
    for (const bool logarithm : {false, true}) {
      nn::ComputationGraph net = networkOf(
          str("{name: n, type: batch_norm, decay: 0.75, use_log_std: ", logarithm, "}, {type: rnn_loss, loss: mse}"),
          InputType::recurrent(1));
      net.fit(batch);
      EXPECT_NEAR(net.getParam("n_mean").item(), 1, 1e-12);
      EXPECT_NEAR(net.getParam(logarithm ? "n_log10stdev" : "n_var").item(),
                  logarithm ? std::log10(variance) / 2 : variance, 1e-12);
    }
  }
}

TEST(BatchNorm, TrainsOnOneRowWithTheRunningAverages) {
  const data::MultiDataSet one{{nd::full({1, 1}, 7)}, {nd::zeros({1, 1})}};
  const data::MultiDataSet oneShown{{nd::full({2, 1}, 7)}, {nd::zeros({2, 1})}, {nd::array<double>({1, 0}, {2, 1})}};
  for (const data::MultiDataSet& batch : {one, oneShown}) {
    nn::ComputationGraph net =
        networkOf("{name: n, type: batch_norm, epsilon: 1}, {type: loss, loss: mse}", InputType::feedForward(1));
    net.setParams(nd::array<double>({1, 0, 1, 3}));
    net.fit(batch);
    EXPECT_NEAR(net.score() * batch.numExamples(), 9, 1e-12);  // ((7 - 1) / 2)^2
    EXPECT_LT(net.getParam("n_gamma").item(), 1);
    EXPECT_EQ(net.params().slice(0, 2).toVector(), (Values{1, 3}));
  }
}

TEST(SpatialLayers, AKernelThatIsTooLargeIsPointedAt) {
  const std::string message = errorOf([] {
    fromNode<nn::GraphConfig>(parseYaml(R"(model:
  inputs: {image: {type: convolutional, channels: 1, height: 24, width: 24}}
  layers:
    - {name: pool1, type: max_pool2d}
    - {name: conv2, type: conv2d, kernel: 15, n_out: 4})",
                                        {"lenet.yaml"}))
        .describe();
  });
  EXPECT_EQ(message, R"(lenet.yaml:5:43: layer "conv2": kernel 15x15 is larger than its input, 12x12 from "pool1". )"
                     "Use a smaller kernel or mode: same.");
}

TEST(SpatialLayers, SayWhatDoesNotFit) {
  const nd::Shape image{4, 5, 6};
  const nd::Shape sequence{2, nn::kUnknown};
  const std::vector<std::tuple<const char*, nd::Shape, const char*>> cases{
      {"conv2d, n_out: 2, kernel: 3, dilation: [1, 3]", image, "3x3, dilated to 3x7, is larger than its input, 5x6"},
      {"conv2d, n_out: 2, kernel: 2, stride: 2, mode: strict", image, R"(leaves part of its input, 5x6 from "in")"},
      {"conv2d, n_out: 2, kernel: 2, mode: causal", image, "causal is for layers over sequences"},
      {"conv2d, n_out: 2, kernel: [1, 2, 3]", image, "kernel is [1, 2, 3], but takes one number or 2."},
      {"conv2d, n_out: 2, kernel: 1, padding: [1, 2, 3]", image, "takes one number, 2 or 4."},
      {"conv2d, n_out: 2, kernel: 1, n_in: 3", image, R"(n_in is 3, but its input is 4x5x6 from "in")"},
      {"conv2d, n_out: 3, kernel: 1, groups: 2", image, "must divide both the 4 channels"},
      {"conv2d, kernel: 1", image, "n_out is missing"},
      {"conv2d, n_out: 2, kernel: 1", {30}, "needs an image, but its input is a flat row, 30"},
      {"conv3d, n_out: 2, kernel: 1", image, "needs a volume, but its input is an image, 4x5x6"},
      {"deconv2d, n_out: 2, kernel: 1, padding: 3", image, "leaves nothing of the output"},
      {"depthwise_conv2d, n_out: 5, kernel: 1, depth_multiplier: 2", image, "n_out is 5, but 4 channels"},
      {"locally_connected1d, n_out: 2, kernel: 2", sequence, "needs an input of a fixed size, but has 2x?"},
      {"max_pool2d, padding: 2", image, "would fill whole windows"},
      {"cropping2d, cropping: 3", image, "leaves nothing of its input, 5x6"},
      {"space_to_depth", image, "block_size 2 does not divide its input, 5x6"},
      {"layer_norm, axes: [0, 1]", image, "must be distinct axes from 1 to 3"},
      {"group_norm, groups: 3", image, "must divide the channels of its input, 4x5x6"},
      {"prelu", sequence, "put their axes in shared_axes"},
  };
  for (const auto& [layer, input, expected] : cases) {
    const std::string yaml = str("{name: odd, type: ", layer, '}');
    const InputType type = typeOf(input);
    EXPECT_THAT(errorOf([&] { networkOf(yaml, type); }),
                testing::AllOf(HasSubstr("layer \"odd\""), HasSubstr(expected)));
  }
  EXPECT_THAT(errorOf([&] { networkOf("{type: conv2d, n_out: 2}", typeOf(image)); }),
              HasSubstr("\"kernel\" is missing"));
  EXPECT_THAT(errorOf([&] { networkOf("{type: max_pool2d, stride: 0}", typeOf(image)); }), HasSubstr("at least 1"));
  EXPECT_THAT(errorOf([&] { nn::GraphBuilder().addInput("in", typeOf(image)).addLayer(nn::Conv2D().nOut(2)).build(); }),
              HasSubstr("kernel"));
}

TEST(SpatialLayers, SayWhichBatchDoesNotFit) {
  const auto errorOn = [](const char* layer, const InputType& type) {
    return errorOf([&] { networkOf(layer, type).outputSingle(counting({1, 1, 2})); });
  };
  EXPECT_THAT(errorOn("{name: odd, type: max_pool1d, kernel: 3}", InputType::recurrent(1)),
              HasSubstr("layer \"odd\": kernel 3 is larger than its input, 2."));
  EXPECT_THAT(errorOn("{name: odd, type: locally_connected1d, n_out: 1, kernel: 1}", InputType::recurrent(1, 4)),
              HasSubstr("layer \"odd\": its filters are for an input of size 4, but this one has size 2."));
  EXPECT_THAT(errorOn("{name: odd, type: prelu}", InputType::recurrent(1, 4)), HasSubstr("layer \"odd\""));
}

TEST(LocallyConnected, KeepsTheNetworksDtypeWhateverTheDefault) {
  const auto check = [](const nn::GraphBuilder& builder, const nd::Shape& features, const nd::Shape& labels) {
    const std::array dtypes{kDouble, nd::DataType::Float32, nd::DataType::Float16, nd::DataType::BFloat16};
    for (const nd::DataType global : dtypes) {
      for (const nd::DataType dtype : dtypes) {
        SCOPED_TRACE(str("default ", global, ", network ", dtype, ", features ", features));
        const nd::DataTypeScope scope(global);
        nn::ComputationGraph net(nn::GraphBuilder(builder).dataType(dtype).build());
        nd::Random random(1);
        const data::MultiDataSet batch{{random.uniform(features)}, {nd::softmax(random.normal(labels, 0, 3), 1)}};
        const double before = net.computeGradientAndScore(batch);
        for (int step = 0; step < 3; ++step) net.fit(batch);
        EXPECT_LT(net.score(batch), before);

        nd::Tensors results{net.outputSingle(batch.features[0]), net.params(), net.gradient(), net.updaterState()};
        EXPECT_EQ(results[0].shape(), labels);
        for (const auto& activation : net.feedForward(batch.features)) results.push_back(activation.second);
        for (const nd::Tensor& result : results) {
          EXPECT_EQ(result.dtype(), dtype);
          EXPECT_TRUE(nd::all(nd::isFinite(result)).item<bool>());
        }
      }
    }
  };
  const auto start = [](const InputType& input) {
    return nn::GraphBuilder()
        .seed(123)
        .updater(nn::Adam(0.01))
        .convolutionMode(nn::ConvolutionMode::Same)
        .addInput("in", input);
  };
  check(start(InputType::recurrent(5, 4))
            .addLayer(nn::LSTM().nOut(5))
            .addLayer(nn::LocallyConnected1D().kernelSize(2).nOut(4))
            .addLayer(nn::RnnOutput().nOut(10)),
        {2, 5, 4}, {2, 10, 4});
  check(start(InputType::convolutional(8, 8, 1))
            .addLayer(nn::Conv2D().kernelSize(2, 2).nOut(5))
            .addLayer(nn::LocallyConnected2D().kernelSize(2, 2).nOut(5))
            .addLayer(nn::Output().nOut(10)),
        {2, 1, 8, 8}, {2, 10});
}

}  // namespace
}  // namespace dl4cpp::test
