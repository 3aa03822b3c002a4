#include "layers/spatial/geometry.h"

#include <algorithm>

#include "network/layer_error.h"

namespace dl4cpp::nn {
namespace {

[[noreturn]] void failToFit(const detail::Window& window, const Extent& input) {
  const nd::Shape span = spanOf(window);
  const bool padded = std::ranges::max(window.padding) > 0;
  throw KeyError("kernel", str("kernel ", sizesText(window.kernel),
                               span == window.kernel ? "" : str(", dilated to ", sizesText(span), ','),
                               " is larger than its input, ", input, padded ? ", and its padding" : "",
                               ". Use a smaller kernel or mode: same."));
}

[[noreturn]] void failStrictly(const detail::Window& window, const Extent& input) {
  throw KeyError("mode", str("kernel ", sizesText(window.kernel), " at stride ", sizesText(window.stride),
                             " leaves part of its input, ", input,
                             ", unread, which mode: strict forbids. Use mode: truncate or same."));
}

/// Gives 1 where a window over `mask` [B, T] holds a step that is not 0.
nd::Tensor anyInWindow(const nd::Tensor& mask, const nd::Shape& kernel, const nd::Sliding& sliding) {
  return nd::maximum(nd::maxPool(nd::abs(mask).expandDims(1), kernel, sliding).squeeze({1}), 0);
}

}  // namespace

void detail::Window::fields(Fields& f) {
  const bool pools = stride.empty();
  Field& size = f("kernel", kernel, "The size of the window: one for all axes, or one for each.");
  size.atLeast(1).atMost(kMaxSize);
  if (kernel.empty()) size.required();
  f("stride", stride, pools ? "The step between windows; by default the kernel." : "The step between windows.")
      .atLeast(1)
      .atMost(kMaxSize);
  f("dilation", dilation, "The step between the cells of a window.").atLeast(1).atMost(kMaxSize);
  f("padding", padding, "For all sides, for each axis, or before and after each axis. Not used by same and causal.")
      .atLeast(0)
      .atMost(kMaxSize);
  f("mode", mode, "By default the network's convolution_mode, or else truncate.");
  if (rank == 1 && slidesOverTime) {
    f("partial_windows", partialWindows,
      "Whether masked steps count as zeros and any real step makes its window real, as in DL4J.");
  }
}

std::string sizesText(const nd::Shape& sizes) {
  return toString(InputType{sizes.at(0), {sizes.begin() + 1, sizes.end()}});
}

std::string toString(const Extent& extent) {
  return sizesText(extent.sizes) + (extent.source.empty() ? "" : " from " + quote(extent.source));
}

InputType spatialInput(Setup& setup, size_t rank) { return setup.inputAs({static_cast<InputType::Kind>(rank)}); }

void fillAxes(const Setup& setup, std::string_view key, nd::Shape& values, size_t rank) {
  if (values.size() == 1) values = nd::Shape(rank, values[0]);
  if (values.size() != rank) {
    setup.fail(key, str(key, " is ", values, ", but takes one number", rank > 1 ? str(" or ", rank) : "", '.'));
  }
}

void fillSides(const Setup& setup, std::string_view key, nd::Shape& values, size_t rank) {
  if (values.size() == 2 * rank) return;
  if (values.size() != 1 && values.size() != rank) {
    setup.fail(key, str(key, " is ", values, ", but takes one number", rank > 1 ? str(", ", rank) : "", " or ",
                        2 * rank, '.'));
  }
  nd::Shape sides;
  for (size_t side = 0; side < 2 * rank; ++side) sides.push_back(values[side / 2 % values.size()]);
  values = sides;
}

nd::Sliding slidingWithSides(const nd::Shape& sides) {
  nd::Sliding sliding;
  for (size_t i = 0; i < sides.size(); ++i) (i % 2 == 0 ? sliding.padBefore : sliding.padAfter).push_back(sides[i]);
  return sliding;
}

void complete(detail::Window& window, const Setup& setup) {
  if (window.stride.empty()) window.stride = window.kernel;
  fillAxes(setup, "kernel", window.kernel, window.rank);
  fillAxes(setup, "stride", window.stride, window.rank);
  fillAxes(setup, "dilation", window.dilation, window.rank);
  fillSides(setup, "padding", window.padding, window.rank);
  if (!window.mode) window.mode = setup.defaults().convolutionMode.value_or(ConvolutionMode::Truncate);
  if (window.mode == ConvolutionMode::Causal && window.rank > 1) {
    setup.fail("mode", "mode: causal is for layers over sequences. Use mode: same or truncate.");
  }
}

nd::Shape spanOf(const detail::Window& window) {
  nd::Shape span;
  for (size_t i = 0; i < window.rank; ++i) span.push_back(window.dilation[i] * (window.kernel[i] - 1) + 1);
  return span;
}

bool padsItself(const detail::Window& window) {
  return window.mode == ConvolutionMode::Same || window.mode == ConvolutionMode::Causal;
}

Placement place(const detail::Window& window, const Extent& input) {
  Placement placement{slidingWithSides(window.padding), nd::Shape(window.rank, kUnknown)};
  placement.sliding.stride = window.stride;
  placement.sliding.dilation = window.dilation;
  const nd::Shape span = spanOf(window);
  for (size_t i = 0; i < window.rank; ++i) {
    const int64_t size = input.sizes[i];
    const int64_t stride = window.stride[i];
    int64_t& before = placement.sliding.padBefore[i];
    int64_t& after = placement.sliding.padAfter[i];
    if (size == kUnknown) continue;
    if (window.mode == ConvolutionMode::Same) {
      const int64_t total = std::max<int64_t>(span[i] - 1 - (size - 1) % stride, 0);
      before = total / 2;
      after = total - before;
    } else if (window.mode == ConvolutionMode::Causal) {
      before = span[i] - 1;
      after = 0;
    }
    const int64_t slack = size + (before + after - span[i]);
    if (slack < 0) failToFit(window, input);
    if (window.mode == ConvolutionMode::Strict && slack % stride != 0) failStrictly(window, input);
    placement.positions[i] = slack / stride + 1;
  }
  return placement;
}

nd::Tensor resizedMask(const nd::Tensor& mask, int64_t change) {
  if (change == 0) return mask;
  if (change > 0) return anyInWindow(mask, {change + 1}, {.padBefore = {change}, .padAfter = {change}});
  return 1 - anyInWindow(nd::equal(mask, 0).castTo(mask.dtype()), {1 - change}, {});
}

nd::Tensor outputMask(const Pass& pass, const detail::Window& window, const nd::Sliding& sliding) {
  const nd::Tensor& mask = pass.mask();
  if (!mask.defined() || window.rank > 1) return mask;
  if (window.partialWindows) return anyInWindow(mask, window.kernel, sliding);
  const int64_t change = padsItself(window) ? 0 : window.padding[0] + window.padding[1] - (spanOf(window)[0] - 1);
  return resizedMask(mask, change).slice(1, 0, nd::kEnd, window.stride[0]);
}

}  // namespace dl4cpp::nn
