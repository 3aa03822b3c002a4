#include "train/pretrained.h"

#include <algorithm>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/interop/graph_network.h"
#include "dl4cpp/nn/implied_signature.h"
#include "dl4cpp/nn/layers/output.h"
#include "dl4cpp/nn/transfer_learning.h"
#include "model/formats.h"

namespace dl4cpp::run {
namespace {

using data::Task;

/// Every loss takes so many units, or a multiple of them.
constexpr int64_t kProvisionalUnits = 6;

nn::Vertex vertexOf(std::string_view yaml) { return fromNode<nn::Vertex>(parseYaml(yaml)); }

const char* lossFor(const data::OutputSignature& output) {
  if (output.task == Task::Regression) return "mse";
  return output.task == Task::MultiLabel || output.size == 1 ? "xent" : "mcxent";
}

/// Returns the layer that gives a graph's own output a loss.
nn::Vertex lossLayerFor(const Config& config, const data::OutputSignature& output, const nn::InputType& type) {
  if (!output.task || (output.task != Task::Regression && !output.logits)) {
    config.fail("model",
                "a graph of ops does not say what its output means, so it has no loss. State that, as in\n"
                "signature: {outputs: [{task: classification, logits: true}]}\nor give it `new_outputs: true`.");
  }
  const char* squashing = std::string_view(lossFor(output)) == "xent" ? "sigmoid" : "softmax";
  return vertexOf(
      str("{name: output, type: ", std::array{"loss", "rnn_loss", "cnn_loss", "cnn3d_loss"}.at(type.extent.size()),
          ", loss: ", lossFor(output),
          ", activation: ", output.task != Task::Regression && output.logits == true ? squashing : "identity", '}'));
}

std::string describeConstants(const nd::Graph& graph, const std::vector<std::string>& parameters) {
  constexpr size_t kMaxListed = 12;
  const auto listed = [](std::vector<std::string> names) {
    if (names.size() <= kMaxListed) return names.empty() ? "none" : join(names);
    const size_t more = names.size() - kMaxListed;
    names.resize(kMaxListed);
    return str(join(names), " and ", more, " more");
  };
  std::vector<std::string> buffers = graph.constants();
  std::erase_if(buffers, [&](const std::string& name) {
    return !nd::isFloating(graph.dtypeOf(name).value()) || graph.shapeOf(name)->empty() ||
           std::ranges::binary_search(parameters, name);
  });
  return str("These constants of the graph are taken for parameters: ", listed(parameters),
             ".\nThese stay as they are: ", listed(buffers), ". `model.parameters` and `model.buffers` change that.");
}

/// The signature goes on to describe the network, whose output is never logits.
Start startFromGraph(const Config& config, const Model& opened, bool toTrain, Observer& observer) {
  Pretrained settings = config.model.pretrained.value();
  if (settings.lora) config.fail("model.lora", "LoRA is for networks of layers, and this is a graph of ops.");
  const nd::Graph& graph = *opened.graph();
  data::Signature signature = (settings.signature ? opened.withSignature(*settings.signature) : opened).signature();
  data::OutputSignature output = signature.outputs.at(0);
  if (settings.newOutputs && settings.layers.empty()) {
    if (!settings.cutAt) settings.cutAt = interop::featuresBefore(graph, output.name);
    settings.layers = {vertexOf(str("{name: output, type: output, loss: ", lossFor({.task = output.task}), '}'))};
  }
  interop::GraphPart part{settings.cutAt.value_or(output.name), settings.freezeThrough};
  part.parameters = settings.parameters.value_or(part.parameters);
  part.buffers = settings.buffers.value_or(part.buffers);
  for (const data::InputSignature& input : signature.inputs) {
    if (input.layout) part.layouts.emplace_back(input.name, *input.layout);
  }
  if (output.layout) part.layouts.emplace_back(output.name, *output.layout);
  nn::ComputationGraph network = interop::networkOf(graph, part);
  if (toTrain) observer.onNote(describeConstants(graph, interop::parametersOf(graph, part)));

  if (toTrain && settings.layers.empty()) {
    output.size = std::max<int64_t>(network.layers()[0].output.size, 0);
    const nn::Vertex loss = lossLayerFor(config, output, network.layers()[0].output);
    network = nn::TransferLearning(network).addLayer(loss.name, loss.layer).build();
  }
  const data::Signature implied = nn::impliedSignature(network);
  std::erase_if(signature.inputs, [&](const data::InputSignature& input) {
    return std::ranges::count(implied.inputs, input.name, &data::InputSignature::name) == 0;
  });
  output.name = implied.outputs[0].name;
  output.logits = false;
  output.layout = data::Layout::ChannelsFirst;
  signature.outputs = {settings.cutAt ? implied.outputs[0] : output};
  network.setPreprocessing(data::Preprocessing(implied.overriddenBy(signature)));
  settings.signature.reset();
  settings.cutAt.reset();
  settings.freezeThrough.reset();
  return {std::move(network), std::move(settings)};
}

}  // namespace

Start openPretrained(const Config& config, bool toTrain, Observer& observer) {
  const Pretrained& stated = config.model.pretrained.value();
  Contents contents = readModel(stated.from, {stated.dl4jRelease.value_or(""), stated.tfSignature.value_or("")});
  if ((stated.parameters || stated.buffers) && !std::holds_alternative<nd::Graph>(contents))
    config.fail(stated.parameters ? "model.parameters" : "model.buffers",
                "this is for a graph of ops, and the model is a network of layers.");
  Start start = std::holds_alternative<nd::Graph>(contents)
                    ? startFromGraph(config, Model(std::get<nd::Graph>(contents)), toTrain, observer)
                    : Start{std::move(std::get<nn::ComputationGraph>(contents)), stated};
  if (config.dtype && config.dtype != start.network.dataType())
    start.network = start.network.convertDataType(*config.dtype);
  Pretrained& settings = start.settings;
  if (!settings.cutAt && settings.layers.empty()) return start;

  nn::TransferLearning changes(start.network);
  changes.seed(config.seed);
  if (settings.cutAt) changes.cutAt(*settings.cutAt);
  for (nn::Vertex vertex : settings.layers) {
    auto* sized = dynamic_cast<nn::FeedForwardLayer*>(&vertex.layer->innermost());
    if (sized != nullptr && sized->outputSize() == 0 && vertex.layer->lossFunction() != nullptr) {
      sized->setOutputSize(kProvisionalUnits);
      settings.newOutputs = true;
    }
    if (vertex.name.empty()) vertex.name = str("added_", start.added.size());
    changes.addLayer(start.added.emplace_back(vertex.name), vertex.layer, vertex.inputs);
  }
  start.network = changes.build();
  return start;
}

nn::ComputationGraph adapted(Start start, const Config& config, const data::Preprocessing& preprocessing) {
  const Pretrained& settings = start.settings;
  if (!config.train.updater && !settings.freezeThrough && !settings.newOutputs && !settings.lora)
    return std::move(start.network);
  nn::TransferLearning changes(start.network);
  changes.seed(config.seed);
  if (config.train.updater) changes.updater(config.train.updater).biasUpdater(config.train.updater);
  // The config's own layers are given whole, so that their own updaters stay.
  for (const nn::Vertex& vertex : start.network.config().model.layers) {
    if (std::ranges::count(start.added, vertex.name) > 0) changes.replaceLayer(vertex.name, vertex.layer);
  }
  if (settings.freezeThrough) changes.setFeatureExtractor(*settings.freezeThrough);
  const std::vector<std::string>& outputs = start.network.config().model.outputs;
  if (const size_t labelled = preprocessing.outputs().size(); settings.newOutputs && labelled != outputs.size()) {
    config.fail("model.new_outputs", str("the model has ", counted(std::ssize(outputs), "output"),
                                         ", but the data have labels for ", labelled, '.'));
  }
  if (settings.newOutputs) changes.newOutputs(preprocessing);
  if (settings.lora) changes.lora(*settings.lora);
  return changes.build();
}

}  // namespace dl4cpp::run
