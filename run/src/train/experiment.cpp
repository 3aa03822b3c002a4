#include "train/experiment.h"

#include <algorithm>

#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/nn/model_data.h"
#include "model/evaluation.h"
#include "model/imported.h"
#include "model/signature.h"
#include "observing.h"
#include "train/pretrained.h"
#include "train/ranks.h"

namespace dl4cpp::run {
namespace {

using Data = Experiment::Data;
using Opener = Experiment::Opener;

data::Splits openData(const Config& config, const nn::GraphConfig& graph, Data which, data::OpenOptions options,
                      const Opener& opener = {}) {
  if (!config.data) {
    config.fail("data",
                "the key \"data\" is missing. It names the examples, as in\n"
                "data: {train: {format: csv, path: iris.csv, label: species}}");
  }
  options.dtype = nn::batchType(graph);
  options.batching = {.batchSize = config.train.batchSize,
                      .shuffle = config.train.shuffle,
                      .seed = config.seed,
                      .mergeLoneExample = nn::minimumBatch(graph) > 1};
  if (which == Data::ShardOfRank) {
    options.batching.rank = nn::Cluster::world().rank();
    options.batching.ranks = nn::Cluster::world().size();
  }
  return opener ? opener(*config.data, options) : data::open(*config.data, options);
}

/// A model of version 0.1 does not record the seed of its split, but its network has the same one.
data::Signature withSplitSeed(data::Signature signature, uint64_t seed) {
  if (signature.training && !signature.training->splitSeed) signature.training->splitSeed = seed;
  return signature;
}

nn::GraphConfig graphOf(const Config& config) {
  nn::GraphConfig graph{config.seed, config.dtype.value_or(nd::DataType::Float32), config.model.architecture};
  graph.model.defaults.updater = config.train.updater;
  return graph;
}

Experiment fromLayers(Config config, Data which, Observer& observer, const Opener& opener) {
  const nn::Settings& defaults = config.model.architecture.defaults;
  if (!config.train.updater) config.train.updater = defaults.updater ? defaults.updater : nn::Adam();
  const nn::GraphConfig graph = graphOf(config);

  if (which == Data::IfNeeded && !config.data && graph.model.inputs.empty()) {
    config.fail("model", "the model needs `inputs`, since there is no `data` to tell their sizes.");
  }
  if (which == Data::IfNeeded && !(config.data && nn::needsData(graph))) {
    return {std::move(config), nn::ComputationGraph(graph), {data::Preprocessing()}};
  }
  data::Splits splits =
      openData(config, graph, which, {.model = nn::modelHints(graph), .warn = warningsTo(observer)}, opener);
  nn::ComputationGraph network(nn::sizedFor(graph, splits.preprocessing));
  network.setPreprocessing(splits.preprocessing);
  return {std::move(config), std::move(network), std::move(splits)};
}

/// Opens the data for a network that has been trained before, and so has learnt how its features are prepared.
data::Splits openDataFor(const Config& config, const nn::ComputationGraph& network, Data which, Observer& observer,
                         const Opener& opener) {
  data::OpenOptions options{.model = nn::modelHints(network.config())};
  const bool newOutputs = config.model.pretrained->newOutputs;
  for (data::ModelHints::Output& output : options.model.outputs) {
    if (newOutputs) output.size = 0;
    // Outputs that are kept already mean something, so the labels must stay on their scale.
    const bool scalable = output.form == data::LabelForm::Values || output.form == data::LabelForm::Magnitudes;
    if (!newOutputs && scalable) output.form = data::LabelForm::RawValues;
  }
  data::Signature signature = withSplitSeed(statedBy(config, signatureOf(network), observer), network.config().seed);
  if (newOutputs && signature.training) {
    signature.outputs.clear();
  } else if (newOutputs) {
    renewOutputs(signature);
  }
  options.fitted.emplace(std::move(signature));
  options.warn = warningsTo(observer);
  return openData(config, network.config(), which, options, opener);
}

Experiment fromFile(const Config& config, Data which, Observer& observer, const Opener& opener) {
  Start start = openPretrained(config, /*toTrain=*/which != Data::IfNeeded || config.data, observer);
  Config settled = config;
  settled.model.pretrained = start.settings;
  const bool withData = which != Data::IfNeeded || start.settings.newOutputs;
  data::Splits splits =
      withData ? openDataFor(settled, start.network, which, observer, opener) : data::Splits{data::Preprocessing()};
  nn::ComputationGraph network = adapted(std::move(start), config, splits.preprocessing);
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

/// Arrays that were read without `channels_last` were taken as they are.
void spellOutChannels(std::shared_ptr<const data::Source>& source) {
  const auto* arrays = dynamic_cast<const data::ArraySource*>(source.get());
  if (arrays == nullptr || arrays->channelsLast) return;
  auto stated = std::make_shared<data::ArraySource>(*arrays);
  stated->channelsLast = false;
  source = std::move(stated);
}

Node spelledOut(Config config, const nn::GraphConfig& graph) {
  if (config.data) {
    for (auto* source : {&config.data->train, &config.data->validation, &config.data->test}) spellOutChannels(*source);
  }
  config.dtype = graph.dataType;
  if (config.model.pretrained) return toNode(config);

  config.model.architecture = graph.resolved().model;
  config.model.architecture.defaults.updater = {};
  Node tree = toNode(config);
  for (Node& layer : tree.find("model")->find("layers")->items()) dropUpdater(layer, toNode(config.train.updater));
  return tree;
}

}  // namespace

Experiment Experiment::open(const Config& config, Data data, Observer& observer, const Opener& opener) {
  return config.model.pretrained ? fromFile(config, data, observer, opener)
                                 : fromLayers(config, data, observer, opener);
}

void Experiment::requireTrainable() const {
  const TrainConfig& train = config.train;
  if (embeds(network) && (config.data.value().folds || train.refit || train.threshold ||
                          (train.earlyStopping && train.earlyStopping->monitor.metric))) {
    config.fail("model", "an embedding has no metrics, so it takes no folds, refit, threshold or monitor.");
  }
  const auto pretrainable = [](const nn::Vertex& vertex) { return vertex.layer->isPretrainable(); };
  if (config.train.pretrainEpochs && std::ranges::none_of(network.config().model.layers, pretrainable)) {
    config.fail("train.pretrain_epochs", "the network has no layer that can be pretrained, such as an autoencoder.");
  }
  if (config.train.pretrainEpochs && ranks::count() > 1) {
    config.fail("train.pretrain_epochs", "pretraining takes one process. Run this config without mpirun.");
  }
  if (config.train.earlyStopping)
    requireMetric(config.train.earlyStopping->monitor.metric, "train.early_stopping.monitor");
  if (config.train.threshold) {
    const data::OutputInfo& output = data.preprocessing.outputs().front();
    if (output.task == data::Task::Regression ||
        (output.task == data::Task::Classification && output.names.size() != 2)) {
      config.fail("train.threshold", "a threshold needs a first output of two classes, or of several labels.");
    }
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

void Experiment::requireMetric(std::optional<eval::Metric> metric, std::string_view key) const {
  const data::Task task = data.preprocessing.outputs().front().task;
  if (!metric || suits(*metric, task)) return;
  config.fail(key, str(titleOf(*metric), " needs a first output that is ",
                       task == data::Task::Regression ? "one class. Use rmse, mae or r2."
                                                      : "an amount. Use a metric of classes, such as f1."));
}

Node Experiment::fullConfig() const { return spelledOut(config, network.config()); }

data::Splits splitsFor(const Model& model, const Config& config, Observer& observer) {
  const nn::ComputationGraph* network = model.network();
  if (network == nullptr || !model.signature().training) {
    config.fail("data", "the model was not trained on this split. Give the path of the data instead.");
  }
  // A network that was trained further may have kept the seed of the run before.
  const uint64_t seed = config.model.pretrained ? config.seed : network->config().seed;
  return openData(config, network->config(), Data::Whole,
                  {.model = nn::modelHints(network->config()),
                   .fitted = data::Preprocessing(withSplitSeed(model.signature(), seed)),
                   .warn = warningsTo(observer),
                   .use = data::OpenOptions::Use::Evaluate});
}

Node withNewDefaults(const Node& fullConfig) {
  const auto config = fromNode<Config>(fullConfig);
  return spelledOut(config, graphOf(config));
}

nd::ExecutionConfig executionFor(nd::Precision precision, Observer& observer) {
  nd::ExecutionConfig execution = nd::executionConfig();
  execution.precision = nd::usedPrecision(precision);
  if (precision == nd::Precision::BFloat16 && !nd::hasBFloat16Hardware())
    observer.onWarning(
        "this processor has no bfloat16 instructions, so float32 is used. `precision: mixed` takes the fastest that it "
        "has.");
  return execution;
}

}  // namespace dl4cpp::run
