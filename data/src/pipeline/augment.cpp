#include "pipeline/augment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "dl4cpp/nd/internal/parallel_for.h"
#include "dl4cpp/nd/ops.h"
#include "sets/arrays.h"
#include "sets/random.h"

namespace dl4cpp::data {
namespace {

// Flips and shifts move whole pixels, so they keep the dtype.

struct Change {
  bool mirrorX;
  bool mirrorY;
  int64_t right;
  int64_t down;
};

/// `to` holds zeros, which stay where the shifted image does not reach. `Element` is any type of the right size.
template <class Element>
void changeImage(const Element* from, Element* to, const nd::Shape& shape, const Change& change) {
  const int64_t height = shape[2];
  const int64_t width = shape[3];
  const int64_t count = width - std::abs(change.right);
  const int64_t firstColumn = std::max<int64_t>(0, -change.right);
  for (int64_t c = 0; c < shape[1] && count > 0; ++c) {
    for (int64_t y = std::max<int64_t>(0, change.down); y < height + std::min<int64_t>(0, change.down); ++y) {
      const Element* row =
          from + (c * height + (change.mirrorY ? height - 1 - y + change.down : y - change.down)) * width;
      Element* target = to + (c * height + y) * width + std::max<int64_t>(0, change.right);
      if (change.mirrorX) {
        std::reverse_copy(row + width - firstColumn - count, row + width - firstColumn, target);
      } else {
        std::copy_n(row + firstColumn, count, target);
      }
    }
  }
}

template <class Element>
nd::Tensor changeImages(const nd::Tensor& images, const std::vector<Change>& changes) {
  const nd::Tensor source = images.castTo(nd::dataTypeOf<Element>()).contiguous();
  const nd::Tensor result = nd::zeros(source.shape(), source.dtype());
  const int64_t size = nd::elementCount(exampleShape(source));
  for (size_t i = 0; i < changes.size(); ++i) {
    changeImage(source.data<Element>() + i * size, result.data<Element>() + i * size, source.shape(), changes[i]);
  }
  return result;
}

nd::Tensor changeImages(const nd::Tensor& images, const std::vector<Change>& changes) {
  if (images.dtype() == nd::DataType::UInt8) return changeImages<uint8_t>(images, changes);
  if (images.dtype() == nd::DataType::Float32) return changeImages<float>(images, changes);
  return changeImages<double>(images, changes);
}

// The other changes work on one float32 image at a time, which is [channels, height, width].

struct Canvas {
  std::span<float> plane(int64_t channel) const {
    return {values + channel * height * width, static_cast<size_t>(height * width)};
  }

  float* values;
  int64_t channels;
  int64_t height;
  int64_t width;
};

Canvas canvasOf(const nd::Tensor& images, int64_t example) {
  const int64_t size = images.size() / images.dim(0);
  return {images.data<float>() + example * size, images.dim(1), images.dim(2), images.dim(3)};
}

/// An affine map from a pixel of the result to its place in the original. Both count from the centre.
struct Warp {
  /// The crop's ratio of sides changes by up to 4/3, as in torchvision's RandomResizedCrop.
  Warp(const Augment& augment, int64_t height, int64_t width, Generator& random) {
    const double area = random.between(augment.resizedCrop, 1);
    const double stretch = augment.resizedCrop < 1 ? std::pow(4.0 / 3, random.between(-1, 1)) : 1;
    const double across = std::min(1.0, std::sqrt(area * stretch));
    const double down = std::min(1.0, std::sqrt(area / stretch));
    const double angle = random.between(-1, 1) * augment.rotation * std::numbers::pi / 180;
    x = {across * std::cos(angle), -across * std::sin(angle), random.between(-0.5, 0.5) * (1 - across) * width};
    y = {down * std::sin(angle), down * std::cos(angle), random.between(-0.5, 0.5) * (1 - down) * height};
  }

