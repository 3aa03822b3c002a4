#include "images/masks.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <regex>

#include "dl4cpp/core/file.h"
#include "images/decode.h"
#include "images/fit_image.h"
#include "images/image_folder.h"
#include "io/files.h"
#include "io/unicode.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxColors = 256;
constexpr int64_t kGrey = 0x010101;

/// Returns the path under `root` without its extension.
std::string keyOf(const fs::path& root, const fs::path& file) {
  return (root == file ? file.filename() : file.lexically_relative(root)).replace_extension().string();
}

/// Returns each pixel as 0xRRGGBB. The values of a 16-bit mask are class numbers, so they are not scaled down.
std::vector<int64_t> colorsOf(const fs::path& file, int64_t height = 0, int64_t width = 0, Resize resize = {}) {
  const ImageOptions options{.height = height,
                             .width = width,
                             .channels = 3,
                             .resize = resize,
                             .dtype = nd::DataType::Float32,
                             .loader = ImageLoader::OpenCv,
                             .interpolation = Interpolation::Nearest,
                             .whiteLevel = 255};
  const auto pack = [](const auto& image) {
    std::vector<int64_t> colors(image.height * image.width);
    for (size_t at = 0; at < image.samples.size(); ++at) {
      colors[at / 3] = colors[at / 3] << 8 | std::min<int64_t>(255, std::llround(image.samples[at]));
    }
    return colors;
  };
  return std::visit(pack, converted(readImage(file, options), options));
}

std::string nameOf(int64_t color) { return color % kGrey == 0 ? str(color / kGrey) : std::format("#{:06x}", color); }

}  // namespace

ImageSource withMasks(ImageSource source) {
  if (!source.masks.empty() || !source.classes.empty() || !is_directory(source.path)) return source;
  static const std::regex kImages("(jpeg)?(images?|imgs?)");
  static const std::regex kMasks("masks?|labels?|annotations?|segmentations?|gt");
  fs::path images;
  fs::path masks;
  for (const fs::directory_entry& entry : fs::directory_iterator(source.path)) {
    const std::string name = lowercase(entry.path().filename().string());
    if (std::regex_match(name, kImages) && entry.is_directory()) images = entry;
    if (std::regex_match(name, kMasks) && entry.is_directory()) masks = entry;
  }
  if (images.empty() || masks.empty() || std::ranges::none_of(listFiles(masks), isImageFile)) return source;
  source.path = images;
  source.masks = masks;
  return source;
}

MaskedImages pairWithMasks(const ImageSource& source, const ReadContext& context) {
  if (source.masks.empty()) {
    throw InputError({source.path},
                     "the model gives each pixel a class, so it needs masks. Name their folder with `masks`, or give a "
                     "folder that holds images/ and masks/.");
  }
  static const std::regex kEnding("[-_.](mask|label|labels|seg|segmentation|gt)$", std::regex::icase);
  std::map<std::string, fs::path> masks;
  for (const fs::path& file : listFiles(source.masks)) {
    if (!isImageFile(file)) continue;
    const std::string key = keyOf(source.masks, file);
    masks[key] = file;
    masks.try_emplace(std::regex_replace(key, kEnding, ""), file);
  }

  const ReadContext unlabelled{context.compiled, Purpose::Predict, context.warnings};
  MaskedImages pairs{listImages(source.path, unlabelled).files};
  for (const fs::path& image : pairs.images) {
    const auto mask = masks.find(keyOf(source.path, image));
    if (mask == masks.end()) throw InputError({image}, str("the image has no mask of its name in ", source.masks, '.'));
    pairs.masks.push_back(mask->second);
  }
  return pairs;
}

OutputSignature outputOfMasks(const MaskedImages& pairs, const ImageSource& source) {
  std::set<int64_t> colors;
  for (const fs::path& file : pairs.masks) {
    std::vector<int64_t> own = colorsOf(file);
    colors.insert(own.begin(), std::unique(own.begin(), own.end()));
    if (colors.size() > kMaxColors || readFileStart(file, 2) == "\xff\xd8") {
      throw InputError({file}, str("a mask needs one exact colour for each of at most ", kMaxColors, " classes. ",
                                   "Save masks as PNG, without smoothing their edges."));
    }
  }
  OutputSignature output{.task = Task::Classification, .classes = source.classes};
  output.maskColors.assign(colors.begin(), colors.end());
  if (source.classes.empty()) std::ranges::transform(colors, std::back_inserter(output.classes), nameOf);
  if (output.classes.size() == colors.size()) return output;
  throw InputError({.file = source.masks, .name = "classes"},
                   str("the masks have ", colors.size(), " colours, but `classes` names ", output.classes.size(), '.'));
}

