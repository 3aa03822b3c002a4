#include "model/experiment.h"

#include <algorithm>

#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/nn/transfer_learning.h"
#include "model/fitting.h"
#include "model/layout.h"
#include "model/model.h"

namespace dl4cpp::cli {
namespace {

data::Splits openData(const RunConfig& config, const nn::GraphConfig& graph, data::ModelHints hints,
                      std::optional<data::Preprocessing> fitted, Console& console) {
  if (!config.data) {
    config.fail("data",
                "the key \"data\" is missing. It names the examples, as in\n"
                "data: {train: {format: csv, path: iris.csv, label: species}}");
  }
  const data::Batching batching{.batchSize = config.train.batchSize,
                                .shuffle = config.train.shuffle,
                                .seed = config.seed,
                                .mergeLoneExample = hasLayer(graph, "batch_norm"),
                                .rank = nn::Cluster::world().rank(),
                                .ranks = nn::Cluster::world().size()};
  data::Splits splits = data::open(*config.data, {.batching = batching,
                                                  .dtype = batchTypeFor(graph.dataType),
                                                  .model = std::move(hints),
                                                  .fitted = std::move(fitted),
                                                  .warn = console.warner()});
  if (givesSizeFirst(splits.preprocessing)) {
    for (data::Part* part : {&splits.train, &splits.validation, &splits.test}) layOutFor(graph, *part);
  }
  return splits;
}

data::ModelHints hintsFor(const RunConfig& config, const nn::GraphConfig& graph) {
  if (!config.data) return hintsOf(graph);
  if (givesSizeFirst(*config.data->train)) return hintsOf(withSizeFirst(graph));
  const auto sizeLast = [](const auto& input) { return input.second.channelsLast; };
  if (config.data->augment && std::ranges::any_of(graph.model.inputs, sizeLast)) {
    config.fail("data.augment", "to augment arrays for this model, add `channels_last: true` to data.train.");
  }
  return hintsOf(graph);
}

nn::GraphConfig graphOf(const RunConfig& config) {
  nn::GraphConfig graph{config.seed, config.dtype.value_or(nd::DataType::Float32), config.model.architecture};
  graph.model.defaults.updater = config.train.updater;
  return graph;
}

Experiment fromLayers(RunConfig config, Experiment::Data when, Console& console) {
  const nn::Settings& defaults = config.model.architecture.defaults;
  if (!config.train.updater) config.train.updater = defaults.updater ? defaults.updater : nn::Adam();
  const nn::GraphConfig graph = graphOf(config);

  if (when == Experiment::Data::IfNeeded && !config.data && graph.model.inputs.empty()) {
    config.fail("model", "the model needs `inputs`, since there is no `data` to tell their sizes.");
  }
  if (when == Experiment::Data::IfNeeded && !(config.data && needsData(graph))) {
    return {std::move(config), nn::ComputationGraph(graph), {data::Preprocessing()}};
  }
  data::Splits splits = openData(config, graph, hintsFor(config, graph), std::nullopt, console);
  nn::ComputationGraph network(sizedFor(graph, splits.preprocessing));
  network.setPreprocessing(splits.preprocessing);
  return {std::move(config), std::move(network), std::move(splits)};
}

/// Prepares features as `old` did, since the kept layers have learnt those, and labels as `fresh` does.
data::Preprocessing withNewOutputs(const data::Preprocessing& old, const data::Preprocessing& fresh) {
  const Node before = toNode(old);
  Node node = toNode(fresh);
  const bool fitted = before.at("format") != "";
  if (before.at("format") == "text" && node.at("format") == "text") return old;  // Its labels are its features.
  if (fitted || !old.normalizer().features().empty()) {
    node.find("normalizer")->set("features", before.at("normalizer").at("features"));
  }
  if (fitted) node.set("inputs", before.at("inputs"));
  if (before.find("table") != nullptr && node.find("table") != nullptr) {
    node.find("table")->set("inputs", before.at("table").at("inputs"));
  }
  if (before.at("image_shape").size() > 0 && node.at("image_shape").size() > 0) {
    for (const char* key : {"image_shape", "resize"}) node.set(key, before.at(key));
  }
  return fromNode<data::Preprocessing>(node);
}

data::Splits openDataFor(const RunConfig& config, const nn::ComputationGraph& network, Console& console) {
  data::ModelHints hints = hintsFor(config, network.config());
  const bool newOutputs = config.model.pretrained->newOutputs;
  for (auto& output : hints.outputs) {
    if (newOutputs) output.size = 0;
    // Outputs that are kept already mean something, so the labels must stay on their scale.
    if (!newOutputs && output.form == data::LabelForm::Values) output.form = data::LabelForm::RawValues;
  }
  if (!network.preprocessing()) return openData(config, network.config(), hints, std::nullopt, console);
  if (config.data && config.data->normalize != std::vector{data::Normalize::None}) {
    console.note("The model brings its own normalizer, which is used in place of data.normalize.");
  }
  data::Preprocessing fitted = preprocessingOf(network);
  if (newOutputs) {
    std::ostream nowhere(nullptr);
    Console silent(nowhere, nowhere);  // The second reading gives the warnings.
    fitted = withNewOutputs(fitted, openData(config, network.config(), hints, std::nullopt, silent).preprocessing);
  }
  return openData(config, network.config(), hints, fitted, console);
}

Experiment fromFile(const RunConfig& config, Experiment::Data when, Console& console) {
  const Pretrained& pretrained = *config.model.pretrained;
  nn::ComputationGraph network = openNetwork(pretrained.from);
  if (config.dtype && config.dtype != network.dataType()) network = network.convertDataType(*config.dtype);
  const bool withData = when == Experiment::Data::Always || pretrained.newOutputs;
  data::Splits splits = withData ? openDataFor(config, network, console) : data::Splits{data::Preprocessing()};

  if (config.train.updater || pretrained.freezeThrough || pretrained.newOutputs) {
    nn::TransferLearning changes(network);
    changes.seed(config.seed);
    if (config.train.updater) changes.updater(config.train.updater).biasUpdater(config.train.updater);
    if (pretrained.freezeThrough) changes.setFeatureExtractor(*pretrained.freezeThrough);
    const std::vector<std::string>& outputs = network.config().model.outputs;
    if (const size_t labelled = splits.preprocessing.outputs().size();
        pretrained.newOutputs && labelled != outputs.size()) {
      config.fail("model.new_outputs", str("the model has ", counted(std::ssize(outputs), "output"),
                                           ", but the data have labels for ", labelled, '.'));
    }
    for (size_t i = 0; pretrained.newOutputs && i < outputs.size(); ++i) {
      changes.nOutReplace(outputs[i], splits.preprocessing.outputs().at(i).size);
    }
    network = changes.build();
  }
  // The file may be a checkpoint from the middle of another run's epoch.
  network.setProgress({.iteration = network.progress().iteration, .epoch = network.progress().epoch});
  network.extras() = {};
  if (withData) network.setPreprocessing(splits.preprocessing);
  return {config, std::move(network), std::move(splits)};
}

/// Leaves `updater` to be said once, in `train`, so that changing it there reaches every layer.
void dropUpdater(Node& layer, const Node& updater) {
  for (const char* key : {"updater", "bias_updater"}) {
    if (const Node* own = layer.find(key); own != nullptr && *own == updater) layer.erase(key);
  }
  if (Node* inner = layer.find("layer")) dropUpdater(*inner, updater);
}

Node spelledOut(RunConfig config, const nn::GraphConfig& graph) {
  config.dtype = graph.dataType;
  if (config.model.pretrained) return toNode(config);

  config.model.architecture = graph.resolved().model;
  config.model.architecture.defaults.updater = {};
  Node tree = toNode(config);
  for (Node& layer : tree.find("model")->find("layers")->items()) dropUpdater(layer, toNode(config.train.updater));
  return tree;
}

}  // namespace

Experiment Experiment::open(const RunConfig& config, Data data, Console& console) {
  return config.model.pretrained ? fromFile(config, data, console) : fromLayers(config, data, console);
}

void Experiment::requireTrainable() const {
  const auto pretrainable = [](const nn::Vertex& vertex) { return vertex.layer->isPretrainable(); };
  if (config.train.pretrainEpochs && std::ranges::none_of(network.config().model.layers, pretrainable)) {
    config.fail("train.pretrain_epochs", "the network has no layer that can be pretrained, such as an autoencoder.");
  }
  data.train.batches->seek(0, 0);
  if (!data.train.batches->hasNext()) return;
  const data::MultiDataSet batch = data.train.batches->next();
  try {
    network.score(batch.getRange(0, 1));
  } catch (const InputError& error) {
    config.fail("model", error.what());
  }
}

Node Experiment::fullConfig() const { return spelledOut(config, network.config()); }

Node withNewDefaults(const Node& fullConfig) {
  const auto config = fromNode<RunConfig>(fullConfig);
  return spelledOut(config, graphOf(config));
}

nd::ExecutionConfig executionFor(nd::Precision precision, Console& console) {
  nd::ExecutionConfig execution = nd::executionConfig();
  execution.precision = precision;
  if (precision == nd::Precision::BFloat16 && !nd::hasBFloat16Hardware()) {
    console.warn("this processor has no bfloat16 instructions, so float32 is used.");
    execution.precision = nd::Precision::Float32;
  }
  return execution;
}

nd::DataType batchTypeFor(nd::DataType network) { return nd::isHalf(network) ? nd::DataType::Float32 : network; }

}  // namespace dl4cpp::cli
