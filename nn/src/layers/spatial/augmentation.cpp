#include "dl4cpp/nn/layers/augmentation.h"

#include <numbers>

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using Fill = RandomAffine::Fill;

constexpr nd::DataType kIndex = nd::DataType::Int64;

const bool kHasAugmentation =
    Layer::registry().add<RandomFlip>("random_flip", "Mirrors half of the images, in training only.") &&
    Layer::registry().add<RandomAffine>("random_affine",
                                        "Zooms, rotates and shifts each image, in training only. Each amount is drawn "
                                        "evenly from an interval [low, high].") &&
    Layer::registry().add<ColorJitter>("color_jitter",
                                       "(x - mean) contrast + mean + brightness for each image, in training only. Both "
                                       "are drawn evenly from an interval [low, high].");

InputType imageInput(Setup& setup) { return setup.inputAs({InputType::Kind::Convolutional}); }

/// Draws a number for each image, as [B, 1, 1, 1].
Tensor draw(Pass& pass, const Bounds& bounds) {
  const auto [low, high] = bounds;
  return pass.random().uniform({pass.input().dim(0), 1, 1, 1}, 0, 1, pass.dataType()) * (high - low) + low;
}

/// Gives the index in [0, size) that stands for each of `places`, which are whole numbers.
Tensor inside(const Tensor& places, int64_t size, Fill fill) {
  Tensor index = places.castTo(kIndex);
  if (fill == Fill::Wrap) return nd::floorMod(index, size);
  if (fill != Fill::Reflect) return nd::clip(index, 0, size - 1);
  index = nd::floorMod(index, 2 * size);
  return nd::minimum(index, 2 * size - 1 - index);
}

Tensor interpolate(const Tensor& from, const Tensor& to, const Tensor& share) { return from + (to - from) * share; }

}  // namespace

std::vector<std::string> enumNames(RandomFlip::Mode /*mode*/) { return {"horizontal", "vertical", "either", "both"}; }

void RandomFlip::fields(Fields& f) {
  f("mode", mode_, "Under either, each direction has its own draw, and under both one draw decides on the two.");
}

InputType RandomFlip::setUp(Setup& setup) { return imageInput(setup); }

Tensor RandomFlip::forward(Pass& pass) const {
  if (!pass.training()) return pass.input();
  const auto flipped = [&](const Tensor& x, const nd::Axes& axes) {
    return nd::where(nd::less(draw(pass, {0, 1}), 0.5), nd::reverse(x, axes), x);
  };
  if (mode_ == Mode::Either) return flipped(flipped(pass.input(), {3}), {2});
  return flipped(pass.input(), mode_ == Mode::Both ? nd::Axes{2, 3} : nd::Axes{mode_ == Mode::Vertical ? 2 : 3});
}

std::vector<std::string> enumNames(Fill /*fill*/) { return {"reflect", "wrap", "nearest", "constant"}; }

void RandomAffine::fields(Fields& f) {
  f("rotation", rotation_, "In whole turns, anticlockwise.");
  f("height_shift", heightShift_, "A share of the height, downward.");
  f("width_shift", widthShift_, "A share of the width, to the right.");
  f("height_zoom", heightZoom_, "How many times its height is shown of the image, so that above 1 zooms out.");
  f("width_zoom", widthZoom_, "Likewise. By default the width takes the draw of the height.");
  f("fill", fill_, "What lies outside the image.");
  f("fill_value", fillValue_, "The value outside the image, if the fill is constant.");
  f("interpolation", interpolation_, "How a place between pixels gets its value.");
}

InputType RandomAffine::setUp(Setup& setup) { return imageInput(setup); }

// `images` and the result are [B, H, W, C], and the places [B, H, W, 1].
Tensor RandomAffine::pixelsAt(const Tensor& images, const Tensor& rows, const Tensor& columns) const {
  const int64_t height = images.dim(1);
  const int64_t width = images.dim(2);
  const Tensor examples = nd::arange(0, static_cast<double>(images.dim(0)), 1, kIndex).reshape({-1, 1, 1, 1});
  const Tensor row = inside(rows, height, fill_);
  const Tensor column = inside(columns, width, fill_);
  const Tensor places = (examples * height + row) * width + column;
  Tensor pixels = nd::gather(images.reshape({-1, images.dim(3)}), places.squeeze({3}));
  if (fill_ != Fill::Constant) return pixels;
  const Tensor within = nd::logicalAnd(nd::equal(row, rows.castTo(kIndex)), nd::equal(column, columns.castTo(kIndex)));
  return nd::where(within, pixels, fillValue_);
}

Tensor RandomAffine::forward(Pass& pass) const {
  if (!pass.training()) return pass.input();
  const Tensor images = pass.input().moveAxis(1, -1);
  const auto height = static_cast<double>(images.dim(1));
  const auto width = static_cast<double>(images.dim(2));
  const auto fromCentre = [&](double size) { return nd::arange(0, size, 1, pass.dataType()) - (size - 1) / 2; };

  // Each pixel of the output finds its place in the input by undoing the three steps.
  const Tensor y = fromCentre(height).reshape({1, -1, 1, 1}) - draw(pass, heightShift_) * height;
  const Tensor x = fromCentre(width).reshape({1, 1, -1, 1}) - draw(pass, widthShift_) * width;
  const Tensor angle = draw(pass, rotation_) * (2 * std::numbers::pi);
  const Tensor heightZoom = draw(pass, heightZoom_);
  const Tensor widthZoom = widthZoom_ ? draw(pass, *widthZoom_) : heightZoom;
  const Tensor rows = (x * nd::sin(angle) + y * nd::cos(angle)) * heightZoom + (height - 1) / 2;
  const Tensor columns = (x * nd::cos(angle) - y * nd::sin(angle)) * widthZoom + (width - 1) / 2;
  if (interpolation_ == Interpolation::Nearest)
    return pixelsAt(images, nd::round(rows), nd::round(columns)).moveAxis(-1, 1);

  const Tensor top = nd::floor(rows);
  const Tensor left = nd::floor(columns);
  const auto along = [&](const Tensor& row) {
    return interpolate(pixelsAt(images, row, left), pixelsAt(images, row, left + 1), columns - left);
  };
  return interpolate(along(top), along(top + 1), rows - top).moveAxis(-1, 1);
}

void ColorJitter::fields(Fields& f) {
  f("contrast", contrast_, "The factor of each value's distance from the mean of its channel.");
  f("brightness", brightness_, "What is added to every value.");
  f("value_range", valueRange_, "What the result is clamped to.");
}

InputType ColorJitter::setUp(Setup& setup) { return imageInput(setup); }

Tensor ColorJitter::forward(Pass& pass) const {
  Tensor x = pass.input();
  if (!pass.training()) return x;
  if (contrast_ != Bounds{1, 1}) x = interpolate(nd::mean(x, {2, 3}, true), x, draw(pass, contrast_));
  if (brightness_ != Bounds{0, 0}) x = x + draw(pass, brightness_);
  return valueRange_ ? nd::clip(x, (*valueRange_)[0], (*valueRange_)[1]) : x;
}

}  // namespace dl4cpp::nn
