#pragma once

#include "dl4cpp/nn/layers/window.h"

// This is the arithmetic of sizes that convolutions, pooling and resizing share. An extent is a shape without its
// examples and channels, and may hold kUnknown.
namespace dl4cpp::nn {

/// Bounds every kernel, stride, dilation, padding and factor, so that their products cannot overflow.
inline constexpr int64_t kMaxSize = 1'000'000;

/// An input's extent, and where it comes from if a message should say so.
struct Extent {
  static Extent of(const nd::Tensor& x) { return {{x.shape().begin() + 2, x.shape().end()}}; }
  static Extent of(const Setup& setup, const InputType& input) { return {input.extent, setup.inputName()}; }

  nd::Shape sizes;
  std::string source;
};

/// Gives text such as `12x12 from "pool1"`.
std::string toString(const Extent& extent);
/// Gives text such as `3x3`.
std::string sizesText(const nd::Shape& sizes);

/// Gives the input as a sequence, an image or a volume, by its number of spatial axes.
InputType spatialInput(Setup& setup, size_t rank);

/// Spells out the setting `key` with a value for each axis.
void fillAxes(const Setup& setup, std::string_view key, nd::Shape& values, size_t rank);
/// Spells out the setting `key` with two values for each axis.
void fillSides(const Setup& setup, std::string_view key, nd::Shape& values, size_t rank);
/// Gives the padding of a `Sliding` from what `fillSides` left.
nd::Sliding slidingWithSides(const nd::Shape& sides);

/// Fills in the window's defaults and spells out its sizes, as the functions below expect.
void complete(detail::Window& window, const Setup& setup);

/// Gives the kernel's sizes with the gaps that dilation leaves.
nd::Shape spanOf(const detail::Window& window);

/// Tells whether the mode chooses the padding.
bool padsItself(const detail::Window& window);

struct Placement {
  nd::Sliding sliding;
  nd::Shape positions;  ///< This is the extent of the output.
};

/// Lays the window over an input. Throws if it does not fit.
Placement place(const detail::Window& window, const Extent& input);

/// Gives a sequence's mask [B, T] after padding, or after a kernel at stride 1, has changed its length by `change`. A
/// run of real steps changes by as much.
nd::Tensor resizedMask(const nd::Tensor& mask, int64_t change);

/// Gives the mask of the output of `window` over `pass.input()`, or none.
nd::Tensor outputMask(const Pass& pass, const detail::Window& window, const nd::Sliding& sliding);

}  // namespace dl4cpp::nn
