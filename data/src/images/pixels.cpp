#include "images/pixels.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/placing.h"
#include "io/memory.h"

namespace dl4cpp::data {
namespace {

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
    if (number(entry, 2) == 274) return static_cast<int64_t>(number(entry + 8, 2));
  }
  return 1;
}

/// The source pixels that make one output pixel along an axis.
struct Taps {
  int64_t first;
  std::vector<float> weights;
};

/// A triangle filter that widens when shrinking, so every source pixel counts. It maps `extent` source pixels, centred
/// among `size`, to `count`.
std::vector<Taps> filterFor(int64_t size, double extent, int64_t count) {
  const double step = extent / static_cast<double>(count);
  const double radius = std::max(step, 1.0);
  std::vector<Taps> filter;
  for (int64_t i = 0; i < count; ++i) {
    const double centre = (static_cast<double>(size) - extent) / 2 + (static_cast<double>(i) + 0.5) * step;
    Taps& taps = filter.emplace_back(Taps{std::max<int64_t>(0, std::llround(centre - radius))});
    float sum = 0;
    for (int64_t at = taps.first; at < std::min<int64_t>(size, std::llround(centre + radius)); ++at) {
      sum += taps.weights.emplace_back(std::max(0.0, 1 - std::abs(static_cast<double>(at) + 0.5 - centre) / radius));
    }
    for (float& weight : taps.weights) weight /= sum;
  }
  return filter;
}

}  // namespace

void requireImageSize(int64_t height, int64_t width) {
  if (height <= kMaxImagePixels && width <= kMaxImagePixels && height * width <= kMaxImagePixels) return;
  throw UnsupportedError(str("the image of ", width, 'x', height, " has more than ", kMaxImagePixels, " pixels."));
}

void Pixels::allocate(int64_t rows, int64_t columns, int64_t depth) {
  requireImageSize(rows, columns);
  // Turning or converting it takes a second copy.
  requireMemory(2 * static_cast<double>(rows * columns * depth), {},
                str("Make the image of ", columns, 'x', rows, " smaller."));
  height = rows;
  width = columns;
  channels = depth;
  bytes.resize(rows * columns * depth);
}

Pixels upright(Pixels image) {
  const int64_t orientation = orientationOf(image.exif);
  if (orientation < 2 || orientation > 8) return image;
  const bool transposed = orientation >= 5;
  const bool fromRight = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool fromBottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Pixels turned;
  turned.allocate(transposed ? image.width : image.height, transposed ? image.height : image.width, image.channels);
  uint8_t* to = turned.bytes.data();
  for (int64_t y = 0; y < turned.height; ++y) {
    for (int64_t x = 0; x < turned.width; ++x) {
      const auto [down, across] = transposed ? std::pair(x, y) : std::pair(y, x);
      const int64_t row = fromBottom ? image.height - 1 - down : down;
      const int64_t column = fromRight ? image.width - 1 - across : across;
      to = std::copy_n(&image.bytes[(row * image.width + column) * image.channels], image.channels, to);
    }
  }
  return turned;
}

Pixels withChannels(Pixels image, int64_t channels) {
  if (channels == image.channels) return image;
  Pixels result;
  result.allocate(image.height, image.width, channels);
  const int64_t colours = image.channels < 3 ? 1 : 3;
  uint8_t* to = result.bytes.data();
  for (size_t at = 0; at < image.bytes.size(); at += image.channels) {
    const uint8_t* from = &image.bytes[at];
    std::array<int, 4> rgba = {from[0], from[colours / 2], from[colours - 1],
                               image.channels > colours ? from[colours] : 255};
    for (size_t c = 0; c < 3 && channels < 4; ++c) rgba[c] = (rgba[c] * rgba[3] + 255 * (255 - rgba[3]) + 127) / 255;
    if (channels == 1)
      rgba[0] = (299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2] + 500) / 1000;  // This is ITU-R 601 luma.
    to = std::copy_n(rgba.begin(), channels, to);
  }
  return result;
}

