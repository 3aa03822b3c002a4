#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "dl4cpp/data/image.h"

namespace dl4cpp::data {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;
inline constexpr int64_t kMax16Bits = 65'535;

/// Throws past `kMaxImagePixels`.
void requireImageSize(int64_t height, int64_t width);

/// Rows from the top, with the channels of each pixel together: grey, grey and alpha, RGB or RGBA.
template <class Sample>
struct Raster {
  Raster() = default;
  /// Gives a black image, or throws if it is too large.
  Raster(int64_t height, int64_t width, int64_t channels);

  bool hasAlpha() const { return channels % 2 == 0; }

  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  std::vector<Sample> samples;
};

/// White is 255. Samples are floats only where bytes would lose precision.
using Pixels = std::variant<Raster<uint8_t>, Raster<float>>;

/// Returns the image in which `whiteLevel` has become 255. Alpha always spans all 16 bits.
Raster<float> fromSixteenBits(const Raster<uint16_t>& image, int64_t whiteLevel);

/// Returns [channels, height, width].
nd::Shape shapeOf(const Pixels& image);

/// Returns the image turned and mirrored as an EXIF orientation from 1 to 8 says.
Pixels upright(Pixels image, int64_t orientation);
/// Returns the image with the size in `options`, which must be given.
Pixels resized(const Pixels& image, const ImageOptions& options);
/// This stretches or crops, bilinearly or bicubically.
Raster<uint8_t> resizedAsPillow(const Raster<uint8_t>& image, const ImageOptions& options);
/// Returns the image with the channels and the size in `options`.
Pixels converted(Pixels image, const ImageOptions& options);

}  // namespace dl4cpp::data
