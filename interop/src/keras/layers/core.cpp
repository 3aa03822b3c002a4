#include "dl4cpp/nn/layers/core.h"

#include <algorithm>
#include <numeric>

#include "dl4cpp/nn/layers/arrays.h"
#include "dl4cpp/nn/layers/convolution.h"
#include "dl4cpp/nn/layers/dropout.h"
#include "dl4cpp/nn/layers/masked.h"
#include "dl4cpp/nn/layers/normalization.h"
#include "dl4cpp/nn/layers/prelu.h"
#include "keras/activations.h"
#include "keras/shapes.h"
#include "keras/table.h"

// These map dense layers, activations, dropout, normalisation and reshaping.
namespace dl4cpp::interop::keras {
namespace {

constexpr double kMinNorm = 1e-12;

Values dense(LayerCall& call) {
  const Value x = call.arranged(call.input(), kLast);
  const int64_t units = call.config().integer("units");
  if (x.rank() <= 3) {
    call.takeParameter("W", "kernel", {0, 1});
    return {addActivated(call, nn::Dense().nOut(units).hasBias(call.takeBias()), x)};
  }
  // nn::Dense would flatten an image.
  nd::Tensor kernel = call.nextArray(2).transpose();
  while (kernel.rank() < x.rank()) kernel = kernel.expandDims(kernel.rank());
  call.setParameter("W", kernel);
  call.regularize("W", "kernel", {.order = {1, 0}});
  const auto pointwise = [&](auto layer) -> nn::AnyLayer {
    return layer.kernelSize(1).nOut(units).hasBias(call.takeBias());
  };
  return {addActivated(call, x.rank() == 4 ? pointwise(nn::Conv2D()) : pointwise(nn::Conv3D()), x)};
}

Values identity(LayerCall& call) {
  return {call.add("", nn::ActivationLayer(nn::Activation::Identity), {call.input()})};
}

Values activityRegularization(LayerCall& call) {
  const nn::Penalty penalty{.l1 = call.config().number("l1", 0), .l2 = call.config().number("l2", 0) * 2};
  // Some versions also list the two as the regularizer that any layer may have.
  if (call.config().node().find("activity_regularizer") == nullptr) call.penalize(call.input(), penalty);
  return identity(call);
}

Values activation(LayerCall& call) { return {activated(call, call.input(), activationOf(call))}; }

Values activationLayer(LayerCall& call) {
  return {activated(call, call.input(), layerActivation(call.layer().type, call.config()).value())};
}

Values softmax(LayerCall& call) {
  const nd::Axes axes = call.config().integers("axis");
  if (axes.size() > 1) throw UnsupportedError("a softmax over several axes is not supported.");
  const Value x = call.arranged(call.input(), axes.empty() ? kLast : axes[0]);
  const Values given = call.tensors(call.argument("mask", 1), x.rank());
  const auto apply = [&](const Value& logits) {
    return call.endingInActivation(call.add("softmax", nn::ActivationLayer(nn::Activation::Softmax), {logits}));
  };
  if (given.empty()) return {apply(x)};
  if (given[0].rank() != x.rank()) throw UnsupportedError("its mask must have as many axes as its input.");
  const Value shares = apply(chosen(call, given[0], x, rescaled(call, given[0], 0, -1e9)));
  return {call.version().atLeast(3, 10) ? combined(call, nn::ElementWise::Op::Product, {shares, given[0]}) : shares};
}

/// Returns the axes of a stored array that has those of an example of x, in the order that the vertex has them.
nd::Axes vertexOrder(const Value& x) {
  nd::Axes order(x.rank() - 1);
  for (int64_t axis = 1; axis < x.rank(); ++axis) order[x.vertexAxis(axis) - 1] = axis - 1;
  return order;
}

Values prelu(LayerCall& call) {
  const Value x = call.input();
  call.takeParameter("W", "alpha", vertexOrder(x));
  return {call.add("", nn::PReLU().sharedAxes(x.vertexAxes(call.config().integers("shared_axes"))), {x})};
}

/// Returns the axes of x's vertex along which `noise_shape` has size 1, and so repeats its draws.
nd::Axes sharedAxes(const nd::Shape& noise, const Value& x) {
  if (std::ssize(noise) > x.rank()) throw InputError(str("its noise_shape, ", noise, ", does not fit ", x.shape, '.'));
  nd::Axes axes;
  for (int64_t axis = 0; axis < x.rank() && !noise.empty(); ++axis) {
    const int64_t place = axis - (x.rank() - std::ssize(noise));
    if (place < 0 || noise[place] == 1) axes.push_back(axis == 0 ? 0 : x.vertexAxis(axis));
  }
  return axes;
}

template <nn::Dropout::Kind kKind>
Values dropout(LayerCall& call) {
  using enum nn::Dropout::Kind;
  const Value x = kKind == Spatial ? call.arranged(call.input(), call.channelAxis()) : call.input();
  nn::DropoutLayer layer = nn::DropoutLayer().dropoutType(kKind).dropRate(call.config().number("rate", 0));
  if (kKind == Plain || kKind == Spatial) layer.sharedAxes(sharedAxes(call.config().integers("noise_shape"), x));
  return {call.withMode(call.add("", layer, {x}))};
}

Values gaussianNoise(LayerCall& call) {
  return {call.withMode(call.add("", nn::GaussianNoise(call.config().number("stddev", 0)), {call.input()}))};
}

Arrays gainAndShift(const Layer& layer) {
  return {size_t{layer.config.flag("scale", true)} + size_t{layer.config.flag("center", true)}};
}

/// Takes gamma and beta, and gives the layer the settings that all normalisations have.
template <class Norm>
Norm normalization(LayerCall& call, const nd::Axes& order = {0},
                   const std::function<nd::Tensor(const nd::Tensor&)>& arrange = std::identity()) {
  const Config& config = call.config();
  if (config.flag("scale", true)) call.setParameter("gamma", arrange(call.nextArray()));
  if (config.flag("center", true)) call.setParameter("beta", arrange(call.nextArray()));
  for (const char* name : {"gamma", "beta"}) call.regularize(name, name, {order});
  return Norm()
      .epsilon(config.number("epsilon", 1e-3))
      .hasGamma(config.flag("scale", true))
      .hasBeta(config.flag("center", true));
}

Value withOneAxisAsChannels(LayerCall& call) {
  const nd::Axes axes = call.config().integers("axis");
  if (axes.size() > 1) throw UnsupportedError("its statistics vary along several axes, and only one is supported.");
  return call.arranged(call.input(), axes.empty() ? kLast : axes[0]);
}

/// Tells whether Keras 2 hands the layer to TensorFlow's fused kernel, which takes no mask.
bool isFused(const LayerCall& call, const Value& x) {
  const bool synchronized = call.config().flag("synchronized") || call.layer().type.starts_with("Sync");
  const bool wide = call.layer().weights.back().dtype() == nd::DataType::Float64;
  const bool outerAxis = x.channelAxis == 1 || x.isChannelsLast();
  return call.config().flag("fused", true) && !call.keras3() && x.rank() >= 4 && outerAxis && !synchronized && !wide;
}

Values batchNormalization(LayerCall& call) {
  const Value x = withOneAxisAsChannels(call);
  const bool fused = isFused(call, x);
  nn::BatchNorm layer = normalization<nn::BatchNorm>(call).decay(call.config().number("momentum", 0.99));
  layer.unbiasedVariance(fused || call.version().isStandalone());
  call.setParameter("mean", call.nextArray());
  call.setParameter("var", call.nextArray());

  // The statistics of a batch leave out its masked steps. A frozen layer takes none, whatever its call was given.
  auto mask = call.receivedMask();
  if (fused || call.frozen() || !call.version().atLeast(2, 12)) mask = nullptr;
  const bool ofSteps = mask && x.rank() == 3 && mask->rank() == 2 && x.isChannelsLast();
  if (mask && !ofSteps) call.refuseTraining("a mask other than one of steps");
  const Value y = ofSteps ? call.add("", nn::Masked(layer.zeroesMasked(false)), {x, *mask}) : call.add("", layer, {x});
  return {call.frozen() ? y : call.withMode(y)};
}

nd::Axes sortedAxes(const LayerCall& call, const Value& x) {
  nd::Axes axes = integersOf(call.config().at("axis"));
  for (int64_t& axis : axes) axis = x.checkedAxis(axis);
  std::ranges::sort(axes);
  return axes;
}

/// Returns the positions in some sorted `axes` of `x`, with that of the channels first.
nd::Axes orderAlong(const Value& x, const nd::Axes& axes) {
  nd::Axes order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](int64_t position) { return axes[position] == x.channelAxis; });
  return order;
}