  std::array<double, 3> x{};
  std::array<double, 3> y{};
};

/// Pixels are interpolated bilinearly, and labels take the nearest. What lies outside repeats the edge.
void warp(const Canvas& from, const Canvas& to, const Warp& map, bool nearest) {
  const auto lastX = static_cast<double>(from.width - 1);
  const auto lastY = static_cast<double>(from.height - 1);
  for (int64_t row = 0; row < from.height; ++row) {
    for (int64_t column = 0; column < from.width; ++column) {
      const auto place = [&](const std::array<double, 3>& along, double last) {
        const double at = along[0] * (column - lastX / 2) + along[1] * (row - lastY / 2) + along[2] + last / 2;
        return std::clamp(nearest ? std::round(at) : at, 0.0, last);
      };
      const double x = place(map.x, lastX);
      const double y = place(map.y, lastY);
      const auto right = static_cast<float>(x - std::floor(x));
      const auto below = static_cast<float>(y - std::floor(y));
      const int64_t across = right > 0 ? 1 : 0;
      const int64_t down = below > 0 ? from.width : 0;
      for (int64_t channel = 0; channel < from.channels; ++channel) {
        const float* at = &from.plane(channel)[static_cast<int64_t>(y) * from.width + static_cast<int64_t>(x)];
        const float upper = at[0] + right * (at[across] - at[0]);
        const float lower = at[down] + right * (at[down + across] - at[down]);
        to.plane(channel)[row * from.width + column] = upper + below * (lower - upper);
      }
    }
  }
}

float meanOf(std::span<const float> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<float>(values.size());
}

void jitterColors(const Canvas& image, double strength, bool isBytes, Generator& random) {
  const auto factor = [&] { return static_cast<float>(random.between(1 - strength, 1 + strength)); };
  const float brightness = factor();
  const float contrast = factor();
  const float saturation = factor();
  const int64_t colours = image.channels == 4 ? 3 : image.channels;
  const int64_t pixels = image.height * image.width;
  const std::span<float> all(image.values, colours * pixels);
  const float mean = meanOf(all);
  for (int64_t pixel = 0; colours == 3 && pixel < pixels; ++pixel) {
    const float grey = (all[pixel] + all[pixels + pixel] + all[2 * pixels + pixel]) / 3;
    for (int64_t at = pixel; at < 3 * pixels; at += pixels) all[at] = grey + saturation * (all[at] - grey);
  }
  for (float& value : all) {
    value = brightness * (mean + contrast * (value - mean));
    if (isBytes) value = std::clamp(value, 0.0F, 255.0F);
  }
}

/// The rectangle has from a fiftieth to a third of the area, as in Zhong et al. (2020), and takes the mean colour.
void erase(const Canvas& image, Generator& random) {
  const double area = random.between(0.02, 1.0 / 3);
  const double stretch = std::pow(3.0, random.between(-1, 1));
  const int64_t height = std::llround(std::sqrt(area * stretch) * image.height);
  const int64_t width = std::llround(std::sqrt(area / stretch) * image.width);
  const int64_t top = random.below(image.height - height + 1);
  const int64_t left = random.below(image.width - width + 1);
  for (int64_t channel = 0; channel < image.channels; ++channel) {
    const std::span<float> plane = image.plane(channel);
    const float mean = meanOf(plane);
    for (int64_t row = top; row < top + height; ++row)
      std::ranges::fill(plane.subspan(row * image.width + left, width), mean);
  }
}

nd::Tensor distort(const nd::Tensor& images, const Augment& augment, bool areLabels, const BatchPosition& position) {
  const bool warps = augment.resizedCrop < 1 || augment.rotation > 0;
  if (!warps && (areLabels || (augment.colorJitter == 0 && augment.erasing == 0))) return images;
  const nd::Tensor source = images.castTo(nd::DataType::Float32).contiguous();
  nd::Tensor result = warps ? nd::empty(source.shape(), source.dtype()) : source.dup();
  nd::parallelForEach(source.dim(0), [&](int64_t i) {
    Generator random(position.seed, Generator::Use::Distort, position.epoch, position.first + i);
    const Canvas image = canvasOf(result, i);
    if (warps) warp(canvasOf(source, i), image, Warp(augment, image.height, image.width, random), areLabels);
    if (areLabels) return;
    if (augment.colorJitter > 0)
      jitterColors(image, augment.colorJitter, images.dtype() == nd::DataType::UInt8, random);
    if (random.between(0, 1) < augment.erasing) erase(image, random);
  });
  return result;
}

/// This is Jöhnk's method, which suits a small alpha.
double drawBeta(double alpha, Generator& random) {
  while (true) {
    const double x = std::pow(random.between(0, 1), 1 / alpha);
    const double y = std::pow(random.between(0, 1), 1 / alpha);
    if (x + y <= 1) return x + y > 0 ? x / (x + y) : 1;
  }
}

}  // namespace

void requireAugmentable(const Augment& augment, const Signature& signature, bool channelsFirst) {
  const auto isImage = [](const InputSignature& input) { return input.shape.size() == 3; };
  const auto image = std::ranges::find_if(signature.inputs, isImage);
  if (image == signature.inputs.end()) {
    throw InputError({.name = "augment"}, str("\"augment\" needs images, but examples have the shape ",
                                              signature.inputs.at(0).shape, ". Give the model a convolutional input."));
  }
  if (image->layout == Layout::ChannelsLast && !channelsFirst) {
    throw InputError({.name = "augment"}, "to augment arrays for this model, add `channels_last: true` to data.train.");
  }
  const bool blends = std::ranges::all_of(signature.inputs, isImage) &&
                      std::ranges::none_of(signature.outputs, &OutputSignature::classNumbers);
  if (augment.mixup > 0 && !blends) {
    throw InputError({.name = "mixup"}, "`mixup` needs images alone, and a loss that takes one-hot labels or amounts.");
  }
}

void augmentImages(MultiDataSet& batch, const Augment& augment, const BatchPosition& position) {
  std::vector<Change> changes;
  for (int64_t i = 0; i < batch.features[0].dim(0); ++i) {
    Generator random(position.seed, Generator::Use::Augment, position.epoch, position.first + i);
    const auto shift = [&] { return random.below(2 * augment.crop + 1) - augment.crop; };
    changes.push_back(
        {random.below(2) == 1 && augment.flip, random.below(2) == 1 && augment.flipVertical, shift(), shift()});
  }
  nd::Shape plane;
  for (nd::Tensor& features : batch.features) {
    if (features.rank() != 4) continue;
    features = distort(changeImages(features, changes), augment, /*areLabels=*/false, position);
    plane = {features.dim(2), features.dim(3)};
  }
  for (nd::Tensors* arrays : {&batch.labels, &batch.labelsMasks}) {
    for (nd::Tensor& array : *arrays) {
      if (array.defined() && array.rank() == 4 && plane == nd::Shape{array.dim(2), array.dim(3)}) {
        array = distort(changeImages(array, changes), augment, /*areLabels=*/true, position);
      }
    }
  }
}

void mixUp(MultiDataSet& batch, double alpha, const BatchPosition& position) {
  std::vector<double> shares;
  for (int64_t i = 0; i < batch.features[0].dim(0); ++i) {
    Generator random(position.seed, Generator::Use::Mix, position.epoch, position.first + i);
    const double share = drawBeta(alpha, random);
    shares.push_back(std::min(share, 1 - share));
  }
  forEachArray(batch, [&](nd::Tensor& array) {
    nd::Shape along(array.rank(), 1);
    along[0] = -1;
    array = array + (nd::reverse(array, {0}) - array) * nd::array(shares, along).castTo(array.dtype());
  });
}

}  // namespace dl4cpp::data
