#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/display.h"
#include "starter/draft.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxSide = 64;
constexpr int64_t kMaxSegmentedSide = 128;
/// Images are halved while their shorter side has at least so many pixels.
constexpr int64_t kMinPooledSide = 8;
/// A U-Net halves its images three times.
constexpr int64_t kUNetMultiple = 8;
/// A run sees about so many pixels at most.
constexpr double kPixelBudget = 9e8;
constexpr int64_t kManyImages = 5000;
/// The first convolution has so many channels, and each halving of the image doubles them.
constexpr int64_t kWidth = 16;

std::string convolution(int64_t channels, const std::string& keys = "") {
  return str("    - {type: conv2d, n_out: ", channels, ", kernel: 3, has_bias: false", keys, "}\n");
}

std::string normalization(const std::string& name = "") {
  return str("    - {", name.empty() ? "" : str("name: ", name, ", "), "type: batch_norm, activation: relu}\n");
}

constexpr const char* kHalving = "    - {type: max_pool2d, kernel: 2, stride: 2}\n";

std::string uNetLayers(int64_t classes) {
  constexpr int64_t kLevels = 3;
  std::string yaml;
  for (int64_t level = 0; level < kLevels; ++level) {
    yaml += convolution(kWidth << level) + normalization(str("down_", level)) + kHalving;
  }
  yaml += convolution(kWidth << kLevels) + normalization();
  for (int64_t level = kLevels - 1; level >= 0; --level) {
    yaml += str("    - {type: conv2d, n_out: ", kWidth << level, ", kernel: 1}\n    - {name: up_", level,
                ", type: upsampling2d, size: 2}\n    - {type: add, inputs: [up_", level, ", down_", level, "]}\n",
                convolution(kWidth << level), normalization());
  }
  return str(yaml, "    - {type: conv2d, n_out: ", classes, ", kernel: 1}  # a channel for each class\n",
             "    - {type: cnn_loss, loss: {type: mean, loss: mcxent}}\n");
}

Recipe recipeForImages(const data::ImageFindings& images, int64_t height, int64_t width, HeldOutSets heldOut) {
  const bool many = images.count >= kManyImages;
  const bool segments = !images.masks.empty();
  const bool colour = images.shape[0] == 3;
  const double pixels = static_cast<double>(images.count * height * width);
  const int64_t epochs = std::clamp<int64_t>(std::llround(kPixelBudget / pixels / (segments ? 4 : 1)), 5, 60);
  const int64_t side = std::min(height, width);
  const std::string layers = segments
                                 ? uNetLayers(std::ssize(images.classes))
                                 : residualLayers("", "", side) + "    - {type: global_pool, pooling: avg}\n" +
                                       "    - {type: output, loss: {type: mean, loss: mcxent, label_smoothing: 0.1}}\n";

  // Colour images are taken for photographs. Others are often signs or scans, which a mirror or a cut may change.
  const std::string augment =
      colour ? "{flip: true, resized_crop: 0.6, color_jitter: 0.2}  # no flip, if a mirror image is of another class"
             : str("{crop: ", side / 16, ", erasing: ", segments ? 0 : 0.25,
                   ", flip: false}  # flip, if a mirror image is of the same class");
  const bool calibrates = !segments && heldOut == HeldOutSets::ValidationAndTest;
  return {.model = "  defaults: {convolution_mode: same, decoupled_weight_decay: 0.05, ema_decay: 0.99}\n  layers:\n" +
                   layers,
          .preparation = str("  normalize: standardize\n  augment: ", augment, '\n'),
          .training = str("  updater: {type: adam, learning_rate: {type: one_cycle, max: 0.005}}\n  batch_size: ",
                          segments ? 8
                          : many   ? 128
                                   : 32,
                          "\n  epochs: ", epochs, '\n',
                          calibrates ? "  calibrate: true  # label smoothing leaves probabilities too low\n" : ""),
          .heldOutShare = std::clamp(std::round(2e5 / static_cast<double>(images.count)) / 100, 0.01, 0.15)};
}

}  // namespace

std::string residualLayers(const std::string& prefix, const std::string& input, int64_t side) {
  std::string yaml = convolution(kWidth, input.empty() ? "" : str(", inputs: [", input, ']'));
  // Large images are halved at once, since the first layers cost the most.
  if (side >= 4 * kMinPooledSide + kMinPooledSide) {
    yaml += kHalving;
    side /= 2;
  }
  yaml += normalization();
  for (int64_t block = 1; block == 1 || side >= kMinPooledSide; ++block) {
    const int64_t channels = std::min<int64_t>(kWidth << block, 128);
    const std::string name = str(prefix, "block_", block);
    yaml += convolution(channels) + (side >= kMinPooledSide ? kHalving : "") + normalization(name + "_in");
    yaml += convolution(channels) + normalization(name + "_out");
    yaml += str("    - {type: add, inputs: [", name, "_in, ", name, "_out]}\n");
    side /= 2;
  }
  return yaml;
}

Draft draftForImages(const fs::path& folder, Observer& observer) {
  const data::Findings findings = data::inspect(data::ImageSource(folder));
  for (const std::string& warning : findings.warnings) observer.onWarning(warning);
  const data::ImageFindings& images = findings.images.value();
  const bool segments = !images.masks.empty();
  if (segments)
    observer.onNote(str("The files in ", images.masks, " are taken to be masks, with a colour for each class."));
  if (!segments && images.train != folder)
    observer.onNote(str("The classes are taken to be the folders in ", images.train, '.'));

  const int64_t limit = segments ? kMaxSegmentedSide : kMaxSide;
  const int64_t multiple = segments ? kUNetMultiple : 1;
  const int64_t longer = std::max({images.shape[1], images.shape[2], limit});
  const int64_t height = std::max<int64_t>(1, images.shape[1] * limit / longer / multiple) * multiple;
  const int64_t width = std::max<int64_t>(1, images.shape[2] * limit / longer / multiple) * multiple;
  return {.about = str(counted(images.count, "image"), segments ? " with masks of " : " in ", images.classes.size(),
                       " classes"),
          .source = str("    format: images\n    height: ", height, "\n    width: ", width,
                        "\n    channels: ", images.shape[0], '\n'),
          .recipe = [=](HeldOutSets heldOut) { return recipeForImages(images, height, width, heldOut); },
          .heldOut = images.validation.empty() ? heldOutFor(images.count) : HeldOutSets::ValidationAndTest,
          .train = images.train,
          .masks = images.masks,
          .validation = images.validation,
          .test = images.test,
          .task = {.task = data::Task::Classification, .rows = images.count}};
}

}  // namespace dl4cpp::run