/// Returns an array with a value for each place along some sorted axes of `x`, with the channels first.
nd::Tensor alongAxes(const nd::Tensor& stored, const Value& x, const nd::Axes& axes) {
  nd::Shape sizes;
  for (const int64_t axis : axes) sizes.push_back(x.shape[axis]);
  return stored.reshape(sizes).permute(orderAlong(x, axes));
}

Values layerNormalization(LayerCall& call) {
  const Value x = call.input();
  const nd::Axes axes = sortedAxes(call, x);
  const auto arrange = [&](const nd::Tensor& stored) { return alongAxes(stored, x, axes); };
  return {call.add("", normalization<nn::LayerNorm>(call, orderAlong(x, axes), arrange).axes(x.vertexAxes(axes)), {x})};
}

Values rmsNormalization(LayerCall& call) {
  // Many people's own layers have this name and another formula, and an HDF5 file does not say whose it is.
  if (!call.keras3() || call.config().find("axis") == nullptr) {
    throw UnsupportedError("it is a custom layer with the name of one of Keras's.");
  }
  const Value x = call.input();
  const nd::Axes axes = sortedAxes(call, x);
  // Keras lines the scale up with the last axes, whichever the mean is taken over.
  if (axes.empty() || axes[0] != x.rank() - std::ssize(axes)) {
    throw UnsupportedError("it normalizes over axes other than the last ones.");
  }
  call.setParameter("gamma", alongAxes(call.nextArray(), x, axes));
  return {call.add("", nn::RMSNorm().axes(x.vertexAxes(axes)).epsilon(call.config().number("epsilon", 1e-6)), {x})};
}

