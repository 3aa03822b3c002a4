#include "dl4cpp/run/config.h"

#include <cmath>

#include "config/files.h"
#include "config/key_paths.h"
#include "dl4cpp/run/hub.h"
#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

void Pretrained::fields(Fields& f) {
  f("from", from, "A model of any readable format, a run folder, or hf:OWNER/NAME.").required();
  f("freeze_through", freezeThrough, "A layer that, with all that lead to it, is not trained further.");
  f("new_outputs", newOutputs, "Whether the output layers start afresh, sized for this data's labels.");
  f("cut_at", cutAt, "A layer, or a value of a graph, after which the model is cut off.");
  f("layers", layers, "Layers that are added after the cut, or after the model's output.");
  f("lora", lora, "With this, the model's own layers learn only low-rank changes.");
  f("parameters", parameters, "Constants of a graph that are trained, besides those that look like weights.");
  f("buffers", buffers, "Constants of a graph that are not trained, though they look like weights.");
  f("signature", signature, "Facts about the model's inputs and outputs that its file does not tell.");
  f("dl4j_release", dl4jRelease,
    "The release of DL4J that wrote the file, such as `beta7`, if its content does not tell.");
  f("tf_signature", tfSignature, "The signature of a SavedModel to take, in place of its default.");
}

void CheckpointConfig::fields(Fields& f) {
  f("every_iterations", everyIterations, "Also save after this many iterations.").atLeast(1);
  f("every_epochs", everyEpochs, "Also save after this many epochs.").atLeast(1);
  f("every_seconds", everySeconds, "The longest time between checkpoints.").above(0);
  f("keep", keep, "How many of the newest stay on disk.").atLeast(2);
}

void EarlyStoppingConfig::fields(Fields& f) {
  f("patience", patience, "Stop after this many epochs in a row without an improvement.").atLeast(1).shorthand();
  f("min_improvement", minImprovement, "A smaller gain does not renew the patience.").atLeast(0);
  f("monitor", monitor, "What is measured on the validation set.");
}

void TrainConfig::fields(Fields& f) {
  f("updater", updater, "How gradients become steps. By default `adam`, or that of the model in `from`.");
  f("batch_size", batchSize, "Examples in a step.").atLeast(1);
  f("accumulate", accumulate, "A step works through its batch in this many micro-batches, to take less memory.")
      .atLeast(1);
  f("epochs", epochs, "Passes over the training data.").atLeast(1);
  f("pretrain_epochs", pretrainEpochs, "Passes in which each autoencoder first learns without labels.").atLeast(1);
  f("shuffle", shuffle, "Whether each epoch has a new order.");
  f("precision", precision,
    "What large matrix multiplications round their operands to. `mixed` is the fastest that the processor has. The "
    "weights stay float32.");
  f("early_stopping", earlyStopping, "Ends the run once validation stops improving, and keeps the best epoch.");
  f("calibrate", calibrate, "Whether a temperature, fitted on the validation set, corrects the probabilities.");
  f("threshold", threshold,
    "What the threshold of two classes, or of several labels, is chosen for on the validation set.");
  f("refit", refit, "Whether the model, once it is scored, is trained anew on the rows that were split off too.");
  f("checkpoint", checkpoint, "When to save the state that a run resumes from.");
  f("tensorboard", tensorboard, "Whether the scores are also written as TensorBoard's events.");
}

void Range::fields(Fields& f) {
  f("choices", choices, "The values to choose among. A list in place of this map means the same.");
  f("min", min, "The least number.");
  f("max", max, "The greatest number.");
  f("log", log, "Whether numbers are drawn evenly in their logarithm.");
}

void Range::check() const {
  if (choices.empty() ? !min || !max : min || max)
    throw InputError("give either a list of choices, or `min` and `max`.");
  if (!choices.empty()) return;
  if (!std::isfinite(max.value_or(0) - min.value_or(0)) || min >= max)
    throw InputError({.name = "max"}, "`max` must be a number above `min`.");
  if (log && min <= 0) throw InputError({.name = "min"}, "with `log`, `min` must be above 0.");
}

void TuneConfig::fields(Fields& f) {
  f("space", space, "The values to try for each key, such as `train.batch_size`. By default, those near the config's.");
  f("metric", metric, "What ranks the trials. By default that of early stopping, or else the log loss or the error.");
  f("ensemble", ensemble, "The most trials that the model averages.").atLeast(1).atMost(64);
}

void Config::fields(Fields& f) {
  f("seed", seed, "Decides the first parameters, splits, shuffling, augmentation and dropout.");
  f("dtype", dtype, "Of the network. By default `float32`, or that of the model in `from`.");
  f("model", model, "The layers, or a model file to go on from.").required();
  f("data", data, "Where the examples are, and how they are prepared.");
  f("train", train, "How the network is trained.");
  f("tune", tune, "What `dl4cpp tune` tries. Training passes over it.");
  f.source(source);
}

