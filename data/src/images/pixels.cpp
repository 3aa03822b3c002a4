#include "images/pixels.h"

#include <algorithm>
#include <array>

#include "io/memory.h"

namespace dl4cpp::data {
namespace {

template <class Sample>
Pixels turned(const Raster<Sample>& image, int64_t orientation) {
  const bool transposed = orientation >= 5;
  const bool fromRight = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool fromBottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Raster<Sample> result(transposed ? image.width : image.height, transposed ? image.height : image.width,
                        image.channels);
  Sample* to = result.samples.data();
  for (int64_t y = 0; y < result.height; ++y) {
    for (int64_t x = 0; x < result.width; ++x) {
      const auto [down, across] = transposed ? std::pair(x, y) : std::pair(y, x);
      const int64_t row = fromBottom ? image.height - 1 - down : down;
      const int64_t column = fromRight ? image.width - 1 - across : across;
      to = std::copy_n(&image.samples[(row * image.width + column) * image.channels], image.channels, to);
    }
  }
  return result;
}

// Bytes are rounded to the nearest.
int divided(int sum, int divisor) { return (sum + divisor / 2) / divisor; }
float divided(float sum, int divisor) { return sum / static_cast<float>(divisor); }

template <class Sample>
Pixels withChannels(const Raster<Sample>& image, int64_t channels, ImageLoader loader) {
  using Value = decltype(+Sample());
  constexpr Value kWhite = 255;
  Raster<Sample> result(image.height, image.width, channels);
  const int64_t colours = image.channels < 3 ? 1 : 3;
  const bool readsAlpha = image.hasAlpha() && loader != ImageLoader::OpenCv;
  const bool overWhite = readsAlpha && channels < 4 && loader == ImageLoader::Dl4cpp;
  Sample* to = result.samples.data();
  for (size_t at = 0; at < image.samples.size(); at += image.channels) {
    const Sample* from = &image.samples[at];
    std::array<Value, 4> rgba = {from[0], from[colours / 2], from[colours - 1], readsAlpha ? from[colours] : kWhite};
    for (size_t c = 0; c < 3 && overWhite; ++c) rgba[c] = divided(rgba[c] * rgba[3] + kWhite * (kWhite - rgba[3]), 255);
    // This is ITU-R 601 luma.
    if (channels == 1) rgba[0] = divided(299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2], 1000);
    to = std::copy_n(rgba.begin(), channels, to);
  }
  return result;
}

}  // namespace

void requireImageSize(int64_t height, int64_t width) {
  if (height <= kMaxImagePixels && width <= kMaxImagePixels && height * width <= kMaxImagePixels) return;
  throw UnsupportedError(str("the image of ", width, 'x', height, " has more than ", kMaxImagePixels, " pixels."));
}

template <class Sample>
Raster<Sample>::Raster(int64_t height, int64_t width, int64_t channels)
    : height(height), width(width), channels(channels) {
  requireImageSize(height, width);
  // Turning or converting it takes a second copy.
  requireMemory(2 * static_cast<double>(height * width * channels) * sizeof(Sample), {},
                str("Make the image of ", width, 'x', height, " smaller."));
  samples.resize(height * width * channels);
}

template struct Raster<uint8_t>;
template struct Raster<uint16_t>;
template struct Raster<float>;

Raster<float> fromSixteenBits(const Raster<uint16_t>& image, int64_t whiteLevel) {
  Raster<float> result(image.height, image.width, image.channels);
  for (int64_t c = 0; c < image.channels; ++c) {
    const bool alpha = image.hasAlpha() && c == image.channels - 1;
    const double scale = 255.0 / static_cast<double>(alpha ? kMax16Bits : whiteLevel);
    for (size_t at = c; at < image.samples.size(); at += image.channels) {
      result.samples[at] = static_cast<float>(image.samples[at] * scale);
    }
  }
  return result;
}

nd::Shape shapeOf(const Pixels& image) {
  return std::visit([](const auto& own) { return nd::Shape{own.channels, own.height, own.width}; }, image);
}

Pixels upright(Pixels image, int64_t orientation) {
  if (orientation < 2 || orientation > 8) return image;
  return std::visit([&](const auto& own) { return turned(own, orientation); }, image);
}

Pixels converted(Pixels image, const ImageOptions& options) {
  if (options.channels < 0 || options.channels == 2 || options.channels > 4 || options.height < 0 ||
      options.width < 0) {
    throw InputError("an image has 1, 3 or 4 channels, and no negative size.");
  }
  const nd::Shape shape = shapeOf(image);
  ImageOptions wanted = options;
  if (wanted.channels == 0) wanted.channels = shape[0] == 2 ? 1 : shape[0];
  if (wanted.height == 0) wanted.height = shape[1];
  if (wanted.width == 0) wanted.width = shape[2];
  requireImageSize(wanted.height, wanted.width);
  if (wanted.channels != shape[0] || (shape[0] == 4 && options.loader == ImageLoader::OpenCv)) {
    image = std::visit([&](const auto& own) { return withChannels(own, wanted.channels, options.loader); }, image);
  }
  if (wanted.height == shape[1] && wanted.width == shape[2] && !options.cropFraction) return image;
  return resized(image, wanted);
}

}  // namespace dl4cpp::data
