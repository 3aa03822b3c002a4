#include "model/formats.h"

#include <algorithm>
#include <array>
#include <set>

#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/interop/hugging_face.h"
#include "dl4cpp/interop/keras.h"
#include "dl4cpp/interop/onnx.h"
#include "dl4cpp/interop/tensorflow.h"
#include "dl4cpp/run/error.h"
#include "dl4cpp/run/folder.h"
#include "dl4cpp/run/hub.h"
#include "train/checkpoint.h"

namespace dl4cpp::run {
namespace {

using std::filesystem::path;

struct Format {
  const char* name;
  bool (*recognises)(const path& file);
  Contents (*open)(const path& file);
  bool mayBeFolder = false;
};

/// A checkpoint's extras are the state of its run, with the config and its paths, and are no part of the model.
Contents loadNetwork(const path& file) {
  nn::ComputationGraph network = nn::ComputationGraph::load(file);
  if (isRunState(network.extras())) network.extras() = {};
  return network;
}

/// Every format that a model may come in. The first that recognises a file opens it.
constexpr std::array kFormats = {
    Format{"dl4cpp", nn::ComputationGraph::isModelFile, loadNetwork},
    Format{"dl4cpp graph", nd::Graph::isGraphFile, [](const path& file) { return Contents(nd::Graph::load(file)); }},
    Format{"DL4J", interop::isDl4jModel, [](const path& file) { return Contents(interop::importDl4j(file)); }},
    Format{"Keras", interop::isKerasModel, [](const path& file) { return Contents(interop::importKeras(file)); },
           /*mayBeFolder=*/true},
    Format{"Hugging Face", interop::isHuggingFaceModel,
           [](const path& file) { return Contents(interop::importHuggingFace(file)); }, /*mayBeFolder=*/true},
    Format{"ONNX", interop::isOnnxModel, [](const path& file) { return Contents(interop::importOnnx(file)); }},
    Format{"TensorFlow", interop::isTensorFlowModel,
           [](const path& file) { return Contents(interop::importTensorFlow(file)); }, /*mayBeFolder=*/true},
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
    const std::string start = readFileStart(file, 256);
    if (start.starts_with('\x80') || (start.starts_with("PK") && start.find("data.pkl") != std::string::npos)) {
      return "this is a pickle, which can run any code as it is read, so dl4cpp does not open it. Export the model to "
             "ONNX.";
    }
    if (file.extension() == ".safetensors")
      return "this holds only weights. Name the folder that also has its config.json.";
    if (!start.starts_with("\x1F\x8B")) return {};
    return "this is a gzip file, not a model. If it holds one, unpack it with gunzip.";
  }
  std::error_code unreadable;
  for (const path& inner : std::filesystem::directory_iterator(file, unreadable)) {
    if (std::filesystem::exists(inner / "saved_model.pb", unreadable)) {
      return str("this holds SavedModels. Name the folder of one, such as ", inner, '.');
    }
  }
  if (!std::filesystem::exists(file / "configuration.json")) return {};
  return "this looks like a DL4J model that was unzipped. Name the zip, or put the files at the top of a new one.";
}

}  // namespace

path Model::fileOf(const path& path) {
  if (isHubName(path)) return cachedFolder(path);
  if (!std::filesystem::is_directory(path)) {
    requireFile(path);
    return path;
  }
  if (std::filesystem::exists(path / kModelFile)) return path / kModelFile;
  if (!holdsRun(path)) return path;  // Some formats are folders.
  throw UsageError(UsageError::Remedy::Resume, {path},
                   "this run has not finished. Resume it, or name one of its checkpoints.");
}

path Model::beforeRefit(const path& path) {
  const auto file = fileOf(path);
  const auto earlier = file.parent_path() / kBeforeRefitFile;
  return file.filename() == kModelFile && std::filesystem::exists(earlier) ? earlier : path;
}

bool Model::isModel(const path& path) {
  const auto file = fileOf(path);
  if (std::filesystem::is_directory(file)) return true;
  if (std::filesystem::is_other(file)) return false;  // Looking into a pipe would empty it.
  return !startsAsText(file) || formatOf(file) != nullptr;
}

Model Model::open(const path& path, const ImportOptions& options) {
  return std::visit([](auto contents) { return Model(std::move(contents)); }, readModel(path, options));
}

std::string extensionOf(const path& file) {
  std::string extension = file.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

void requireOwnExtension(const path& file, bool isNetwork) {
  static const std::set<std::string> kForeign{
      ".ckpt",      ".csv", ".engine",      ".fb",     ".gguf", ".joblib", ".json", ".keras", ".mlmodel",
      ".mlpackage", ".npy", ".npz",         ".ort",    ".pb",   ".pbtxt",  ".pkl",  ".pmml",  ".pt",
      ".pt2",       ".pth", ".safetensors", ".tflite", ".xml",  ".yaml",   ".yml"};
  const std::string extension = extensionOf(file);
  const bool otherKind = !isNetwork && (extension == ".h5" || extension == ".hdf5");
  if (!otherKind && !kForeign.contains(extension)) return;
  throw UnsupportedError({file}, str("dl4cpp cannot write this model as a ", extension, " file. Its own format is ",
                                     isNetwork ? "HDF5, so end the name in .h5." : "a zip, so end the name in .zip."));
}

Contents readModel(const path& model, const ImportOptions& options) {
  const path file = Model::fileOf(model);
  if (!options.tfSignature.empty()) return interop::importSavedModel(file, options.tfSignature);
  if (!options.dl4jRelease.empty()) {
    if (!interop::isDl4jModel(file)) throw InputError({file}, "a DL4J release is stated, but this is no DL4J model.");
    return interop::importDl4j(file, {}, options.dl4jRelease);
  }
  if (const Format* format = formatOf(file)) return format->open(file);
  if (const std::string advice = adviceFor(file); !advice.empty()) throw UnsupportedError({file}, advice);
  std::vector<std::string> names;
  std::ranges::transform(kFormats, std::back_inserter(names), &Format::name);
  throw InputError({file}, str("this is damaged, or is not a model in a known format (", join(names), ")."));
}

}  // namespace dl4cpp::run
