#pragma once

#include <array>

#include "dl4cpp/nn/layers/resizing.h"

// These layers change each image of a batch at random in training, and pass their input on otherwise.
namespace dl4cpp::nn {

/// The lowest and the highest value of a uniform draw.
using Bounds = std::array<double, 2>;

/// Mirrors half of the images.
class RandomFlip : public LayerOf<RandomFlip> {
 public:
  enum class Mode : uint8_t {
    Horizontal,
    Vertical,
    Either,  ///< Each of the two has its own draw.
    Both,    ///< One draw decides on the two.
  };

  explicit RandomFlip(Mode mode = Mode::Horizontal) : mode_(mode) {}

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  Mode mode_;
};
std::vector<std::string> enumNames(RandomFlip::Mode);

/// Zooms and rotates each image about its centre, and then shifts it.
class RandomAffine : public LayerOf<RandomAffine> {
 public:
  /// What lies outside the image a b c.
  enum class Fill : uint8_t {
    Reflect,   ///< b a | a b c
    Wrap,      ///< b c | a b c
    Nearest,   ///< a a | a b c
    Constant,  ///< `fillValue`
  };

  /// The angle is in whole turns, anticlockwise.
  RandomAffine& rotation(Bounds turns) { return set(rotation_, turns); }
  /// Shifts are shares of the image's size, downward and to the right.
  RandomAffine& heightShift(Bounds share) { return set(heightShift_, share); }
  RandomAffine& widthShift(Bounds share) { return set(widthShift_, share); }
  /// The output shows this many times the image's height, so that a factor above 1 zooms out.
  RandomAffine& heightZoom(Bounds factor) { return set(heightZoom_, factor); }
  /// Without this, the width takes the draw of the height.
  RandomAffine& widthZoom(Bounds factor) { return set(widthZoom_, factor); }
  RandomAffine& fill(Fill kind) { return set(fill_, kind); }
  RandomAffine& fillValue(double value) { return set(fillValue_, value); }
  RandomAffine& interpolation(Interpolation kind) { return set(interpolation_, kind); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Tensor pixelsAt(const nd::Tensor& images, const nd::Tensor& rows, const nd::Tensor& columns) const;

  Bounds rotation_{0, 0};
  Bounds heightShift_{0, 0};
  Bounds widthShift_{0, 0};
  Bounds heightZoom_{1, 1};
  std::optional<Bounds> widthZoom_;
  Fill fill_ = Fill::Reflect;
  double fillValue_ = 0;
  Interpolation interpolation_ = Interpolation::Bilinear;
};
std::vector<std::string> enumNames(RandomAffine::Fill);

/// (x - mean) contrast + mean + brightness, with the mean of each channel of an image.
class ColorJitter : public LayerOf<ColorJitter> {
 public:
  ColorJitter& contrast(Bounds factor) { return set(contrast_, factor); }
  ColorJitter& brightness(Bounds offset) { return set(brightness_, offset); }
  /// The result is clamped to this.
  ColorJitter& valueRange(Bounds range) { return set(valueRange_, range); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  Bounds contrast_{1, 1};
  Bounds brightness_{0, 0};
  std::optional<Bounds> valueRange_;
};

}  // namespace dl4cpp::nn
