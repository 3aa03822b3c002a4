#include <algorithm>
#include <array>

#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/interop/keras.h"
#include "dl4cpp/interop/tensorflow.h"
#include "model/model.h"
#include "train/run_folder.h"

namespace dl4cpp::cli {
namespace {

using std::filesystem::path;

struct Format {
  const char* name;
  bool (*recognises)(const path& file);
  std::unique_ptr<Model> (*open)(const path& file);
  bool mayBeFolder = false;
};

/// Every format that a model may come in. The first that recognises a file opens it.
constexpr std::array kFormats = {
    Format{"dl4cpp", nn::ComputationGraph::isModelFile,
           [](const path& file) { return asModel(nn::ComputationGraph::load(file)); }},
    Format{"dl4cpp graph", nd::Graph::isGraphFile, [](const path& file) { return asModel(nd::Graph::load(file)); }},
    Format{"DL4J", interop::isDl4jModel, [](const path& file) { return asModel(interop::importDl4j(file)); }},
    Format{"Keras", interop::isKerasModel, [](const path& file) { return asModel(interop::importKeras(file)); },
           /*mayBeFolder=*/true},
    Format{"TensorFlow", interop::isTensorFlowModel,
           [](const path& file) { return asModel(interop::importTensorFlow(file)); }, /*mayBeFolder=*/true},
};

const Format* formatOf(const path& file) {
  const bool folder = std::filesystem::is_directory(file);
  const auto* found = std::ranges::find_if(
      kFormats, [&](const Format& format) { return (!folder || format.mayBeFolder) && format.recognises(file); });
  return found == kFormats.end() ? nullptr : found;
}

/// What to do with a file that no format recognises, if it looks like a model in another wrapping.
std::string adviceFor(const path& file) {
  if (!std::filesystem::is_directory(file)) {
    if (readFileStart(file, 2) != "\x1F\x8B") return {};
    return "this is a gzip file, not a model. If it holds one, unpack it with gunzip.";
  }
  if (!std::filesystem::exists(file / "configuration.json")) return {};
  return "this looks like a DL4J model that was unzipped. Name the zip, or put the files at the top of a new one.";
}

}  // namespace

path modelFileOf(const path& model) {
  if (!std::filesystem::is_directory(model)) {
    requireFile(model);
    return model;
  }
  if (std::filesystem::exists(model / RunFolder::kModel)) return model / RunFolder::kModel;
  if (!RunFolder::holdsRun(model)) return model;  // Some formats are folders.
  throw InputError(
      str(model, ": this run has not finished. Go on with `dl4cpp train --resume`, or name one of its checkpoints."));
}

bool isModel(const path& path) {
  // A damaged model is no config either, and the error should say so. Text has zero bytes only in UTF-16.
  const auto file = modelFileOf(path);
  if (std::filesystem::is_directory(file)) return true;
  if (std::filesystem::is_other(file)) return false;  // Looking into a pipe would empty it.
  const std::string start = readFileStart(file, 256);
  const bool binary =
      start.find('\0') != std::string::npos && !start.starts_with("\xFF\xFE") && !start.starts_with("\xFE\xFF");
  return binary || formatOf(file) != nullptr;
}

std::unique_ptr<Model> openModel(const path& path) {
  const auto file = modelFileOf(path);
  if (const Format* format = formatOf(file)) return format->open(file);
  if (const std::string advice = adviceFor(file); !advice.empty()) throw UnsupportedError(str(file, ": ", advice));
  std::vector<std::string> names;
  std::ranges::transform(kFormats, std::back_inserter(names), &Format::name);
  throw InputError(str(file, ": this is damaged, or is not a model in a known format (", join(names), ")."));
}

nn::ComputationGraph openNetwork(const path& path) {
  const std::unique_ptr<Model> model = openModel(path);
  if (model->network() == nullptr) {
    throw UnsupportedError(str(path, ": this is a graph of ops, without layers or a loss. Use `dl4cpp run` on it."));
  }
  return std::move(*model->network());
}

}  // namespace dl4cpp::cli
