#include "model/examples.h"

#include <algorithm>
#include <cctype>

#include "dl4cpp/data/image.h"
#include "model/experiment.h"
#include "model/fitting.h"
#include "model/layout.h"
#include "train/ranks.h"

namespace dl4cpp::cli {
namespace {

namespace fs = std::filesystem;

bool isImage(const fs::path& file) {
  std::string extension = file.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return !file.filename().string().starts_with('.') &&
         (extension == ".png" || extension == ".jpg" || extension == ".jpeg");
}

/// Empty if `path` neither is an image nor holds one.
fs::path firstImage(const fs::path& path) {
  if (!fs::is_directory(path)) return isImage(path) ? path : fs::path();
  fs::path first;
  for (const fs::path& file : fs::recursive_directory_iterator(path)) {
    if (isImage(file) && (first.empty() || file < first)) first = file;
  }
  return first;
}

/// A model from elsewhere has not learnt what images become. Where its size is open, the first image decides.
data::Preprocessing preprocessingFor(const nn::ComputationGraph& network, const fs::path& path) {
  const auto& inputs = network.config().model.inputs;
  const bool learnt = network.preprocessing() && !network.preprocessing()->inputs().empty();
  const bool takesImages = inputs.size() == 1 && inputs[0].second.kind() == nn::InputType::Kind::Convolutional;
  const fs::path image = !learnt && takesImages ? firstImage(path) : fs::path();
  if (image.empty()) return preprocessingOf(network);

  nd::Shape shape = inputs[0].second.shape();
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (shape[axis] == nn::kUnknown) shape[axis] = data::loadImage(image).shape()[axis];
  }
  Node node = toNode(preprocessingOf(network));
  node.find("inputs")->items().front().set("shape", Node::listOf(shape));
  node.set("image_shape", Node::listOf(shape));
  return fromNode<data::Preprocessing>(node);
}

/// Only reading the data as training did gives the same split.
Examples splitOf(const nn::ComputationGraph& network, const RunConfig& config, Console& console) {
  if (ranks::count() > 1) config.fail("data", "a split is read by one process. Run this without mpirun.");
  data::Splits splits = Experiment::open(config, Experiment::Data::Always, console).data;
  if (!learntAlike(network.preprocessing(), splits.preprocessing)) {
    config.fail("data", "the model was not trained on this split. Give the path of the data instead.");
  }
  return {splits.preprocessing, std::move(config.data->test ? splits.test : splits.validation)};
}

}  // namespace

bool Examples::isConfig(const fs::path& path) { return path.extension() == ".yaml" || path.extension() == ".yml"; }

Examples Examples::open(const nn::ComputationGraph& network, const fs::path& path, Labels labels, Console& console) {
  std::shared_ptr<const data::Source> heldOut;
  if (isConfig(path)) {
    const RunConfig config = RunConfig::read(path);
    if (config.data) heldOut = config.data->test ? config.data->test : config.data->validation;
    if (!heldOut) config.fail("data", "this config has no test or validation set. Give the path of the data instead.");
    if (heldOut->typeName() == "split") return splitOf(network, config, console);
  }
  const auto* images = dynamic_cast<const data::ImageSource*>(heldOut.get());
  const data::Preprocessing preprocessing = preprocessingFor(network, images != nullptr ? images->path : path);
  const data::Preprocessing::Options options{
      .labels = labels == Labels::Needed, .dtype = batchTypeFor(network.dataType()), .warn = console.warner()};
  data::Part part = heldOut ? preprocessing.open(*heldOut, options) : preprocessing.open(path, options);
  if (givesSizeFirst(preprocessing)) layOutFor(network.config(), part);
  return {preprocessing, std::move(part)};
}

}  // namespace dl4cpp::cli
