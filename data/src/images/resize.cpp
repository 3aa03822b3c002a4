#include <algorithm>
#include <cmath>

#include "images/pixels.h"

// Saved models depend on the exact pixels that these functions give.
namespace dl4cpp::data {
namespace {

/// The source pixels that make one output pixel along an axis.
struct Taps {
  int64_t first;
  std::vector<float> weights;
};

/// Along one axis, the source pixels from `start` to `start + extent` become `count` pixels, after `padding` black
/// ones.
struct Span {
  double start;
  double extent;
  int64_t count;
  int64_t padding = 0;
};

/// `zoom` is the factor that makes the whole image cover the result, or fit into it.
Span spanOf(int64_t size, int64_t count, double zoom, const ImageOptions& options) {
  constexpr double kRounding = 1e-9;
  const auto whole = static_cast<double>(size);
  const bool own = options.loader == ImageLoader::Dl4cpp;
  if (options.resize == Resize::Crop) {
    const double extent = static_cast<double>(count) / zoom;
    if (own) return {(whole - extent) / 2, extent, count};
    // The other loaders cut out whole pixels.
    const double pixels = std::clamp(std::floor(extent + kRounding), 1.0, whole);
    return {std::floor((whole - pixels) / 2), pixels, count};
  }
  if (options.resize == Resize::Stretch) return {0, whole, count};
  const double length = whole * zoom;
  const auto filled = std::clamp<int64_t>(std::llround(own ? length : std::floor(length + kRounding)), 1, count);
  const double spare = static_cast<double>(count) - (own ? static_cast<double>(filled) : length - kRounding);
  return {0, whole, filled, static_cast<int64_t>(spare / 2)};
}

/// Returns a triangle filter. To antialias, it widens when shrinking, so that every source pixel counts.
std::vector<Taps> filterFor(int64_t size, const Span& span, const ImageOptions& options) {
  const bool own = options.loader == ImageLoader::Dl4cpp;
  const double step = span.extent / static_cast<double>(span.count);
  const double radius = own ? std::max(step, 1.0) : 1;
  const int64_t begin = own ? 0 : std::llround(span.start);
  const int64_t end = own ? size : std::llround(span.start + span.extent);
  std::vector<Taps> filter;
  for (int64_t i = 0; i < span.count; ++i) {
    const double centre = span.start + (static_cast<double>(i) + 0.5) * step;
    if (options.interpolation == Interpolation::Nearest) {
      const double at = options.loader == ImageLoader::OpenCv ? span.start + static_cast<double>(i) * step : centre;
      filter.push_back({std::clamp(static_cast<int64_t>(at), begin, end - 1), {1}});
      continue;
    }
    Taps& taps = filter.emplace_back(Taps{std::max<int64_t>(begin, std::llround(centre - radius))});
    float sum = 0;
    for (int64_t at = taps.first; at < std::min<int64_t>(end, std::llround(centre + radius)); ++at) {
      sum += taps.weights.emplace_back(std::max(0.0, 1 - std::abs(static_cast<double>(at) + 0.5 - centre) / radius));
    }
    for (float& weight : taps.weights) weight /= sum;
  }
  return filter;
}

template <class Out, class In>
Pixels resample(const Raster<In>& image, const ImageOptions& options) {
  constexpr bool kRounds = std::is_integral_v<Out>;
  const double down = static_cast<double>(options.height) / static_cast<double>(image.height);
  const double across = static_cast<double>(options.width) / static_cast<double>(image.width);
  const double zoom = options.resize == Resize::Crop ? std::max(down, across) : std::min(down, across);
  const Span vertical = spanOf(image.height, options.height, zoom, options);
  const Span horizontal = spanOf(image.width, options.width, zoom, options);
  const std::vector<Taps> columns = filterFor(image.width, horizontal, options);

  const int64_t channels = image.channels;
  Raster<Out> result(options.height, options.width, channels);
  std::vector<float> line(image.width * channels);
  int64_t y = vertical.padding;
  for (const Taps& row : filterFor(image.height, vertical, options)) {
    std::ranges::fill(line, 0);
    const In* from = &image.samples[row.first * line.size()];
    for (const float weight : row.weights) {
      std::transform(line.begin(), line.end(), from, line.begin(), [=](float sum, In x) { return sum + weight * x; });
      from += line.size();
    }
    Out* to = &result.samples[(y++ * options.width + horizontal.padding) * channels];
    for (const Taps& column : columns) {
      for (int64_t c = 0; c < channels; ++c) {
        float sum = kRounds ? 0.5 : 0;
        for (size_t i = 0; i < column.weights.size(); ++i)
          sum += column.weights[i] * line[(column.first + i) * channels + c];
        *to++ = static_cast<Out>(kRounds ? std::min(sum, 255.0F) : sum);
      }
    }
  }
  return result;
}

}  // namespace

Pixels resized(const Pixels& image, const ImageOptions& options) {
  const bool asPillow = options.loader >= ImageLoader::Pillow && options.resize != Resize::Pad &&
                        options.interpolation != Interpolation::Nearest &&
                        std::holds_alternative<Raster<uint8_t>>(image);
  if (asPillow) return resizedAsPillow(std::get<Raster<uint8_t>>(image), options);
  if (options.interpolation == Interpolation::Bicubic || options.cropFraction) {
    throw InputError(
        "`bicubic` and `crop_fraction` need the loader `pillow` or `torchvision`, 8 bits, and no padding.");
  }
  if (const auto* floats = std::get_if<Raster<float>>(&image)) return resample<float>(*floats, options);
  const auto& bytes = std::get<Raster<uint8_t>>(image);
  return options.loader == ImageLoader::TensorFlow ? resample<float>(bytes, options)
                                                   : resample<uint8_t>(bytes, options);
}

}  // namespace dl4cpp::data
