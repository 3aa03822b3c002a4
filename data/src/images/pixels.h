#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dl4cpp/data/image.h"

namespace dl4cpp::data {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

/// Rows from the top, with the channels of each pixel together: grey, grey and alpha, RGB or RGBA.
struct Pixels {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  std::vector<uint8_t> bytes;
  std::string exif;  ///< From the TIFF header on.

  void allocate(int64_t rows, int64_t columns, int64_t depth);
};

/// Throws past `kMaxImagePixels`.
void requireImageSize(int64_t height, int64_t width);

// The decoders throw an InputError that does not name the file.

/// May shrink an image while decoding, as long as both sides stay at least `minSide`. With 0 it never does.
Pixels decodeJpeg(std::string_view bytes, int64_t minSide);
Pixels decodePng(std::string_view bytes);

/// Turned and mirrored as the EXIF orientation says.
Pixels upright(Pixels image);
Pixels withChannels(Pixels image, int64_t channels);
Pixels resized(const Pixels& image, int64_t height, int64_t width, Resize mode);

}  // namespace dl4cpp::data
