#include "dl4cpp/run/starter_config.h"

#include <algorithm>

#include "config/draft.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/data/inspect.h"
#include "observing.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMinForTest = 10;
constexpr int64_t kMinForValidation = 60;
constexpr int64_t kMaxSide = 64;
constexpr int64_t kMinPooledSide = 8;

Draft forImages(const fs::path& root, Observer& observer) {
  const data::Findings findings = data::inspect(data::ImageSource(root));
  for (const std::string& warning : findings.warnings) observer.onWarning(warning);
  const data::ImageFindings& images = findings.images.value();
  if (images.train != root) observer.onNote(str("The classes are taken to be the folders in ", images.train, '.'));
  const nd::Shape& shape = images.shape;
  const int64_t longer = std::max({shape[1], shape[2], kMaxSide});
  const int64_t height = std::max<int64_t>(1, shape[1] * kMaxSide / longer);
  const int64_t width = std::max<int64_t>(1, shape[2] * kMaxSide / longer);

  std::string layers;
  for (int64_t side = std::min(height, width), channels = 16;; side /= 2, channels *= 2) {
    layers += str("    - {type: conv2d, n_out: ", channels, ", kernel: 3, mode: same, activation: relu}\n");
    if (side < kMinPooledSide) break;
    layers += "    - {type: max_pool2d, kernel: 2, stride: 2}\n";
  }
  return {.examples = images.count,
          .about = str(counted(images.count, "image"), " in ", images.classes.size(), " classes"),
          .layers = layers + "    - {type: output, loss: mcxent, drop_rate: 0.25}\n",
          .source = str("    format: images\n    height: ", height, "\n    width: ", width,
                        "\n    channels: ", shape[0], '\n'),
          .preparation = str("  normalize: image\n  augment: {crop: ", std::min(height, width) / 16,
                             ", flip: false}  # flip, if a mirror image is of the same class\n"),
          .train = images.train,
          .validation = images.validation,
          .test = images.test};
}

/// Returns the path as a config at `out` should name it. Without `out`, only an absolute path is sure to be right.
Node pathIn(const fs::path& out, const fs::path& data) {
  const fs::path absolute = fs::absolute(data).lexically_normal();
  if (out.empty()) return absolute.string();
  const fs::path relative = fs::relative(absolute, fs::absolute(out).parent_path());
  return (relative.string().starts_with("../..") ? absolute : relative).string();
}

std::string yamlOf(const Draft& draft, const fs::path& out) {
  const auto heldOut = [&](const char* key, const fs::path& given, int64_t minimum) -> std::string {
    if (!given.empty()) return str("  ", key, ": {path: ", pathIn(out, given), "}\n");
    return draft.examples >= minimum ? str("  ", key, ": {split: 0.15}\n") : "";
  };
  const std::string validation = heldOut("validation", draft.validation, kMinForValidation);
  const bool many = draft.examples >= kManyExamples;
  return str("# ", draft.about, ". Sizes that are left out come from the data.\nseed: 1\nmodel:\n  layers:\n",
             draft.layers,                                                                 //
             "data:\n  train:\n    path: ", pathIn(out, draft.train), '\n', draft.source,  //
             validation, heldOut("test", draft.test, kMinForTest),                         //
             draft.preparation,                                                            //
             "train:\n  updater: {type: adam, learning_rate: ", many ? "0.001" : "0.003", "}\n",
             "  batch_size: ", many ? 128 : 32, "\n  epochs: ", many ? 30 : 100, '\n',
             validation.empty() ? "" : str("  early_stopping: {patience: ", many ? 3 : 10, "}\n"));
}

}  // namespace

std::string starterConfig(const fs::path& data, const StarterOptions& options) {
  if (!fs::is_directory(data)) return yamlOf(draftForTable(data, options), options.configFile);
  if (!options.label.empty())
    throw InputError({data}, "only a table has a label to name. An image's class is the name of its folder.");
  return yamlOf(forImages(data, orSilent(options.observer)), options.configFile);
}

}  // namespace dl4cpp::run
