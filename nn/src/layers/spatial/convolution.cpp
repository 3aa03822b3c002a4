#include "dl4cpp/nn/layers/convolution.h"

#include <algorithm>

#include "layers/spatial/filters.h"
#include "layers/spatial/geometry.h"

namespace dl4cpp::nn {
namespace {

constexpr const char* kConv =
    "Cross-correlates its input with n_out filters. Parameters: `b` [n_out], `W` [n_out, n_in / groups, kernel...].";
constexpr const char* kDepthwise =
    "Filters each channel by itself. Filter m of channel c gives channel c × depth_multiplier + m, so n_out is not "
    "needed. Parameters: `b` [n_in × depth_multiplier], `W` [kernel..., n_in, depth_multiplier].";
constexpr const char* kSeparable =
    "A depthwise convolution, then a pointwise one. Parameters: `b` [n_out], `W` [depth_multiplier, n_in, kernel...], "
    "`pW` [n_out, n_in × depth_multiplier, 1...].";
constexpr const char* kLocallyConnected =
    "A convolution with filters of its own at each position, which ties it to one size of input. Parameters: `W` "
    "[positions, n_in × kernel cells, n_out], `b` [n_out].";

const bool kHasConvolution = Layer::registry().add<Conv1D>("conv1d", kConv) &&
                             Layer::registry().add<Conv2D>("conv2d", kConv) &&
                             Layer::registry().add<Conv3D>("conv3d", kConv) &&
                             Layer::registry().add<DepthwiseConv1D>("depthwise_conv1d", kDepthwise) &&
                             Layer::registry().add<DepthwiseConv2D>("depthwise_conv2d", kDepthwise) &&
                             Layer::registry().add<SeparableConv1D>("separable_conv1d", kSeparable) &&
                             Layer::registry().add<SeparableConv2D>("separable_conv2d", kSeparable) &&
                             Layer::registry().add<LocallyConnected1D>("locally_connected1d", kLocallyConnected) &&
                             Layer::registry().add<LocallyConnected2D>("locally_connected2d", kLocallyConnected);

/// Such a window can go on where the last segment of a sequence ended.
bool continuesSegments(const detail::Window& window) {
  return window.mode == ConvolutionMode::Causal && window.stride[0] == 1 && window.kernel[0] > 1;
}

/// Gives `x` with the end of the segment before it in place of the causal padding.
nd::Tensor withHistory(Pass& pass, const nd::Tensor& x, nd::Sliding& sliding) {
  const int64_t steps = std::exchange(sliding.padBefore[0], 0);
  const nd::Tensor history = pass.state("history");
  nd::Tensor whole = history.defined() ? nd::concat({history, x}, 2) : nd::pad(x, {0, 0, steps}, {0, 0, 0});
  pass.setState("history", whole.slice(2, x.dim(2)));
  return whole;
}

/// Filters each channel of `x` by its weights [channels, multiplier, kernel...].
nd::Tensor depthwise(const nd::Tensor& x, const nd::Tensor& weights, const nd::Tensor& bias,
                     const nd::Sliding& sliding) {
  const nd::Shape grouped = joined({weights.dim(0) * weights.dim(1), 1}, Extent::of(weights).sizes);
  return nd::convolution(x, weights.reshape(grouped), bias, sliding, /*groups=*/x.dim(1));
}

}  // namespace

namespace detail {

void FilterLayer::fields(Fields& f) {
  window_.fields(f);
  FeedForwardLayer::fields(f);
}

InputType FilterLayer::setUp(Setup& setup) {
  const InputType input = spatialInput(setup, window_.rank);
  complete(window_, setup);
  const nd::Shape positions = place(window_, Extent::of(setup, input)).positions;
  if (continuesSegments(window_)) setup.state("history");
  return {declare(setup, input, positions), positions};
}

nd::Tensor FilterLayer::forward(Pass& pass) const {
  nd::Tensor x = applyMask(pass.input(), pass.mask());
  nd::Sliding sliding = place(window_, Extent::of(x)).sliding;
  const nd::Tensor mask = outputMask(pass, window_, sliding);
  pass.setMask(mask);
  if (pass.carriesState() && continuesSegments(window_)) x = withHistory(pass, x, sliding);
  return applyMask(activate(pass, filter(pass, x, sliding)), mask);
}

void ConvLayer::fields(Fields& f) {
  FilterLayer::fields(f);
  groupsField(f, groups_);
}

int64_t ConvLayer::declare(Setup& setup, const InputType& input, const nd::Shape& /*positions*/) {
  const auto [nIn, nOut] = sizes(setup, input);
  checkGroups(setup, groups_, nIn, nOut);
  if (hasBias_) setup.bias("b", {nOut});
  setup.weight("W", joined({nOut, nIn / groups_}, window_.kernel), fansOf(window_, nIn / groups_, nOut / groups_));
  return nOut;
}

nd::Tensor ConvLayer::filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const {
  return nd::convolution(x, pass.parameter("W"), pass.parameter("b"), sliding, groups_);
}

void DepthwiseConvLayer::fields(Fields& f) {
  FilterLayer::fields(f);
  f("depth_multiplier", depthMultiplier_, "The filters for each channel.").atLeast(1).atMost(kMaxSize);
}

int64_t DepthwiseConvLayer::declare(Setup& setup, const InputType& input, const nd::Shape& /*positions*/) {
  // The size of the output follows from the input, and must follow it again when transfer learning changes that.
  const std::optional<int64_t> given = std::exchange(nOut_, 1);
  const int64_t nIn = sizes(setup, input).nIn;
  nOut_.reset();
  const int64_t nOut = nd::elementCount({nIn, depthMultiplier_});
  if (given.value_or(nOut) != nOut) {
    setup.fail("n_out", str("n_out is ", *given, ", but ", nIn, " channels with depth_multiplier ", depthMultiplier_,
                            " give ", nOut, ". Leave n_out out."));
  }
  if (hasBias_) setup.bias("b", {nOut});
  setup.weight("W", joined(window_.kernel, {nIn, depthMultiplier_}), fansOf(window_, nIn, depthMultiplier_));
  return nOut;
}

nd::Tensor DepthwiseConvLayer::filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const {
  return depthwise(x, pass.parameter("W").moveAxis(-1, 0).moveAxis(-1, 0), pass.parameter("b"), sliding);
}

int64_t SeparableConvLayer::declare(Setup& setup, const InputType& input, const nd::Shape& /*positions*/) {
  const auto [nIn, nOut] = sizes(setup, input);
  const int64_t between = nd::elementCount({nIn, depthMultiplier_});
  if (hasBias_) setup.bias("b", {nOut});
  setup.weight("W", joined({depthMultiplier_, nIn}, window_.kernel), fansOf(window_, nIn, depthMultiplier_));
  setup.weight("pW", joined({nOut, between}, nd::Shape(window_.rank, 1)), Fans::of(between, nOut));
  return nOut;
}

nd::Tensor SeparableConvLayer::filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const {
  return nd::convolution(depthwise(x, pass.parameter("W").transpose(0, 1), {}, sliding), pass.parameter("pW"),
                         pass.parameter("b"));
}

void LocallyConnectedLayer::fields(Fields& f) {
  FilterLayer::fields(f);
  f("bias_per_position", biasPerPosition_, "Whether `b` is [n_out, positions...], as in Keras.");
  if (window_.rank == 2) {
    f("transposed_positions", transposedPositions_,
      "Whether windows are counted down the columns but their results stored along the rows, as in DL4J since "
      "1.0.0-M1.");
  }
}

int64_t LocallyConnectedLayer::declare(Setup& setup, const InputType& input, const nd::Shape& positions) {
  if (std::ranges::count(positions, kUnknown) > 0) {
    setup.fail("inputs", str("it has filters for each position, so it needs an input of a fixed size, but has ", input,
                             " from ", quote(setup.inputName()), ". Give all the sizes of the network's input."));
  }
  inputExtent_ = input.extent;
  const auto [nIn, nOut] = sizes(setup, input);
  setup.weight("W", {nd::elementCount(positions), nd::elementCount(joined({nIn}, window_.kernel)), nOut},
               fansOf(window_, nIn, nOut));
  if (hasBias_) setup.bias("b", joined({nOut}, biasPerPosition_ ? positions : nd::Shape()));
  return nOut;
}

nd::Tensor LocallyConnectedLayer::forward(Pass& pass) const {
  if (const Extent given = Extent::of(pass.input()); given.sizes != inputExtent_) {
    throw InputError(str("its filters are for an input of size ", sizesText(inputExtent_), ", but this one has size ",
                         given, ". Pad or cut it to that size."));
  }
  return FilterLayer::forward(pass);
}

nd::Tensor LocallyConnectedLayer::filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const {
  nd::Tensor weights = pass.parameter("W");
  if (transposedPositions_) {
    const nd::Shape positions = place(window_, Extent::of(x)).positions;
    weights = weights.reshape({positions[1], positions[0], -1}).transpose(0, 1).reshape(weights.shape());
  }
  const nd::Tensor bias = pass.parameter("b");
  nd::Tensor y = nd::locallyConnected(x, weights, biasPerPosition_ ? nd::Tensor() : bias, window_.kernel, sliding);
  if (transposedPositions_) y = y.transpose(2, 3).reshape(y.shape());
  return hasBias_ && biasPerPosition_ ? y + bias : y;
}

}  // namespace detail
}  // namespace dl4cpp::nn