Pixels resized(const Pixels& image, int64_t height, int64_t width, Resize mode) {
  const double down = static_cast<double>(height) / static_cast<double>(image.height);
  const double across = static_cast<double>(width) / static_cast<double>(image.width);
  const auto filterAlong = [&](int64_t size, int64_t count) {
    const auto whole = static_cast<double>(size);
    if (mode == Resize::Crop) return filterFor(size, static_cast<double>(count) / std::max(down, across), count);
    if (mode == Resize::Pad) count = std::clamp<int64_t>(std::llround(whole * std::min(down, across)), 1, count);
    return filterFor(size, whole, count);
  };
  const std::vector<Taps> rows = filterAlong(image.height, height);
  const std::vector<Taps> columns = filterAlong(image.width, width);

  Pixels result;
  result.allocate(height, width, image.channels);
  const int64_t channels = image.channels;
  std::vector<float> line(image.width * channels);
  int64_t y = (height - std::ssize(rows)) / 2;
  for (const Taps& row : rows) {
    std::ranges::fill(line, 0);
    const uint8_t* from = &image.bytes[row.first * line.size()];
    for (const float weight : row.weights) {
      std::transform(line.begin(), line.end(), from, line.begin(),
                     [=](float sum, uint8_t x) { return sum + weight * x; });
      from += line.size();
    }
    uint8_t* to = &result.bytes[(y++ * width + (width - std::ssize(columns)) / 2) * channels];
    for (const Taps& column : columns) {
      for (int64_t c = 0; c < channels; ++c) {
        float sum = 0.5;
        for (size_t i = 0; i < column.weights.size(); ++i)
          sum += column.weights[i] * line[(column.first + i) * channels + c];
        *to++ = static_cast<uint8_t>(std::min(sum, 255.0F));
      }
    }
  }
  return result;
}

Pixels converted(Pixels image, const ImageOptions& options) {
  if (options.channels < 0 || options.channels == 2 || options.channels > 4 || options.height < 0 ||
      options.width < 0) {
    throw InputError("an image has 1, 3 or 4 channels, and no negative size.");
  }
  const int64_t channels = options.channels > 0 ? options.channels : image.channels == 2 ? 1 : image.channels;
  const int64_t height = options.height > 0 ? options.height : image.height;
  const int64_t width = options.width > 0 ? options.width : image.width;
  requireImageSize(height, width);
  image = withChannels(std::move(image), channels);
  if (height == image.height && width == image.width) return image;
  return resized(image, height, width, options.resize);
}

Pixels decodeImage(std::string_view bytes, const ImageOptions& options) {
  const bool png = bytes.starts_with("\x89PNG");
  if (!png && !bytes.starts_with("\xff\xd8")) throw InputError("this is not a JPEG or PNG image.");
  // Twice the final size leaves the filter something to work with.
  const int64_t minSide = options.height > 0 && options.width > 0 ? 2 * std::max(options.height, options.width) : 0;
  return upright(png ? decodePng(bytes) : decodeJpeg(bytes, minSide));
}

Pixels readImage(const std::filesystem::path& file, const ImageOptions& options) {
  const std::string bytes = readFile(file, 4 * kMaxImagePixels);
  return inFile(file, [&] { return decodeImage(bytes, options); });
}

Pixels pixelsOf(const nd::Tensor& values, Layout layout) {
  nd::Tensor interleaved = values.rank() == 2 ? values.expandDims(2) : values;
  if (values.rank() == 3 && layout == Layout::ChannelsFirst) interleaved = values.moveAxis(0, 2);
  if (interleaved.rank() != 3 || interleaved.dim(2) > 4 || values.size() == 0) {
    throw InputError(
        str("expected pixels of ",
            layout == Layout::ChannelsFirst ? "[1 to 4 channels, height, width]" : "[height, width, 1 to 4 channels]",
            ", but found ", values.shape(), ". `layout` says where the channels are."));
  }
  Pixels image;
  image.allocate(interleaved.dim(0), interleaved.dim(1), interleaved.dim(2));
  if (values.dtype() == nd::DataType::UInt8) {
    image.bytes = interleaved.toVector<uint8_t>();
    return image;
  }
  // Rounding would turn pixels that were already scaled to 0 to 1 black.
  std::ranges::transform(interleaved.toVector<double>(), image.bytes.begin(), [](double value) {
    if (value >= 0 && value <= 255 && value == std::floor(value)) return static_cast<uint8_t>(value);
    throw InputError(
        str("a pixel holds ", value, ". Give whole numbers from 0 to 255, which the model scales itself."));
  });
  return image;
}

nd::Tensor loadImage(const std::filesystem::path& file, const ImageOptions& options) {
  Pixels image = inFile(file, [&] { return converted(readImage(file, options), options); });
  const nd::Shape shape{image.height, image.width, image.channels};
  return nd::Tensor::wrap(image.bytes.data(), nd::DataType::UInt8, shape).moveAxis(2, 0).dup().castTo(options.dtype);
}

}  // namespace dl4cpp::data
