#include "dl4cpp/nn/layers/pooling.h"

#include <limits>
#include <numeric>

#include "layers/inputs.h"
#include "layers/spatial/geometry.h"

namespace dl4cpp::nn {
namespace {

template <PoolingType Type>
bool addPools(const char* name, const char* description) {
  return Layer::registry().add<Pool<Type, 1>>(str(name, "1d"), description) &&
         Layer::registry().add<Pool<Type, 2>>(str(name, "2d"), description) &&
         Layer::registry().add<Pool<Type, 3>>(str(name, "3d"), description);
}

const bool kHasPooling =
    addPools<PoolingType::Max>("max_pool", "The largest value of each window. Padding is ignored.") &&
    addPools<PoolingType::Avg>("avg_pool", "The mean of each window.") &&
    addPools<PoolingType::Sum>("sum_pool", "The sum of each window.") &&
    addPools<PoolingType::PNorm>("pnorm_pool", "sum(abs(x)^p)^(1/p) over each window.") &&
    Layer::registry().add<GlobalPooling>("global_pool",
                                         "Reduces each channel of a sequence, an image or a volume to one value. "
                                         "Masked steps are left out, and a sequence with no real step gives zeros.");

constexpr double kLowest = -std::numeric_limits<double>::infinity();

/// Gives total^(1/p), with a gradient of 0 in place of infinity at 0.
nd::Tensor root(const nd::Tensor& total, double p) {
  const nd::Tensor isZero = nd::equal(total, 0);
  return nd::where(isZero, 0, nd::pow(nd::where(isZero, 1, total), 1 / p));
}

nd::Tensor sumPool(const nd::Tensor& x, const nd::Shape& kernel, const nd::Sliding& sliding) {
  return nd::averagePool(x, kernel, sliding, /*countPadding=*/true) * nd::elementCount(kernel);
}

/// Gives 1 for each real step of a sequence, as [B, 1, T].
nd::Tensor realSteps(const nd::Tensor& mask) { return nd::notEqual(mask, 0).castTo(mask.dtype()).expandDims(1); }

}  // namespace

std::vector<std::string> enumNames(PoolingType /*type*/) { return {"max", "avg", "sum", "pnorm"}; }

namespace detail {

void PoolLayer::fields(Fields& f) {
  window_.fields(f);
  if (type_ == PoolingType::Avg) f("count_padding", countPadding_, "Whether padded cells count in the divisor.");
  if (type_ == PoolingType::PNorm) f("pnorm", pnorm_, "The power p.").atLeast(1);
}

InputType PoolLayer::setUp(Setup& setup) {
  const InputType input = spatialInput(setup, window_.rank);
  complete(window_, setup);
  const nd::Shape span = spanOf(window_);
  for (size_t side = 0; side < window_.padding.size() && !padsItself(window_); ++side) {
    if (window_.padding[side] >= span[side / 2]) {
      setup.fail("padding", str("padding ", window_.padding, " would fill whole windows of kernel ",
                                sizesText(window_.kernel), ". Use less padding than the kernel's size."));
    }
  }
  return {input.size, place(window_, Extent::of(setup, input)).positions};
}

nd::Tensor PoolLayer::pool(const nd::Tensor& x, const nd::Sliding& sliding) const {
  switch (type_) {
    case PoolingType::Max:
      return nd::maxPool(x, window_.kernel, sliding);
    case PoolingType::Avg:
      return nd::averagePool(x, window_.kernel, sliding, countPadding_);
    case PoolingType::Sum:
      return sumPool(x, window_.kernel, sliding);
    default:
      return root(sumPool(nd::pow(nd::abs(x), pnorm_), window_.kernel, sliding), pnorm_);
  }
}

/// Treats the masked steps, which are zeros in `x`, as padding.
nd::Tensor PoolLayer::poolRealSteps(const nd::Tensor& x, const nd::Tensor& mask, const nd::Sliding& sliding) const {
  const nd::Tensor real = realSteps(mask);
  const nd::Tensor count = sumPool(real, window_.kernel, sliding);
  if (type_ == PoolingType::Max) return nd::where(count, pool(nd::where(real, x, kLowest), sliding), 0);
  if (type_ == PoolingType::Avg && !countPadding_) return sumPool(x, window_.kernel, sliding) / nd::maximum(count, 1);
  return pool(x, sliding);
}

nd::Tensor PoolLayer::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const nd::Sliding sliding = place(window_, Extent::of(x)).sliding;
  const nd::Tensor mask = outputMask(pass, window_, sliding);
  pass.setMask(mask);
  const bool skipsSteps = mask.defined() && window_.rank == 1 && !window_.partialWindows;
  return applyMask(skipsSteps ? poolRealSteps(x, pass.mask(), sliding) : pool(x, sliding), mask);
}

}  // namespace detail

void GlobalPooling::fields(Fields& f) {
  f("pooling", type_, "How the values are reduced.");
  f("pnorm", pnorm_, "The power p in sum(abs(x)^p)^(1/p).").atLeast(1);
  f("collapse_dimensions", collapseDimensions_, "Whether the pooled axes are dropped, or stay with size 1.");
  f("axes", axes_, "Those that are pooled, where 2 is the first after the channels; by default all of those.")
      .atLeast(2);
}

InputType GlobalPooling::setUp(Setup& setup) {
  using Kind = InputType::Kind;
  const InputType input = setup.inputAs({Kind::Recurrent, Kind::Convolutional, Kind::Convolutional3D});
  const nd::Axes pooled = exampleAxes(setup, "axes", axes_);
  InputType output{input.size};
  for (int64_t axis = 0; axis < std::ssize(input.extent); ++axis) {
    const bool isPooled = pooled.empty() || std::ranges::count(pooled, axis + 2) > 0;
    if (!isPooled || !collapseDimensions_) output.extent.push_back(isPooled ? 1 : input.extent[axis]);
  }
  return output;
}

nd::Tensor GlobalPooling::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  nd::Axes axes(x.rank() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  if (!axes_.empty()) axes = axes_;
  const bool keep = !collapseDimensions_;
  // A mask of steps is used up here, and one of whole examples goes on.
  const bool skipsSteps = pass.mask().defined() && x.rank() == 3;
  if (skipsSteps) pass.setMask({});

  if (type_ == PoolingType::Sum) return nd::sum(x, axes, keep);
  if (type_ == PoolingType::PNorm) return root(nd::sum(nd::pow(nd::abs(x), pnorm_), axes, keep), pnorm_);
  if (!skipsSteps) return type_ == PoolingType::Max ? nd::max(x, axes, keep) : nd::mean(x, axes, keep);

  const nd::Tensor real = realSteps(pass.mask());
  const nd::Tensor count = nd::sum(real, axes, keep);
  if (type_ == PoolingType::Avg) return nd::sum(x, axes, keep) / nd::maximum(count, 1);
  return nd::where(count, nd::max(nd::where(real, x, kLowest), axes, keep), 0);
}

}  // namespace dl4cpp::nn
