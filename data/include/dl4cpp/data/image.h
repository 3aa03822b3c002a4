#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "dl4cpp/data/signature.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::data {

/// A size or a channel count of 0 keeps the file's own.
struct ImageOptions {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;  ///< Grey has 1, RGB 3 and RGBA 4.
  Resize resize = Resize::Stretch;
  nd::DataType dtype = nd::defaultDataType();
  ImageLoader loader = ImageLoader::Dl4cpp;
  Interpolation interpolation = Interpolation::Bilinear;
  /// This value in a 16-bit file becomes 255, so 255 keeps the file's own numbers. By default it is 65535.
  std::optional<int64_t> whiteLevel;
  std::optional<double> cropFraction;  ///< This means the same as in ImageSignature.
};

/// Returns whether a file's name is that of an image that is not hidden, which is what an image source reads. The
/// formats are JPEG, PNG, BMP, TIFF and WebP.
bool isImageFile(const std::filesystem::path& file);

/// Returns an image file as [channels, height, width] from 0 to 255. In a floating-point dtype, a 16-bit file
/// keeps its precision.
[[nodiscard]] nd::Tensor loadImage(const std::filesystem::path& file, const ImageOptions& options = {});

/// Returns the bytes of a PNG file of `image`, which is [1, 3 or 4 channels, height, width] from 0 to 255.
std::string encodePng(const nd::Tensor& image);

/// Returns a PNG file of the class numbers in `mask`, in the colours of the output's masks. It has the size of the
/// image `file` that the model was given, and undoes the input's resizing.
std::string encodeMask(const nd::Tensor& mask, const Signature& signature, const std::filesystem::path& file);

}  // namespace dl4cpp::data
