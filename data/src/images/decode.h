#pragma once

#include <string>
#include <string_view>

#include "images/pixels.h"

namespace dl4cpp::data {

/// What a file says ahead of its pixels.
struct ImageHeader {
  int64_t height = 0;
  int64_t width = 0;
  bool colour = false;
  bool alpha = false;
  bool sixteenBits = false;
  std::string exif;  ///< These data start at the TIFF header.
};

struct DecodedImage {
  ImageHeader header;
  Pixels pixels;
};

// The decoders throw an InputError that does not name the file.

ImageHeader jpegHeader(std::string_view bytes);
ImageHeader pngHeader(std::string_view bytes);
/// dl4cpp's own loader may shrink the image, to no less than twice the size in `options`.
DecodedImage decodeJpeg(std::string_view bytes, const ImageOptions& options);
DecodedImage decodePng(std::string_view bytes, const ImageOptions& options);

DecodedImage decodeBmp(std::string_view bytes, const ImageOptions& options);
/// Only the first page is read.
DecodedImage decodeTiff(std::string_view bytes, const ImageOptions& options);
DecodedImage decodeWebp(std::string_view bytes, const ImageOptions& options);

/// Returns whether these bytes are the start of an image in one of those formats.
bool isImage(std::string_view start);

/// Returns RGBA pixels with only the channels that the header speaks of.
DecodedImage fromRgba(const ImageHeader& header, const Raster<uint8_t>& rgba);

/// Decodes any kind, and turns it upright if the loader does.
Pixels decodeImage(std::string_view bytes, const ImageOptions& options);

// The errors of these two do name the file.

Pixels readImage(const std::filesystem::path& file, const ImageOptions& options);
/// Gives the height and the width that the image has when it is upright.
ImageHeader readImageHeader(const std::filesystem::path& file);

/// Throws unless the tensor holds whole numbers from 0 to 255, or is of uint16 and there is a `whiteLevel`.
Pixels pixelsOf(const nd::Tensor& values, Layout layout, const ImageOptions& options);

}  // namespace dl4cpp::data
