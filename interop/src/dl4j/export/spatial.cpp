// This writes convolution, pooling, resizing, normalisation and the layers that find objects.

#include <cmath>

#include "dl4j/export/layers.h"

namespace dl4cpp::interop::dl4j {
namespace {

/// The objects of 1D layers hold two numbers, of which only the first counts.
Node perAxis(LayerWriter& w, nd::Shape sizes, int64_t spare) {
  if (w.axes() == 1) sizes.push_back(spare);
  return toNode(sizes);
}

nd::Shape evenPadding(LayerWriter& w) {
  const auto sides = fromNode<nd::Shape>(w.keys["padding"]);
  nd::Shape padding;
  for (size_t i = 0; i < sides.size(); i += 2) {
    if (sides[i] != sides[i + 1]) w.keys.refuse("padding that differs between the sides");
    padding.push_back(sides[i]);
  }
  return padding;
}

Node modeOf(LayerWriter& w) {
  static const Table<const char*> kModes{
      {"truncate", "Truncate"}, {"strict", "Strict"}, {"same", "Same"}, {"causal", "Causal"}};
  if (w.keys["mode"] == "causal" && w.keys.type() != "conv1d") w.keys.refuse("the causal mode");
  return *lookUp(kModes, w.keys["mode"].asString());
}

JavaFields javaWindow(LayerWriter& w) {
  w.keys.ignore("partial_windows");
  if (std::cmp_not_equal(w.keys["kernel"].size(), w.axes())) w.keys.refuse("an input that it reshapes");
  const auto sizes = [&](const char* key) { return perAxis(w, fromNode<nd::Shape>(w.keys[key]), 1); };
  return {{"kernelSize", sizes("kernel")}, {"stride", sizes("stride")},
          {"dilation", sizes("dilation")}, {"padding", perAxis(w, evenPadding(w), 0)},
          {"convolutionMode", modeOf(w)},  {"dataFormat", w.axes() == 3 ? "NCDHW" : Node()}};
}

Node writeFilter(LayerWriter& w) {
  static const Table<const char*> kNames{{"conv1d", "Convolution1DLayer"},
                                         {"conv2d", "ConvolutionLayer"},
                                         {"conv3d", "Convolution3D"},
                                         {"deconv2d", "Deconvolution2D"},
                                         {"deconv3d", "Deconvolution3D"},
                                         {"depthwise_conv2d", "DepthwiseConvolution2D"},
                                         {"separable_conv2d", "SeparableConvolution2D"}};
  if (w.keys.type() == "separable_conv2d" && w.input().size == 1) w.keys.refuse("one input channel");
  if (const Node extra = w.keys["output_padding"]; !extra.isNull() && std::ranges::max(fromNode<nd::Shape>(extra)) > 0)
    w.keys.refuse("output_padding");
  JavaFields fields = javaWindow(w);
  fields.insert(fields.end(), {{"hasBias", w.keys["has_bias"]}, {"depthMultiplier", w.keys["depth_multiplier"]}});
  if (w.axes() == 1) fields.emplace_back("rnnDataFormat", "NCW");
  return w.weighted(str("layers.", *lookUp(kNames, w.keys.type())), std::move(fields));
}

Node writeLocallyConnected(LayerWriter& w) {
  w.keys.ignore("partial_windows");
  const nd::Shape& positions = w.placed.info.output.extent;
  const auto kernel = fromNode<nd::Shape>(w.keys["kernel"]);
  const auto stride = fromNode<nd::Shape>(w.keys["stride"]);
  const bool isImage = kernel.size() == 2;
  if (isImage && w.keys["transposed_positions"] != true && std::ranges::count(positions, 1) == 0)
    w.keys.refuse("transposed_positions: false");
  if (std::ranges::max(fromNode<nd::Shape>(w.keys["dilation"])) > 1) w.keys.refuse("dilation");
  nd::Shape before = evenPadding(w);
  nd::Shape after = before;
  for (size_t i = 0; w.keys["mode"] == "same" && i < kernel.size(); ++i) {
    const int64_t total = std::max<int64_t>((positions[i] - 1) * stride[i] + kernel[i] - w.input().extent[i], 0);
    before[i] = total / 2;
    after[i] = total - before[i];
  }
  const auto sizes = [&](const nd::Shape& values) { return isImage ? toNode(values) : Node(values[0]); };
  return w.onSameDiff(isImage ? "layers.LocallyConnected2D" : "layers.LocallyConnected1D",
                      {{"nin", w.keys["n_in"]},
                       {"nout", w.keys["n_out"]},
                       {"activation", w.enumActivation()},
                       {"hasBias", w.keys["has_bias"]},
                       {"kernel", sizes(kernel)},
                       {"stride", sizes(stride)},
                       {"dilation", sizes({1, 1})},
                       {"cm", modeOf(w)},
                       {"format", isImage ? "NCHW" : Node()},
                       {"padding", sizes(before)},
                       {isImage ? "paddingBr" : "paddingR", sizes(after)},
                       {"inputSize", sizes(w.input().extent)},
                       {"outputSize", sizes(positions)},
                       {"featureDim", nd::elementCount(kernel) * w.input().size}});
}

Node poolingType(std::string_view name) {
  static const Table<const char*> kTypes{{"max", "MAX"}, {"avg", "AVG"}, {"sum", "SUM"}, {"pnorm", "PNORM"}};
  return *lookUp(kTypes, name);
}

Node wholePower(LayerWriter& w) {
  const Node power = w.keys["pnorm"];
  if (!power.isNull() && power.asDouble() != std::floor(power.asDouble()))
    w.keys.refuse("a pnorm that is no whole number");
  return power;
}

Node writePool(LayerWriter& w) {
  static constexpr std::array kNames{"layers.Subsampling1DLayer", "layers.SubsamplingLayer",
                                     "layers.Subsampling3DLayer"};
  JavaFields fields = javaWindow(w);
  fields.emplace_back("poolingType", poolingType(w.keys.type().substr(0, w.keys.type().find('_'))));
  if (w.axes() < 3)
    fields.insert(fields.end(),
                  {{"avgPoolIncludePadInDivisor", w.keys["count_padding"]}, {"pnorm", wholePower(w)}, {"eps", 1e-8}});
  return confObject(kNames.at(w.axes() - 1), std::move(fields));
}

Node writeGlobalPool(LayerWriter& w) {
  Node axes = w.keys["axes"];
  if (w.axes() == 0) w.keys.refuse("rows");
  if (axes.size() > 0 && w.keys["collapse_dimensions"] == false) w.keys.refuse("some axes that stay");
  for (int64_t axis = 0, count = axes.size() == 0 ? w.axes() : 0; axis < count; ++axis) axes.push(axis + 2);
  return confObject("layers.GlobalPoolingLayer", {{"poolingType", poolingType(w.keys["pooling"].asString())},
                                                  {"poolingDimensions", axes},
                                                  {"pnorm", wholePower(w)},
                                                  {"collapseDimensions", w.keys["collapse_dimensions"]}});
}

/// DL4J's applies no activation, so that becomes a layer of its own.
Node writeBatchNorm(LayerWriter& w) {
  w.keys.ignore("zeroes_masked");
  if (w.keys["has_gamma"] != w.keys["has_beta"]) w.keys.refuse("only one of gamma and beta");
  if (w.keys["unbiased_variance"] == true) w.notes.insert("DL4J's running variances are not the unbiased ones.");
  if (w.axes() == 3) w.keys.refuse("volumes");
  if (const Node name = w.keys["activation"]; !name.isNull() && name != "identity") {
    w.trailers.push_back(confObject("layers.ActivationLayer", {{"activationFn", w.activation()}}));
  }
  const Node layer = w.trained("layers.BatchNormalization", {{"nin", w.input().size},
                                                             {"nout", w.input().size},
                                                             {"activationFn", javaActivation({})},
                                                             {"decay", w.keys["decay"]},
                                                             {"eps", w.keys["epsilon"]},
                                                             {"gamma", w.keys["gamma_init"]},
                                                             {"beta", w.keys["beta_init"]},
                                                             {"lockGammaBeta", w.keys["has_gamma"] == false},
                                                             {"useLogStd", w.keys["use_log_std"]},
                                                             {"minibatch", true}});
  return w.axes() == 1 ? w.onRows(layer) : layer;
}

Node resizing(LayerWriter& w, const char* name, const char* key) {
  const bool isPlain2D = w.axes() == 2 && std::string_view(key) == "padding";
  const std::string suffix =
      str(isPlain2D ? "" : str(w.axes(), 'D'), std::string_view(key) == "padding" ? "Layer" : "");
  return confObject(
      str("layers.", name, suffix),
      {{key, w.keys[key]}, {"dataFormat", w.axes() == 3 && std::string_view(key) == "size" ? "NCDHW" : Node()}});
}

Node writeUpsampling(LayerWriter& w) {
  Node layer = resizing(w, "Upsampling", "size");
  layer.set("size", perAxis(w, fromNode<nd::Shape>(w.keys["size"]), 1));
  return layer;
}

Node writeZeroPadding(LayerWriter& w) { return resizing(w, "ZeroPadding", "padding"); }
Node writeCropping(LayerWriter& w) { return resizing(w, "convolutional.Cropping", "cropping"); }

Node writeSpaceToBatch(LayerWriter& w) {
  const std::vector<Node> sides = w.keys["padding"].items();
  return confObject("layers.SpaceToBatchLayer",
                    {{"blocks", w.keys["blocks"]},
                     {"padding", Node::list({Node::list({sides[0], sides[1]}), Node::list({sides[2], sides[3]})})}});
}

Node writePrelu(LayerWriter& w) {
  const Node shared = w.keys["shared_axes"];
  return w.trained("layers.PReLULayer", {{"inputShape", toNode(w.placed.info.parameters.at(0).shape)},
                                         {"sharedAxes", shared.size() > 0 ? shared : Node()},
                                         {"activationFn", javaActivation({})}});
}

Node writeYolo2(LayerWriter& w) {
  std::vector<double> sizes;
  for (const auto& box : fromNode<std::vector<std::array<double, 2>>>(w.keys["boxes"]))
    sizes.insert(sizes.end(), box.begin(), box.end());
  const int64_t boxes = std::ssize(sizes) / 2;
  return confObject(
      "layers.objdetect.Yolo2OutputLayer",
      {{"boundingBoxes", javaArray({boxes, 2}, sizes)},
       {"lambdaCoord", w.keys["lambda_coord"]},
       {"lambdaNoObj", w.keys["lambda_no_object"]},
       {"lossPositionScale", javaLoss(fromNode<nn::Loss>(w.keys["position_loss"]), 2)},
       {"lossClassPredictions", javaLoss(fromNode<nn::Loss>(w.keys["class_loss"]), w.input().size / boxes - 5)}});
}

Node writePrimaryCapsules(LayerWriter& w) {
  const Node name = w.keys["activation"];
  const nn::Activation function = name.isNull() ? nn::Activation() : fromNode<nn::Activation>(name);
  const bool isLeaky = function.kind == nn::Activation::LeakyRelu;
  const bool isRelu = isLeaky || function == nn::Activation(nn::Activation::Relu, function.alpha);
  if (!isRelu && !function.isIdentity()) w.keys.refuse(str("the activation ", name));
  if (w.placed.info.output.size == nn::kUnknown) w.keys.refuse("images of unknown size");
  JavaFields fields = javaWindow(w);
  fields.insert(fields.end(), {{"inputChannels", w.input().size},
                               {"channels", w.keys["channels"]},
                               {"capsules", w.placed.info.output.size},
                               {"capsuleDimensions", w.keys["capsule_dimensions"]},
                               {"hasBias", w.keys["has_bias"]},
                               {"useRelu", isRelu},
                               {"leak", function.alpha.value_or(isLeaky ? 0.01 : 0)}});
  return w.onSameDiff("layers.PrimaryCapsules", std::move(fields));
}

Node writeCapsules(LayerWriter& w) {
  return w.onSameDiff("layers.CapsuleLayer", {{"inputCapsules", w.input().size},
                                              {"inputCapsuleDimensions", w.input().extent.at(0)},
                                              {"capsules", w.keys["capsules"]},
                                              {"capsuleDimensions", w.keys["capsule_dimensions"]},
                                              {"routings", w.keys["routings"]},
                                              {"hasBias", w.keys["has_bias"]}});
}

}  // namespace

Node flattening(const nn::InputType& input) {
  if (input.elements() == nn::kUnknown) throw UnsupportedError("images of unknown size that are flattened");
  const bool isVolume = input.extent.size() == 3;
  return confObject(
      isVolume ? "preprocessor.Cnn3DToFeedForwardPreProcessor" : "preprocessor.CnnToFeedForwardPreProcessor",
      {{"numChannels", input.size},
       {"inputDepth", isVolume ? Node(input.extent[0]) : Node()},
       {"inputHeight", input.extent[input.extent.size() - 2]},
       {"inputWidth", input.extent.back()},
       {isVolume ? "isNCDHW" : "format", isVolume ? Node(true) : Node("NCHW")}});
}

const Table<WriteLayer>& spatialWriters() {
  using W = LayerWriter;
  static const Table<WriteLayer> kWriters{
      {"conv1d", writeFilter},
      {"conv2d", writeFilter},
      {"conv3d", writeFilter},
      {"deconv2d", writeFilter},
      {"deconv3d", writeFilter},
      {"depthwise_conv2d", writeFilter},
      {"separable_conv2d", writeFilter},
      {"locally_connected1d", writeLocallyConnected},
      {"locally_connected2d", writeLocallyConnected},
      {"max_pool1d", writePool},
      {"max_pool2d", writePool},
      {"max_pool3d", writePool},
      {"avg_pool1d", writePool},
      {"avg_pool2d", writePool},
      {"avg_pool3d", writePool},
      {"pnorm_pool1d", writePool},
      {"pnorm_pool2d", writePool},
      {"global_pool", writeGlobalPool},
      {"upsampling1d", writeUpsampling},
      {"upsampling2d", writeUpsampling},
      {"upsampling3d", writeUpsampling},
      {"zero_padding1d", writeZeroPadding},
      {"zero_padding2d", writeZeroPadding},
      {"zero_padding3d", writeZeroPadding},
      {"cropping1d", writeCropping},
      {"cropping2d", writeCropping},
      {"cropping3d", writeCropping},
      {"space_to_depth",
       [](W& w) {
         return confObject("layers.SpaceToDepthLayer", {{"blockSize", w.keys["block_size"]}, {"dataFormat", "NCHW"}});
       }},
      {"space_to_batch", writeSpaceToBatch},
      {"batch_norm", writeBatchNorm},
      {"local_response_norm",
       [](W& w) {
         if (w.axes() != 2) w.keys.refuse("an input that is no image");
         w.notes.insert("DL4J only approximates the gradient of a local_response_norm layer.");
         return confObject(
             "layers.LocalResponseNormalization",
             {{"n", w.keys["n"]}, {"k", w.keys["k"]}, {"alpha", w.keys["alpha"]}, {"beta", w.keys["beta"]}});
       }},
      {"prelu", writePrelu},
      {"yolo2_output", writeYolo2},
      {"primary_capsules", writePrimaryCapsules},
      {"capsules", writeCapsules},
      {"capsule_strength", [](W&) { return confObject("layers.CapsuleStrengthLayer"); }},
  };
  return kWriters;
}

}  // namespace dl4cpp::interop::dl4j