void Config::check() const {
  if (dtype && !nd::isFloating(*dtype)) fail("dtype", str("a network's dtype must be floating, not ", *dtype, '.'));
  if (train.updater && model.architecture.defaults.updater) {
    fail("train.updater", "the updater is also given in model.defaults. Keep one of the two.");
  }
  if (train.calibrate && data && !data->validation) {
    fail("train.calibrate", "calibration needs data to judge by. Add `validation: {split: 0.1}` to `data`.");
  }
  if (train.threshold && data && !data->validation) {
    fail("train.threshold", "a threshold needs data to be chosen on. Add `validation: {split: 0.1}` to `data`.");
  }
  if (train.earlyStopping && data && !data->validation) {
    fail("train.early_stopping", "early stopping needs data to judge by. Add `validation: {split: 0.1}` to `data`.");
  }
}

void Config::fail(std::string_view path, std::string_view message) const { nearest(source, path).fail(message); }

Config Config::read(const std::filesystem::path& file, const std::vector<Override>& overrides) {
  if (Model::isModel(file)) {
    throw InputError({file},
                     "this is not a YAML config. To train a model further, write one with `model: {from: ...}`.");
  }
  Config config = fromTree(readYaml(file), overrides);
  config.name = file.stem().string();
  return config;
}

Config Config::parse(std::string_view yaml, const std::vector<Override>& overrides) {
  return fromTree(parseYaml(yaml), overrides);
}

std::vector<std::filesystem::path> Config::dataFiles() const {
  return data ? filesOf({data->train, data->validation, data->test}) : std::vector<std::filesystem::path>();
}

Config Config::fromTree(Node tree, const std::vector<Override>& overrides) {
  if (!tree.isMap()) tree.fail("this is not a config, which has the keys `model`, `data` and `train`.");
  for (const Override& change : overrides) applyOverride(tree, change);
  // The type may be left at its default like any other key, unless a model file has an updater of its own.
  Node* train = tree.find("train");
  Node* updater = train == nullptr ? nullptr : train->find("updater");
  const bool pretrained = tree.find("model") != nullptr && tree.at("model").find("from") != nullptr;
  if (updater != nullptr && updater->isMap() && updater->find("type") == nullptr && !pretrained) {
    updater->set("type", "adam");
  }
  return fromNode<Config>(tree);
}

}  // namespace dl4cpp::run

namespace dl4cpp {
namespace {

std::vector<std::string> monitorNames() {
  std::vector<std::string> names = enumNames(eval::Metric());
  names.insert(names.begin(), "score");
  return names;
}

}  // namespace

void Codec<run::Monitor>::read(const Node& node, run::Monitor& monitor) {
  const size_t index = detail::readEnum(node, monitorNames());
  monitor.metric = index > 0 ? std::optional(static_cast<eval::Metric>(index - 1)) : std::nullopt;
}

Node Codec<run::Monitor>::write(const run::Monitor& monitor) {
  return monitor.metric ? toNode(monitor.metric) : "score";
}

Node Codec<run::Monitor>::schema() { return detail::enumSchema(monitorNames()); }

void Codec<run::Range>::read(const Node& node, run::Range& range) {
  Node map = node.isMap() ? node : Node::map({{"choices", node}});
  map.setLocation(node.location());
  Fields::read(map, range);
}

Node Codec<run::Range>::write(const run::Range& range) {
  if (!range.choices.empty()) return Node::list(range.choices);
  return Node::map({{"min", toNode(range.min)}, {"max", toNode(range.max)}, {"log", range.log}});
}

Node Codec<run::Range>::schema() {
  return Node::map(
      {{"title", "range"}, {"oneOf", Node::list({detail::typeSchema("array"), Fields::of(run::Range()).schema()})}});
}

void Codec<run::ModelConfig>::read(const Node& node, run::ModelConfig& model) {
  if (node.find("from") != nullptr) {
    Node own = node;
    if (node.find("blocks") != nullptr && node.find("layers") != nullptr) {
      const Node added = Node::map({{"blocks", node.at("blocks")}, {"layers", node.at("layers")}});
      own.set("layers", toNode(fromNode<nn::Architecture>(added).layers));
      own.erase("blocks");
    }
    model.pretrained = fromNode<run::Pretrained>(own);
    // A name on the hub does not start at the config's folder.
    if (run::isHubName(node.at("from").asString())) model.pretrained->from = node.at("from").asString();
  } else {
    model.architecture = fromNode<nn::Architecture>(node);
  }
}

Node Codec<run::ModelConfig>::write(const run::ModelConfig& model) {
  if (!model.pretrained) return toNode(model.architecture);
  Node node = toNode(model.pretrained);
  if (model.pretrained->layers.empty()) node.erase("layers");
  if (run::isHubName(model.pretrained->from)) node.set("from", model.pretrained->from.string());
  return node;
}

Node Codec<run::ModelConfig>::schema() {
  // A schema cannot know the names and arguments of a config's own blocks.
  const Node withBlocks = Node::map({{"type", "object"}, {"required", Node::list({"blocks"})}});
  return Node::map({{"title", "model"},
                    {"anyOf", Node::list({schemaOf<nn::Architecture>(), schemaOf<run::Pretrained>(), withBlocks})}});
}

}  // namespace dl4cpp
