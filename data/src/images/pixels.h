#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dl4cpp/data/image.h"
#include "dl4cpp/data/model_hints.h"

namespace dl4cpp::data {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

/// Rows from the top, with the channels of each pixel together: grey, grey and alpha, RGB or RGBA.
struct Pixels {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  std::vector<uint8_t> bytes;
  std::string exif;  ///< These data start at the TIFF header.

  void allocate(int64_t rows, int64_t columns, int64_t depth);
};

/// Throws past `kMaxImagePixels`.
void requireImageSize(int64_t height, int64_t width);

// The decoders throw an InputError that does not name the file.

/// This may shrink an image while decoding, as long as both sides stay at least `minSide`. With 0 it never does.
Pixels decodeJpeg(std::string_view bytes, int64_t minSide);
Pixels decodePng(std::string_view bytes);
/// Returns either kind upright. A JPEG may be shrunk, to no less than twice the size in `options`.
Pixels decodeImage(std::string_view bytes, const ImageOptions& options);
/// Reads and decodes a file. Its errors do name the file.
Pixels readImage(const std::filesystem::path& file, const ImageOptions& options);
/// Throws unless the tensor holds whole numbers from 0 to 255.
Pixels pixelsOf(const nd::Tensor& values, Layout layout);

/// Returns the image turned and mirrored as the EXIF orientation says.
Pixels upright(Pixels image);
Pixels withChannels(Pixels image, int64_t channels);
Pixels resized(const Pixels& image, int64_t height, int64_t width, Resize mode);
/// Returns the image with the channels and the size in `options`.
Pixels converted(Pixels image, const ImageOptions& options);

}  // namespace dl4cpp::data
