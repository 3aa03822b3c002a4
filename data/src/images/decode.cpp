#include "images/decode.h"

#include <algorithm>
#include <array>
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

struct Format {
  bool (*starts)(std::string_view bytes);
  DecodedImage (*decode)(std::string_view bytes, const ImageOptions& options);
  ImageHeader (*header)(std::string_view bytes) = nullptr;  ///< Without this, the whole image is decoded for it.
};

using namespace std::string_view_literals;

constexpr std::array<Format, 5> kFormats{{
    {[](std::string_view bytes) { return bytes.starts_with("\x89PNG"); }, decodePng, pngHeader},
    {[](std::string_view bytes) { return bytes.starts_with("\xff\xd8\xff"); }, decodeJpeg, jpegHeader},
    // A table may start with `BM` too, but has no zeros where the size of a bitmap's header does.
    {[](std::string_view bytes) {
       return bytes.starts_with("BM") && bytes.size() > 17 && bytes.substr(16, 2) == "\0\0"sv;
     },
     decodeBmp},
    {[](std::string_view bytes) {
       return bytes.starts_with("II*\0"sv) || bytes.starts_with("MM\0*"sv) || bytes.starts_with("II+\0"sv);
     },
     decodeTiff},
    {[](std::string_view bytes) {
       return bytes.starts_with("RIFF") && bytes.size() > 11 && bytes.substr(8, 4) == "WEBP";
     },
     decodeWebp},
}};

const Format& formatOf(std::string_view bytes) {
  const auto* found = std::ranges::find_if(kFormats, [&](const Format& format) { return format.starts(bytes); });
  if (found == kFormats.end()) throw InputError("this is not a JPEG, PNG, BMP, TIFF or WebP image.");
  return *found;
}

}  // namespace

bool isImage(std::string_view start) {
  return std::ranges::any_of(kFormats, [&](const Format& format) { return format.starts(start); });
}

DecodedImage fromRgba(const ImageHeader& header, const Raster<uint8_t>& rgba) {
  const int64_t colours = header.colour ? 3 : 1;
  Raster<uint8_t> image(rgba.height, rgba.width, colours + (header.alpha ? 1 : 0));
  uint8_t* to = image.samples.data();
  for (size_t at = 0; at < rgba.samples.size(); at += 4) {
    to = std::copy_n(&rgba.samples[at], colours, to);
    if (header.alpha) *to++ = rgba.samples[at + 3];
  }
  return {header, std::move(image)};
}

Pixels decodeImage(std::string_view bytes, const ImageOptions& options) {
  DecodedImage image = formatOf(bytes).decode(bytes, options);
  return upright(std::move(image.pixels),
                 options.loader == ImageLoader::TensorFlow ? 1 : orientationOf(image.header.exif));
}

Pixels readImage(const std::filesystem::path& file, const ImageOptions& options) {
  const std::string bytes = readFile(file, kMaxFileBytes);
  return inFile(file, [&] { return decodeImage(bytes, options); });
}

ImageHeader readImageHeader(const std::filesystem::path& file) {
  const std::string bytes = readFile(file, kMaxFileBytes);
  ImageHeader header = inFile(file, [&] {
    const Format& format = formatOf(bytes);
    return format.header != nullptr ? format.header(bytes) : format.decode(bytes, {}).header;
  });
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
