#include "images/decode.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/placing.h"

namespace dl4cpp::data {
namespace {

constexpr size_t kMaxFileBytes = 4 * kMaxImagePixels;

/// Returns 1 to 8, as TIFF's tag 274 has it. 1 is upright.
int64_t orientationOf(std::string_view exif) {
  const auto number = [&](size_t at, size_t size) {
    size_t value = 0;
    for (size_t i = 0; i < size && at + size <= exif.size(); ++i) {
      value = value << 8 | static_cast<uint8_t>(exif[at + (exif[0] == 'M' ? i : size - 1 - i)]);
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + 12 * i;
    if (number(entry, 2) != 274) continue;
    const auto orientation = static_cast<int64_t>(number(entry + 8, 2));
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
  }
  return 1;
}

bool isPng(std::string_view bytes) {
  const bool png = bytes.starts_with("\x89PNG");
  if (!png && !bytes.starts_with("\xff\xd8")) throw InputError("this is not a JPEG or PNG image.");
  return png;
}

}  // namespace

Pixels decodeImage(std::string_view bytes, const ImageOptions& options) {
  DecodedImage image = isPng(bytes) ? decodePng(bytes, options) : decodeJpeg(bytes, options);
  return upright(std::move(image.pixels),
                 options.loader == ImageLoader::TensorFlow ? 1 : orientationOf(image.header.exif));
}

Pixels readImage(const std::filesystem::path& file, const ImageOptions& options) {
  const std::string bytes = readFile(file, kMaxFileBytes);
  return inFile(file, [&] { return decodeImage(bytes, options); });
}

ImageHeader readImageHeader(const std::filesystem::path& file) {
  const std::string bytes = readFile(file, kMaxFileBytes);
  ImageHeader header = inFile(file, [&] { return isPng(bytes) ? pngHeader(bytes) : jpegHeader(bytes); });
  if (orientationOf(header.exif) >= 5) std::swap(header.height, header.width);
  return header;
}

Pixels pixelsOf(const nd::Tensor& values, Layout layout, const ImageOptions& options) {
  nd::Tensor interleaved = values.rank() == 2 ? values.expandDims(2) : values;
  if (values.rank() == 3 && layout == Layout::ChannelsFirst) interleaved = values.moveAxis(0, 2);
  if (interleaved.rank() != 3 || interleaved.dim(2) > 4 || values.size() == 0) {
    throw InputError(
        str("expected pixels of ",
            layout == Layout::ChannelsFirst ? "[1 to 4 channels, height, width]" : "[height, width, 1 to 4 channels]",
            ", but found ", values.shape(), ". `layout` says where the channels are."));
  }
  if (values.dtype() == nd::DataType::UInt16 && options.whiteLevel) {
    Raster<uint16_t> deep(interleaved.dim(0), interleaved.dim(1), interleaved.dim(2));
    std::ranges::copy(interleaved.toVector<int64_t>(), deep.samples.begin());
    return fromSixteenBits(deep, *options.whiteLevel);
  }
  Raster<uint8_t> image(interleaved.dim(0), interleaved.dim(1), interleaved.dim(2));
  if (values.dtype() == nd::DataType::UInt8) {
    image.samples = interleaved.toVector<uint8_t>();
    return image;
  }
  // Rounding would turn pixels that were already scaled to 0 to 1 black.
  std::ranges::transform(interleaved.toVector<double>(), image.samples.begin(), [&](double value) {
    if (value >= 0 && value <= 255 && value == std::floor(value)) return static_cast<uint8_t>(value);
    throw InputError(str("a pixel holds ", value, ". Give whole numbers from 0 to 255, ",
                         options.whiteLevel ? "or a uint16 tensor, " : "", "which the model scales itself."));
  });
  return image;
}

nd::Tensor loadImage(const std::filesystem::path& file, const ImageOptions& options) {
  if (options.whiteLevel && *options.whiteLevel < 1) throw InputError("an image's white level must be at least 1.");
  ImageOptions used = options;
  const bool floating = nd::isFloating(options.dtype);
  if (!used.whiteLevel && floating && used.loader != ImageLoader::TensorFlow) used.whiteLevel = kMax16Bits;
  Pixels image = inFile(file, [&] { return converted(readImage(file, used), used); });
  if (auto* floats = std::get_if<Raster<float>>(&image); floats != nullptr && !floating) {
    const float max = nd::sizeOf(options.dtype) == 1 ? 255 : kMax16Bits;
    for (float& sample : floats->samples) sample = std::min(std::round(sample), max);
  }
  const auto toTensor = [&]<class Sample>(Raster<Sample>& own) {
    const nd::Shape shape{own.height, own.width, own.channels};
    return nd::Tensor::wrap(own.samples.data(), nd::dataTypeOf<Sample>(), shape).moveAxis(2, 0).dup();
  };
  return std::visit(toTensor, image).castTo(options.dtype);
}

}  // namespace dl4cpp::data