Values groupNormalization(LayerCall& call) {
  const Value x = withOneAxisAsChannels(call);
  const int64_t groups = call.config().integer("groups", 32);
  return {call.add("", normalization<nn::GroupNorm>(call).groups(groups == -1 ? x.shape[x.channelAxis] : groups), {x})};
}

Values unitNormalization(LayerCall& call) {
  const Value x = call.input();
  const nd::Axes axes = x.vertexAxes(integersOf(call.config().at("axis")));
  return {call.add("", nn::L2Normalize().axes(axes).epsilon(kMinNorm), {x})};
}

Values fixedNormalization(LayerCall& call) {
  const Value x = call.input();
  const nd::Axes axes = call.config().integers("axis");
  nd::Shape spread(x.rank() - 1, 1);
  for (const int64_t axis : axes) spread[x.checkedAxis(axis) - 1] = x.shape[x.checkedAxis(axis)];
  if (std::ranges::count(spread, nn::kUnknown) > 0) throw InputError("the sizes along its axes must be known.");
  nd::Shape kept;
  for (int64_t axis = 1; axis < x.rank(); ++axis) {
    if (std::ranges::count(x.vertexAxes(axes), x.vertexAxis(axis)) > 0) kept.push_back(x.shape[axis]);
  }
  for (const auto& [name, key] : {std::pair{"mean", "mean"}, {"var", "variance"}}) {
    const nd::Tensor given = call.config().find("mean") != nullptr ? arrayOf(call.config().at(key)) : call.nextArray();
    const nd::Tensor all = given.size() == nd::elementCount(kept) ? given : given.broadcastTo(kept);
    call.setParameter(name, all.reshape(spread).permute(vertexOrder(x)));
  }
  if (call.config().find("mean") == nullptr) call.nextArray();  // The count matters only while the layer adapts.
  return {call.add("", nn::Standardize().axes(x.vertexAxes(axes)).inverse(call.config().flag("invert")), {x})};
}

