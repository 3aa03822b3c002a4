#include <algorithm>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/interop/keras.h"
#include "errors.h"
#include "keras/optimizer.h"
#include "keras/signature.h"
#include "keras/table.h"
#include "keras/training.h"
#include "keras/weights.h"

namespace dl4cpp::interop {
namespace keras {
namespace {

using std::filesystem::path;

constexpr const char* kConfig = "config.json";
constexpr const char* kMetadata = "metadata.json";
constexpr const char* kWeights = "model.weights.h5";

struct SavedModel {
  std::shared_ptr<Layer> model;
  Config compiled;
};

bool isHdf5(const path& file) { return readFileStart(file, 4) == "\x89HDF"; }
bool isZip(const path& file) { return readFileStart(file, 2) == "PK"; }

SavedModel readHdf5(const path& file) {
  Hdf5File hdf5 = Hdf5File::open(file);
  const auto text = [&](const char* attribute, const char* otherwise) {
    const auto texts = hdf5.texts("/", attribute);
    return texts && !texts->empty() ? texts->front() : otherwise;
  };
  const std::string config = text("model_config", "");
  if (config.empty()) {
    throw InputError("it has no model_config, so it may hold only weights. Save the whole model, with model.save.");
  }
  SavedModel saved{readModel(parseConfig(config, "model_config"), Version(text("keras_version", "2."))),
                   Config(parseConfig(text("training_config", "{}"), "training_config"))};
  refuseWhatIsMissing(*saved.model);
  const auto convolves = [](const Layer& layer) { return layer.type.find("Conv") != std::string::npos; };
  if (text("backend", "") == "theano" && anyLayer(*saved.model, convolves)) {
    throw UnsupportedError(
        "its convolutions are Theano's, with flipped kernels. Load and save it under TensorFlow first.");
  }
  readListedWeights(*saved.model, hdf5);
  return saved;
}

/// Reads a zip, or the folder that it unpacks to.
SavedModel readArchive(const path& file) {
  const auto zip = std::filesystem::is_directory(file) ? std::nullopt : std::optional<ZipReader>(file);
  const auto json = [&](const char* name) {
    return parseConfig(zip ? zip->read(name, kMaxJsonBytes) : readFile(file / name, kMaxJsonBytes), name);
  };
  const Node root = json(kConfig);
  const Node* compiled = root.find("compile_config");
  SavedModel saved{readModel(root, Version(Config(json(kMetadata)).text("keras_version", "3."))),
                   Config(compiled != nullptr ? *compiled : Node())};
  refuseWhatIsMissing(*saved.model);
  if (!zip) requireFile(file / kWeights);
  const size_t size = zip ? std::filesystem::file_size(file) : 0;
  Hdf5File weights =
      zip ? Hdf5File::fromBytes(zip->read(kWeights, kMaxCompression * size), size) : Hdf5File::open(file / kWeights);
  readNestedWeights(*saved.model, weights);
  return saved;
}

/// Returns the name and the shape of each input. A Sequential model may leave them to its first layer.
Named<nd::Shape> inputsOf(const Layer& layer, const std::string& name) {
  for (const char* key : {"batch_shape", "batch_input_shape"}) {
    if (layer.config.find(key) == nullptr) continue;
    return {{layer.type == "InputLayer" ? name : name + "_input", layer.config.integers(key)}};
  }
  Named<nd::Shape> inputs;
  const auto addThoseOf = [&](const Member& member) {
    for (auto& input : inputsOf(*member.layer, member.name)) inputs.push_back(std::move(input));
  };
  for (const Reference& input : layer.inputs) {
    if (layer.members[input.member].layer->type == "InputLayer") addThoseOf(layer.members[input.member]);
  }
  if (layer.type == "Sequential" && !layer.members.empty()) addThoseOf(layer.members[0]);
  if (inputs.empty() && layer.config.find("build_input_shape") != nullptr) {
    inputs.emplace_back("input", layer.config.integers("build_input_shape"));
  }
  return inputs;
}

nn::ComputationGraph build(const SavedModel& saved) {
  const Layer& model = *saved.model;
  // Either order of axes gives the same numbers. This one needs the fewest permutations.
  const bool channelsFirst =
      anyLayer(model, [](const Layer& layer) { return layer.config.text("data_format") == "channels_first"; });
  Network network;
  Values inputs;
  Node list = Node::list();
  for (const auto& [name, shape] : inputsOf(model, "")) {
    list.push(tensorNode(inputs.size()));
    inPart("input", name, [&] { inputs.push_back(network.addInput(name, shape, channelsFirst ? 1 : kLast)); });
  }
  if (inputs.empty()) throw InputError("it does not tell the shape of its input. Build the model before saving it.");
  const Values outputs = LayerCall(network, model, "", {Node::list({list})}, inputs).run();
  network.missing().refuse();

  nn::GraphConfig config;
  const auto isWide = [](const Layer& layer) {
    return !layer.weights.empty() && layer.weights[0].dtype() == nd::DataType::Float64;
  };
  if (anyLayer(model, isWide)) config.dataType = nd::DataType::Float64;
  config.model.defaults.weightInit = nn::WeightInit::XavierUniform;  // Keras's default, for layers that are replaced.
  const Losses losses = lossesOf(saved.compiled, model, network, outputs);
  config.model.miniBatch = !losses.summed;
  takeOptimizer(saved.compiled, model, config.model.defaults);
  nn::ComputationGraph net = network.finish(config, outputs, losses.ofOutputs);
  net.setPreprocessing(data::Preprocessing(signatureOf(net, saved.compiled, model)));
  return net;
}

SavedModel read(const path& file) {
  if (std::filesystem::is_directory(file) || isZip(file)) return readArchive(file);
  if (!isHdf5(file)) throw InputError("this is neither an HDF5 file nor a .keras archive.");
  return readHdf5(file);
}

bool isModel(const path& file) {
  if (std::filesystem::is_directory(file)) return exists(file / kConfig) && exists(file / kWeights);
  if (isZip(file)) {
    const ZipReader zip(file);
    return zip.contains(kConfig) && zip.contains(kMetadata);
  }
  if (!isHdf5(file)) return false;
  const Hdf5File hdf5 = Hdf5File::open(file);
  return hdf5.texts("/", "model_config") || hdf5.texts("/", "keras_version") || hdf5.has("vars");
}

}  // namespace
}  // namespace keras

bool isKerasModel(const std::filesystem::path& file) {
  return recognises([&] { return keras::isModel(file); });
}

nn::ComputationGraph importKeras(const std::filesystem::path& file) {
  return inFile(file, [&] { return keras::build(keras::read(file)); });
}

}  // namespace dl4cpp::interop
