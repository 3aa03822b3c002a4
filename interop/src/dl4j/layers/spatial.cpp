// These map convolution, pooling, resizing and normalisation.

#include <cmath>

#include "dl4cpp/nn/layers/pooling.h"
#include "dl4j/layers/mappers.h"
#include "dl4j/settings.h"

namespace dl4cpp::interop::dl4j {
namespace {

/// Reads a number for each axis. 1D layers store two, of which only the first counts.
Node perAxis(const Object& layer, std::string_view key, size_t axes) {
  Node sizes = layer.copy(key);
  if (sizes.isList() && sizes.size() > axes) sizes.items().resize(axes);
  return sizes;
}

MappedLayers filter(const Object& layer, const char* family, int axes) {
  Keys keys = windowOf(layer, axes);
  if (layer.is("DepthwiseConvolution2D") || layer.is("SeparableConvolution2D")) {
    keys.emplace_back("depth_multiplier", layer["depthMultiplier"]);
  }
  if (axes == 3) layer.ignore("mode");  // It is a second copy of convolutionMode, which DL4J does not use.
  return activatedAsAWhole(weighted(layer, str(family, axes, 'd'), std::move(keys), layoutOf(layer, axes)));
}

MappedLayers convolution1d(const Object& layer, const Form& /*from*/) {
  // Until M1 it was a 2D convolution, whose softmax ran along an axis of size 1.
  const bool hasSoftmax = layer.find("activationFn") && !toActivation(layer, "activationFn").isElementwise();
  if (hasSoftmax && !layer.isSince(Release::M1)) layer.refuse("a softmax, before 1.0.0-M1");
  MappedLayers chain = filter(layer, "conv", 1);
  // With one long axis, both orders are the same.
  const nd::Shape weights{layer["nout"].asInt(), layer["nin"].asInt(),
                          nd::elementCount(layer.get<nd::Shape>("kernelSize"))};
  chain[0].hasColumnMajorWeights = std::ranges::count(weights, 1) < 2 && layer.isSince(Release::M1);
  return chain;
}

/// With one input channel, DL4J computes the depthwise step alone.
MappedLayers separableConvolution(const Object& layer, const Form& /*from*/) {
  MappedLayers chain = filter(layer, "separable_conv", 2);
  chain[0].skipsPointwise = layer["nin"].asInt() == 1;
  if (chain[0].skipsPointwise && layer["nout"].asInt() != layer["depthMultiplier"].asInt()) {
    layer.refuse("one input channel and an nOut other than its depthMultiplier");
  }
  return chain;
}

template <int kAxes>
MappedLayers convolution(const Object& layer, const Form& /*from*/) {
  return filter(layer, "conv", kAxes);
}

template <int kAxes>
MappedLayers deconvolution(const Object& layer, const Form& /*from*/) {
  return filter(layer, "deconv", kAxes);
}

/// DL4J counts and pads the positions of a dilated locally connected layer as such, but its windows have no gaps. So
/// this pads as it does, and cuts off what its last window leaves unread.
MappedLayers undilated(const Object& layer, size_t axes, Keys& window) {
  const auto sizes = [&](const char* key) {
    const auto values = layer.get<nd::Shape>(key);
    if (values.size() != axes) layer.refuse(str("the ", key, ' ', values));
    return values;
  };
  const bool isSame = layer.text("cm") == "Same";
  const nd::Shape before = sizes("padding");
  const nd::Shape after = isSame ? sizes(axes == 1 ? "paddingR" : "paddingBr") : before;
  nd::Shape padding;
  nd::Shape cropping;
  for (size_t i = 0; i < axes; ++i) {
    const int64_t unread = nd::elementCount({sizes("kernel")[i] - 1, sizes("dilation")[i] - 1});
    padding.insert(padding.end(), {before[i], after[i]});
    cropping.insert(cropping.end(), {0, unread});
  }
  window = {window[0], window[1], {"mode", "truncate"}};
  return {{makeLayer(str("zero_padding", axes, 'd'), {{"padding", toNode(padding)}})},
          {makeLayer(str("cropping", axes, 'd'), {{"cropping", toNode(cropping)}})}};
}

template <int kAxes>
MappedLayers locallyConnected(const Object& layer, const Form& /*from*/) {
  Keys keys = windowOf(layer, kAxes, "kernel", "cm");
  const bool isDilated = nd::elementCount(layer.get<nd::Shape>("dilation", {})) != 1;
  const MappedLayers before = isDilated ? undilated(layer, kAxes, keys) : MappedLayers();
  const Form layout = layoutOf(layer, kAxes);
  auto shape = layer.get<nd::Shape>("inputSize");
  shape.insert(shape.begin(), layer["nin"].asInt());
  layer.ignore("featureDim layerParams outputSize paddingBr paddingR");  // They follow from the others.
  // M1 writes each window's result to the transposed position, which is the same one in a single row or column.
  if (kAxes == 2 && std::ranges::count(layer.get<nd::Shape>("outputSize"), 1) == 0 && layer.isSince(Release::M1)) {
    keys.emplace_back("transposed_positions", true);
  }
  MappedLayers chain =
      activatedAsAWhole(weighted(layer, str("locally_connected", kAxes, 'd'), std::move(keys), layout));
  chain.insert(chain.begin(), before.begin(), before.end());
  chain.insert(chain.begin(), assumeShape(shape, *layout.channelsLast));
  return chain;
}

/// Maps a layer that changes only the extent.
MappedLayer resizing(const Object& layer, std::string_view family, int axes, Keys keys) {
  const Form layout = layoutOf(layer, axes);
  layer.ignore("idropout");  // DL4J applies it only where the caller does.
  return {makeLayer(str(family, axes, 'd'), std::move(keys)), layout, layout};
}

template <int kAxes>
MappedLayers subsampling(const Object& layer, const Form& /*from*/) {
  const std::string type = enumAt<nn::PoolingType>(layer, "poolingType").asString();
  Keys keys = windowOf(layer, kAxes);
  // Without the field, the padding counted until beta4 began to pool with oneDNN, and never in three dimensions.
  const bool countsPadding = layer.get("avgPoolIncludePadInDivisor", kAxes < 3 && !layer.isSince(Release::Beta4));
  if (type == "avg") keys.emplace_back("count_padding", countsPadding);
  layer.ignore("eps pnorm");  // The first only guards the gradient of a p-norm.
  if (type == "pnorm") keys.emplace_back("pnorm", layer["pnorm"]);
  MappedLayer mapped = resizing(layer, type + "_pool", kAxes, std::move(keys));
  return kAxes == 3 ? afterDropout(layer, std::move(mapped)) : MappedLayers{std::move(mapped)};
}

MappedLayers globalPooling(const Object& layer, const Form& from) {
  layer.ignore("idropout pnorm");
  const auto pooled = layer.get<nd::Axes>("poolingDimensions", {});
  const bool isPartial = !pooled.empty() && from.axes > std::ssize(pooled);
  if (isPartial && (from.channelsLast == true || std::ranges::min(pooled) < 2)) layer.refuse(str("the axes ", pooled));
  const Node type = enumAt<nn::PoolingType>(layer, "poolingType");
  const bool collapses = layer.get("collapseDimensions", true);
  MappedLayer mapped{makeLayer("global_pool", {{"pooling", type},
                                               {"pnorm", type.asString() == "pnorm" ? layer["pnorm"] : Node()},
                                               {"collapse_dimensions", collapses},
                                               {"axes", isPartial ? toNode(pooled) : Node()}})};
  if (isPartial)
    return {{mapped.layer,
             {},
             {.axes = *from.axes - static_cast<int>(collapses ? pooled.size() : 0), .channelsLast = false},
             Keeps::Size}};
  mapped.in = {.axes = std::max<int>(pooled.size(), 1), .channelsLast = std::ranges::count(pooled, 1) > 0};
  if (collapses) {
    mapped.out = kRows;
    mapped.keeps = Keeps::Size;
  }
  return {mapped};
}

template <int kAxes>
MappedLayers upsampling(const Object& layer, const Form& /*from*/) {
  return afterDropout(layer, resizing(layer, "upsampling", kAxes, {{"size", perAxis(layer, "size", kAxes)}}));
}

template <int kAxes>
MappedLayers zeroPadding(const Object& layer, const Form& /*from*/) {
  return {resizing(layer, "zero_padding", kAxes, {{"padding", layer["padding"]}})};
}

template <int kAxes>
MappedLayers cropping(const Object& layer, const Form& /*from*/) {
  return {resizing(layer, "cropping", kAxes, {{"cropping", layer["cropping"]}})};
}

MappedLayers spaceToDepth(const Object& layer, const Form& /*from*/) {
  const Form layout = layoutOf(layer, 2);
  return afterDropout(layer,
                      {makeLayer("space_to_depth", {{"block_size", layer["blockSize"]}}), layout, layout, Keeps::Axes});
}

MappedLayers spaceToBatch(const Object& layer, const Form& /*from*/) {
  const Form layout = layoutOf(layer, 2);
  Node padding = Node::list();
  for (const Node& axis : layer["padding"].items()) {
    for (const Node& side : axis.items()) padding.push(side);
  }
  return afterDropout(
      layer, {makeLayer("space_to_batch", {{"blocks", layer["blocks"]}, {"padding", padding}}), layout, layout});
}

/// DL4J stores an activation and a dropout for it, and applies neither.
MappedLayers batchNorm(const Object& layer, const Form& from) {
  layer.ignore("activationFn decay idropout nin");
  const bool learns = !layer.get("lockGammaBeta", false);
  // Without minibatches, the batch is all the data, and its statistics replace the old ones.
  const Node decay = layer.get("minibatch", true) ? layer["decay"] : Node(0);
  MappedLayer mapped{makeLayer("batch_norm", {{"decay", decay},
                                              {"epsilon", layer["eps"]},
                                              {"has_gamma", learns},
                                              {"has_beta", learns},
                                              {"gamma_init", layer["gamma"]},
                                              {"beta_init", layer["beta"]},
                                              {"use_log_std", layer.get("useLogStd", false)}})};
  mapped.in.size = layer["nout"].asInt();
  if (const Form image = layoutOf(layer, 2); from.axes.value_or(2) == 2) mapped.in.channelsLast = image.channelsLast;
  return {withTraining(std::move(mapped), layer)};
}

MappedLayers localResponseNorm(const Object& layer, const Form& /*from*/) {
  layer.ignore("idropout");
  const Form layout = layoutOf(layer, 2);
  const Keys keys{
      {"n", std::floor(layer.get<double>("n"))}, {"k", layer["k"]}, {"alpha", layer["alpha"]}, {"beta", layer["beta"]}};
  return {{makeLayer("local_response_norm", keys), layout, layout}};
}

MappedLayers prelu(const Object& layer, const Form& from) {
  layer.ignore("activationFn nin nout");
  auto shape = layer.get<nd::Shape>("inputShape");
  const auto shared = layer.get<nd::Axes>("sharedAxes", {});
  for (size_t i = 0; i < shape.size(); ++i) {
    if (std::ranges::count(shared, i + 1) > 0) shape[i] = nn::kUnknown;
  }
  const MappedLayer slopes{makeLayer("prelu", {{"shared_axes", toNode(shared)}}),
                           {.axes = std::max<int>(shape.size(), 1) - 1, .channelsLast = false}};
  MappedLayers chain = afterDropout(layer, withTraining(slopes, layer));
  if (!shape.empty() && shape[0] != nn::kUnknown) chain.back().in.size = shape[0];
  if (std::ranges::count(shape, nn::kUnknown) <= 1) chain.insert(chain.begin(), assumeShape(shape));
  if (from.axes > 0 && from.channelsLast == true && from.stepsAreRows != true) {
    // Its axes and the order of its slopes are those of DL4J's array, so it is given that and hands the channels back.
    const Form stored{.axes = from.axes, .channelsLast = false};
    const Form own{.axes = from.axes, .size = from.size, .channelsLast = true};
    chain.insert(chain.begin(), {rotation(*from.axes, true), {}, stored, Keeps::Nothing});
    chain.push_back({.layer = rotation(*from.axes, false), .out = own, .keeps = Keeps::Nothing, .trails = true});
  }
  return chain;
}

}  // namespace

Keys windowOf(const Object& layer, size_t axes, const char* kernelKey, const char* modeKey) {
  return {{"kernel", perAxis(layer, kernelKey, axes)},
          {"stride", perAxis(layer, "stride", axes)},
          {"dilation", perAxis(layer, "dilation", axes)},
          {"padding", perAxis(layer, "padding", axes)},
          {"mode", layer.find(modeKey) ? enumAt<nn::ConvolutionMode>(layer, modeKey) : Node()},
          {"partial_windows", axes == 1 ? Node(true) : Node()}};
}

const Table<Mapper>& spatialLayers() {
  static const Table<Mapper> kMappers{
      {"Convolution1D", convolution1d},
      {"Convolution", convolution<2>},
      {"Convolution2D", convolution<2>},
      {"Convolution3D", convolution<3>},
      {"Deconvolution2D", deconvolution<2>},
      {"Deconvolution3D", deconvolution<3>},
      {"DepthwiseConvolution2D", [](const Object& layer, const Form&) { return filter(layer, "depthwise_conv", 2); }},
      {"SeparableConvolution2D", separableConvolution},
      {"LocallyConnected1D", locallyConnected<1>},
      {"LocallyConnected2D", locallyConnected<2>},
      {"Subsampling1D", subsampling<1>},
      {"Pooling1D", subsampling<1>},
      {"Subsampling", subsampling<2>},
      {"Pooling2D", subsampling<2>},
      {"Subsampling3D", subsampling<3>},
      {"GlobalPooling", globalPooling},
      {"Upsampling1D", upsampling<1>},
      {"Upsampling2D", upsampling<2>},
      {"Upsampling3D", upsampling<3>},
      {"ZeroPadding1D", zeroPadding<1>},
      {"ZeroPadding", zeroPadding<2>},
      {"ZeroPadding3D", zeroPadding<3>},
      {"Cropping1D", cropping<1>},
      {"Cropping2D", cropping<2>},
      {"Cropping3D", cropping<3>},
      {"SpaceToDepth", spaceToDepth},
      {"SpaceToBatch", spaceToBatch},
      {"BatchNormalization", batchNorm},
      {"LocalResponseNormalization", localResponseNorm},
      {"PReLU", prelu},
  };
  return kMappers;
}

}  // namespace dl4cpp::interop::dl4j