nd::Tensor readMasks(const MaskedImages& pairs, int64_t height, int64_t width, const CompiledSignature& compiled) {
  const std::vector<int64_t>& known = compiled.output(0).maskColors;
  const Resize resize = compiled.resize(0);
  nd::Tensor classes = nd::empty({std::ssize(pairs.masks), 1, height, width}, nd::DataType::UInt8);
  auto* to = classes.data<uint8_t>();
  for (size_t i = 0; i < pairs.masks.size(); ++i) {
    const fs::path& file = pairs.masks[i];
    const ImageHeader image = readImageHeader(pairs.images[i]);
    const ImageHeader mask = readImageHeader(file);
    if (image.height != mask.height || image.width != mask.width) {
      throw InputError({file}, str("the mask has ", mask.width, " by ", mask.height, " pixels, but its image has ",
                                   image.width, " by ", image.height, '.'));
    }
    for (const int64_t color : colorsOf(file, height, width, resize)) {
      const auto found = std::ranges::find(known, color);
      // Black is also what padding adds, and then counts as the first class.
      if (found == known.end() && (color != 0 || resize != Resize::Pad)) {
        throw InputError({file}, str("the mask has the colour ", nameOf(color), ", which no training mask had."));
      }
      *to++ = static_cast<uint8_t>(found == known.end() ? 0 : found - known.begin());
    }
  }
  return classes;
}

ImageFindings inspectMasks(const ImageSource& source, const ReadContext& context) {
  const MaskedImages pairs = pairWithMasks(source, context);
  const ImageSignature image = fitImage(source, pairs.images, {}, {});
  return {.shape = {image.channels.value(), image.height.value(), image.width.value()},
          .classes = outputOfMasks(pairs, source).classes,
          .count = std::ssize(pairs.images),
          .train = source.path,
          .masks = source.masks};
}

std::string encodeMask(const nd::Tensor& mask, const Signature& signature, const fs::path& file) {
  const std::vector<int64_t>& colors = signature.outputs.at(0).maskColors;
  const std::vector<int64_t> classes = mask.toVector<int64_t>();
  const ImageHeader own = readImageHeader(file);
  // A pixel of the image spans so many of the mask's. What cropping cut off repeats the edge.
  double down = static_cast<double>(mask.dim(0)) / static_cast<double>(own.height);
  double across = static_cast<double>(mask.dim(1)) / static_cast<double>(own.width);
  const Resize resize = signature.inputs.at(0).image.resize.value_or(Resize::Stretch);
  if (resize != Resize::Stretch)
    down = across = resize == Resize::Crop ? std::max(down, across) : std::min(down, across);
  const auto place = [](int64_t at, int64_t size, double scale, int64_t limit) {
    const double doubled = static_cast<double>(2 * at + 1 - size) * scale + static_cast<double>(limit);
    return std::clamp<int64_t>(static_cast<int64_t>(doubled / 2), 0, limit - 1);
  };

  const int64_t channels = std::ranges::all_of(colors, [](int64_t color) { return color % kGrey == 0; }) ? 1 : 3;
  const nd::Tensor image = nd::empty({own.height, own.width, channels}, nd::DataType::UInt8);
  auto* to = image.data<uint8_t>();
  for (int64_t y = 0; y < own.height; ++y) {
    const int64_t row = place(y, own.height, down, mask.dim(0)) * mask.dim(1);
    for (int64_t x = 0; x < own.width; ++x) {
      const int64_t color = colors.at(classes[row + place(x, own.width, across, mask.dim(1))]);
      for (int64_t channel = channels - 1; channel >= 0; --channel) *to++ = static_cast<uint8_t>(color >> 8 * channel);
    }
  }
  return encodePng(image.moveAxis(2, 0));
}

}  // namespace dl4cpp::data