Values rescaling(LayerCall& call) {
  const Value x = call.input();
  // Under a global setting that the file does not have, Keras 3 lays a list along axis 1. So the sizes must tell.
  const auto constant = [&](const char* key) {
    nd::Tensor array = arrayOf(call.config().at(key));
    if (array.rank() != 1 || array.size() == 1 || x.rank() != 4 || array.size() != x.shape[1]) return array;
    if (array.size() != x.shape.back()) return array.reshape({-1, 1, 1});
    if (call.keras3() && x.channelAxis == 1)
      throw UnsupportedError(str("its ", key, " may be for axis 1 or 3 of ", x.shape, '.'));
    return array;
  };
  return {affine(call, x, constant("scale"), constant("offset"))};
}

Values flatten(LayerCall& call) {
  Value x = call.input();
  if (call.channelAxis() == 1 && x.rank() > 2) {
    nd::Axes order;
    for (int64_t axis = 2; axis < x.rank(); ++axis) order.push_back(axis);
    order.push_back(1);
    x = permuted(call, x, order);
  }
  return {call.add("", nn::Flatten(), {call.arranged(x, 1)}, 1)};
}

using Kind = nn::Dropout::Kind;

constexpr Mapper kCoreMappers[] = {
    {"Dense", "`dense`, or on images a pointwise convolution", dense, Masks::Kept, kernelsAndBias<1>},
    {"Activation", "`activation`", activation, Masks::Kept},
    {"ReLU LeakyReLU ELU ThresholdedReLU", "`activation`", activationLayer, Masks::Kept},
    {"Softmax", "`activation`, along any one axis", softmax, Masks::Kept},
    {"PReLU", "`prelu`", prelu, Masks::Kept, [](const Layer&) { return Arrays{1}; }},
    {"Dropout", "`dropout`", dropout<Kind::Plain>, Masks::Kept},
    {"SpatialDropout1D SpatialDropout2D SpatialDropout3D", "`dropout`", dropout<Kind::Spatial>, Masks::Kept},
    {"GaussianDropout", "`dropout`", dropout<Kind::Gaussian>, Masks::Kept},
    {"AlphaDropout", "`dropout`", dropout<Kind::Alpha>, Masks::Kept},
    {"GaussianNoise", "`gaussian_noise`", gaussianNoise, Masks::Kept},
    {"Identity", "the identity", identity, Masks::KeptByKeras3},
    {"ActivityRegularization", "the identity, and `activity_penalty`", activityRegularization, Masks::Kept},
    {"BatchNormalization SyncBatchNormalization", "`batch_norm`, along any one axis", batchNormalization, Masks::Kept,
     [](const Layer& layer) { return Arrays{gainAndShift(layer).trained, 2}; }},
    {"LayerNormalization", "`layer_norm`", layerNormalization, Masks::Kept, gainAndShift},
    {"RMSNormalization", "`rms_norm`, over the last axes", rmsNormalization, Masks::Dropped,
     [](const Layer&) { return Arrays{1}; }},
    {"GroupNormalization", "`group_norm`", groupNormalization, Masks::Kept, gainAndShift},
    {"UnitNormalization", "`l2_normalize`", unitNormalization, Masks::Kept},
    {"Normalization", "`standardize`", fixedNormalization, Masks::KeptByKeras3,
     [](const Layer& layer) { return Arrays{0, layer.config.find("mean") != nullptr ? 0U : 3U}; }},
    {"Rescaling", "`rescale`", rescaling, Masks::KeptByKeras3},
    {"Flatten", "`flatten`, in Keras's order", flatten},
    {"Reshape", "`reshape`",
     [](LayerCall& call) { return Values{reshaped(call, call.input(), call.config().integers("target_shape"))}; }},
    {"Permute", "`permute`",
     [](LayerCall& call) { return Values{permuted(call, call.input(), call.config().integers("dims"))}; }},
};

}  // namespace

std::span<const Mapper> coreMappers() { return kCoreMappers; }

}  // namespace dl4cpp::interop::keras
