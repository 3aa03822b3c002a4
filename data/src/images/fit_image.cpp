#include "images/fit_image.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "images/decode.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

/// This bounds the longer side where neither the config nor the model gives a size.
constexpr int64_t kMaxDefaultSide = 128;
constexpr size_t kHeadersRead = 64;
constexpr size_t kImagesDecoded = 16;

/// Returns at most `count` files, spread over all.
std::vector<fs::path> spread(const std::vector<fs::path>& files, size_t count) {
  std::vector<fs::path> some;
  for (size_t i = 0; i < files.size(); i += files.size() / count + 1) some.push_back(files[i]);
  return some;
}

/// The headers of images that are spread over all the files.
class Sample {
 public:
  explicit Sample(const std::vector<fs::path>& files) : files_(spread(files, kHeadersRead)) {
    std::ranges::transform(files_, std::back_inserter(headers_), readImageHeader);
  }

  int64_t median(int64_t ImageHeader::* side) const {
    std::vector<int64_t> sizes;
    for (const ImageHeader& header : headers_) sizes.push_back(header.*side);
    std::ranges::sort(sizes);
    return sizes[sizes.size() / 2];
  }

  std::vector<fs::path> having(bool ImageHeader::* trait) const {
    std::vector<fs::path> files;
    for (size_t i = 0; i < files_.size(); ++i) {
      if (headers_[i].*trait) files.push_back(files_[i]);
    }
    return files;
  }

 private:
  std::vector<fs::path> files_;
  std::vector<ImageHeader> headers_;
};

/// Returns the greatest difference between two samples of one channel.
float contrastOf(const Pixels& image, int64_t channel) {
  const auto measure = [&](const auto& own) {
    auto min = own.samples[channel];
    auto max = min;
    for (size_t at = channel; at < own.samples.size(); at += own.channels) {
      min = std::min(min, own.samples[at]);
      max = std::max(max, own.samples[at]);
    }
    return static_cast<float>(max - min);
  };
  return std::visit(measure, image);
}

/// Returns whether most of the picture would vanish over white, as light strokes on a transparent ground do.
bool isDrawnInAlpha(const fs::path& file) {
  const Pixels image = readImage(file, {});
  const Pixels flat = converted(image, {.channels = 3});
  const float left = std::max({contrastOf(flat, 0), contrastOf(flat, 1), contrastOf(flat, 2)});
  return 4 * left < contrastOf(image, shapeOf(image)[0] - 1);
}

int64_t channelsOf(const Sample& sample) {
  if (std::ranges::any_of(spread(sample.having(&ImageHeader::alpha), kImagesDecoded), isDrawnInAlpha)) return 4;
  return sample.having(&ImageHeader::colour).empty() ? 1 : 3;
}

/// Sensors often fill only the lower bits of a 16-bit file, so white is the largest value of the bits in use.
std::optional<int64_t> whiteLevelOf(const Sample& sample) {
  const std::vector<fs::path> files = spread(sample.having(&ImageHeader::sixteenBits), kImagesDecoded);
  if (files.empty()) return std::nullopt;
  float brightest = 255;
  for (const fs::path& file : files) {
    const Pixels pixels = readImage(file, {.whiteLevel = 255});
    const auto* image = std::get_if<Raster<float>>(&pixels);
    if (image != nullptr) brightest = std::max(brightest, std::ranges::max(image->samples));
  }
  return (int64_t{1} << std::bit_width(static_cast<uint32_t>(std::lround(brightest)))) - 1;
}

}  // namespace

ImageSignature fitImage(const ImageSize& source, const std::vector<fs::path>& files, const ImageSignature& known,
                        const nd::Shape& model) {
  const auto choose = [&](std::optional<int64_t> stated, std::optional<int64_t> fact, size_t axis) {
    return stated.value_or(fact.value_or(model.size() == 3 ? model[axis] : 0));
  };
  int64_t height = choose(source.height, known.height, 1);
  int64_t width = choose(source.width, known.width, 2);
  const int64_t channels = choose(source.channels, known.channels, 0);
  const Sample sample(files);
  if (height <= 0 && width <= 0) {
    height = sample.median(&ImageHeader::height);
    width = sample.median(&ImageHeader::width);
    const int64_t longer = std::max({height, width, kMaxDefaultSide});
    height = std::max<int64_t>(1, height * kMaxDefaultSide / longer);
    width = std::max<int64_t>(1, width * kMaxDefaultSide / longer);
  }
  if (height <= 0 || width <= 0) height = width = std::max(height, width);

  ImageSignature image = known;
  image.height = height;
  image.width = width;
  image.channels = channels > 0 ? channels : channelsOf(sample);
  if (!image.resize || source.resize != Resize::Stretch) image.resize = source.resize;
  // Another framework's loader has its own way with 16 bits.
  if (!image.whiteLevel && !image.loader) image.whiteLevel = whiteLevelOf(sample);
  return image;
}

}  // namespace dl4cpp::data
