#pragma once

#include <concepts>

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn::detail {

/// How a layer's kernel slides over a sequence, an image or a volume.
struct Window {
  void fields(Fields& f);

  size_t rank = 0;
  nd::Shape kernel;
  nd::Shape stride{1};
  nd::Shape dilation{1};
  nd::Shape padding{0};
  std::optional<ConvolutionMode> mode;
  bool partialWindows = false;
  bool slidesOverTime = true;  ///< This applies to a window with one axis, which alone can meet a mask.
};

/// `LayerOf` for a `Base` that has a `window_`. Sizes are given as one for all axes or one for each: `kernelSize(3)`,
/// `kernelSize(3, 2)`. A convolution must be given its kernel.
template <class Self, class Base, size_t Rank>
class WindowLayerOf : public LayerOf<Self, Base> {
 public:
  WindowLayerOf() { this->window_.rank = Rank; }

  Self& kernelSize(nd::Shape sizes) { return this->set(this->window_.kernel, std::move(sizes)); }
  Self& kernelSize(std::integral auto... sizes) { return kernelSize({static_cast<int64_t>(sizes)...}); }
  Self& stride(nd::Shape steps) { return this->set(this->window_.stride, std::move(steps)); }
  Self& stride(std::integral auto... steps) { return stride({static_cast<int64_t>(steps)...}); }
  Self& dilation(nd::Shape steps) { return this->set(this->window_.dilation, std::move(steps)); }
  Self& dilation(std::integral auto... steps) { return dilation({static_cast<int64_t>(steps)...}); }
  /// Padding may also be two sizes for each axis, as in top, bottom, left, right. The modes Same and Causal ignore it.
  Self& padding(nd::Shape sizes) { return this->set(this->window_.padding, std::move(sizes)); }
  Self& padding(std::integral auto... sizes) { return padding({static_cast<int64_t>(sizes)...}); }
  /// The default mode is the network's, or else Truncate.
  Self& convolutionMode(ConvolutionMode mode) { return this->set(this->window_.mode, mode); }

  /// Follows DL4J's rule for masks: hidden steps count as zeros, and every window with a real step in it gives a real
  /// one. Otherwise a padded sequence gives the steps that it would give by itself.
  Self& partialWindows(bool value)
    requires(Rank == 1)
  {
    return this->set(this->window_.partialWindows, value);
  }
};

}  // namespace dl4cpp::nn::detail
