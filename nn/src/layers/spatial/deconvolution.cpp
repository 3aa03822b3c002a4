#include <algorithm>

#include "dl4cpp/nn/layers/convolution.h"
#include "layers/spatial/filters.h"
#include "layers/spatial/geometry.h"
#include "network/layer_error.h"

namespace dl4cpp::nn {
namespace {

constexpr const char* kDeconv =
    "A transposed convolution, which enlarges its input by the stride. Parameters: `b` [n_out], `W` [n_in, n_out / "
    "groups, kernel...], which in three dimensions is [kernel..., n_out / groups, n_in].";

const bool kHasDeconvolution = Layer::registry().add<Deconv1D>("deconv1d", kDeconv) &&
                               Layer::registry().add<Deconv2D>("deconv2d", kDeconv) &&
                               Layer::registry().add<Deconv3D>("deconv3d", kDeconv);

/// Here padding is cut from the output.
Placement placeTransposed(const detail::Window& window, const nd::Shape& outputPadding, const Extent& input) {
  Placement placement{slidingWithSides(window.padding), nd::Shape(window.rank, kUnknown)};
  placement.sliding.stride = window.stride;
  placement.sliding.dilation = window.dilation;
  const nd::Shape span = spanOf(window);
  for (size_t i = 0; i < window.rank; ++i) {
    int64_t& before = placement.sliding.padBefore[i];
    int64_t& after = placement.sliding.padAfter[i];
    const int64_t overlap = span[i] - window.stride[i];
    if (padsItself(window)) {
      before = window.mode == ConvolutionMode::Causal ? 0 : std::max<int64_t>(overlap, 0) / 2;
      after = overlap - before;
    }
    after -= outputPadding[i];
    if (input.sizes[i] == kUnknown) continue;
    placement.positions[i] = nd::elementCount({input.sizes[i], window.stride[i]}) + (overlap - before - after);
    if (placement.positions[i] < 1) {
      throw KeyError("padding", str("padding ", window.padding, " leaves nothing of the output for its input, ", input,
                                    ". Use less padding."));
    }
  }
  return placement;
}

/// Gives the mask of a sequence that a transposed convolution has enlarged to `length` steps.
nd::Tensor enlargedMask(const nd::Tensor& mask, const detail::Window& window, const nd::Sliding& sliding,
                        int64_t length) {
  if (window.partialWindows) {
    const nd::Tensor cells = nd::ones({1, 1, window.kernel[0]}, mask.dtype());
    return nd::greater(nd::transposedConvolution(nd::abs(mask).expandDims(1), cells, {}, sliding).squeeze({1}), 0);
  }
  const nd::Tensor repeated = nd::repeat(mask, window.stride[0], 1);
  return resizedMask(repeated, length - repeated.dim(1));
}

}  // namespace

namespace detail {

void DeconvLayer::fields(Fields& f) {
  window_.fields(f);
  FeedForwardLayer::fields(f);
  groupsField(f, groups_);
  f("output_padding", outputPadding_, "Lengthens the output at the end of each axis.").atLeast(0).atMost(kMaxSize);
}

InputType DeconvLayer::setUp(Setup& setup) {
  const InputType input = spatialInput(setup, window_.rank);
  complete(window_, setup);
  fillAxes(setup, "output_padding", outputPadding_, window_.rank);
  const auto [nIn, nOut] = sizes(setup, input);
  checkGroups(setup, groups_, nIn, nOut);
  if (hasBias_) setup.bias("b", {nOut});
  // DL4J lays a volume's weights out differently from an image's.
  const nd::Shape shape =
      window_.rank == 3 ? joined(window_.kernel, {nOut / groups_, nIn}) : joined({nIn, nOut / groups_}, window_.kernel);
  setup.weight("W", shape, fansOf(window_, nIn / groups_, nOut / groups_));
  return {nOut, placeTransposed(window_, outputPadding_, Extent::of(setup, input)).positions};
}

nd::Tensor DeconvLayer::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const auto [sliding, positions] = placeTransposed(window_, outputPadding_, Extent::of(x));
  nd::Tensor mask = pass.mask();
  if (mask.defined() && window_.rank == 1) mask = enlargedMask(mask, window_, sliding, positions[0]);
  pass.setMask(mask);
  const nd::Tensor weights = window_.rank == 3 ? pass.parameter("W").permute({4, 3, 0, 1, 2}) : pass.parameter("W");
  return applyMask(activate(pass, nd::transposedConvolution(x, weights, pass.parameter("b"), sliding, groups_)), mask);
}

}  // namespace detail
}  // namespace dl4cpp::nn
