#include <algorithm>
#include <cmath>
#include <numeric>

#include "images/pixels.h"

// Pillow resizes one axis at a time, with weights in fixed point, and rounds to bytes after each pass. Pretrained
// models have learnt from those pixels.
namespace dl4cpp::data {
namespace {

constexpr int kFractionBits = 22;

struct PillowTaps {
  int64_t first;
  std::vector<int32_t> weights;
};

/// The bicubic kernel is Keys's, with a = -0.5.
double kernelAt(double distance, Interpolation interpolation) {
  if (interpolation == Interpolation::Bilinear) return std::max(1 - distance, 0.0);
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * -0.5 : 0;
}

/// Returns the taps of the `count` middle pixels, once `size` pixels have become `resized`.
std::vector<PillowTaps> pillowFilterFor(int64_t size, int64_t resized, int64_t count, const ImageOptions& options) {
  const double step = static_cast<double>(size) / static_cast<double>(resized);
  const double widening = std::max(step, 1.0);
  const double radius = widening * (options.interpolation == Interpolation::Bicubic ? 2 : 1);
  const double margin = static_cast<double>(resized - count) / 2;
  const double start = options.loader == ImageLoader::Torchvision ? std::nearbyint(margin) : std::floor(margin);
  std::vector<PillowTaps> filter;
  for (int64_t i = 0; i < count; ++i) {
    const double centre = (start + static_cast<double>(i) + 0.5) * step;
    PillowTaps& taps = filter.emplace_back(PillowTaps{std::max<int64_t>(0, std::llround(centre - radius))});
    std::vector<double> weights;
    for (int64_t at = taps.first; at < std::min<int64_t>(size, std::llround(centre + radius)); ++at)
      weights.push_back(kernelAt(std::abs(static_cast<double>(at) - centre + 0.5) / widening, options.interpolation));
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (const double weight : weights)
      taps.weights.push_back(static_cast<int32_t>(std::lround(std::ldexp(weight / sum, kFractionBits))));
  }
  return filter;
}

/// Resizes each row, and gives the rows as columns.
Raster<uint8_t> resizedAndTransposed(const Raster<uint8_t>& image, const std::vector<PillowTaps>& filter) {
  const int64_t channels = image.channels;
  Raster<uint8_t> result(std::ssize(filter), image.height, channels);
  for (int64_t y = 0; y < image.height; ++y) {
    for (int64_t x = 0; x < result.height; ++x) {
      const auto& [first, weights] = filter[x];
      const uint8_t* from = &image.samples[(y * image.width + first) * channels];
      for (int64_t c = 0; c < channels; ++c) {
        int32_t sum = 1 << (kFractionBits - 1);
        for (size_t i = 0; i < weights.size(); ++i) sum += weights[i] * from[i * channels + c];
        result.samples[(x * image.height + y) * channels + c] =
            static_cast<uint8_t>(std::clamp(sum >> kFractionBits, 0, 255));
      }
    }
  }
  return result;
}

Raster<uint8_t> transposed(const Raster<uint8_t>& image) {
  std::vector<PillowTaps> same;
  for (int64_t x = 0; x < image.width; ++x) same.push_back({x, {1 << kFractionBits}});
  return resizedAndTransposed(image, same);
}

}  // namespace

Raster<uint8_t> resizedAsPillow(const Raster<uint8_t>& image, const ImageOptions& options) {
  int64_t height = options.height;
  int64_t width = options.width;
  if (options.resize == Resize::Crop) {
    // The image keeps its proportions, and just covers the crop with its margins.
    height = static_cast<int64_t>(static_cast<double>(height) / options.cropFraction.value_or(1));
    width = static_cast<int64_t>(static_cast<double>(width) / options.cropFraction.value_or(1));
    std::tie(height, width) = std::pair(std::max(height, width * image.height / image.width),
                                        std::max(width, height * image.width / image.height));
  }
  const std::vector<PillowTaps> across = pillowFilterFor(image.width, width, options.width, options);
  const std::vector<PillowTaps> down = pillowFilterFor(image.height, height, options.height, options);
  // Pillow 13 starts with the height if that shrinks more than twice as much as the width.
  if (image.height - height > std::max<int64_t>(2 * (image.width - width), 0))
    return transposed(resizedAndTransposed(resizedAndTransposed(transposed(image), down), across));
  return resizedAndTransposed(resizedAndTransposed(image, across), down);
}

}  // namespace dl4cpp::data
