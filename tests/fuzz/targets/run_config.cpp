#include <algorithm>

#include "config/key_paths.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/nn/model_data.h"
#include "fuzz/target.h"
#include "fuzz/targets/use.h"
#include "train/experiment.h"

// An input is a config file of the command, and then any lines of `--set KEY.PATH=VALUE`.
namespace dl4cpp::fuzz {
namespace {

constexpr std::string_view kSet = "\n--set ";

/// `node`, with every text such that as a path it leads into a folder that is not there. A source without a `format` is
/// told from its file, so merely reading a config would otherwise open what it names.
Node confined(const Node& node) {
  static const auto kNowhere = std::make_shared<const Origin>("<yaml>", scratchPath("absent/absent"));
  Node copy = node.isMap() ? Node::map() : node.isList() ? Node::list() : node;
  if (node.isMap()) {
    for (const Node& entry : node.entries()) copy.append(entry.key(), confined(entry), entry.keyLocation());
  } else if (node.isList()) {
    for (const Node& item : node.items()) copy.push(confined(item));
  } else if (node.isString()) {
    std::string text = node.asString();
    std::ranges::replace(text, '/', '_');
    copy = text;
  }
  Location place = node.location();
  place.origin = kNowhere;
  copy.setLocation(place);
  return copy;
}

run::Config configOf(std::string_view input) {
  Node tree = parseYaml(input.substr(0, input.find(kSet)));
  for (size_t at = input.find(kSet); tree.isMap() && at != std::string_view::npos; at = input.find(kSet, at)) {
    at += kSet.size();
    run::applyOverride(tree, std::string(input.substr(at, input.find('\n', at) - at)));
  }
  return run::Config::fromTree(confined(tree));
}

void readRunConfig(std::string_view input) {
  run::Config config = configOf(input);
  // As a run writes it to its folder, and reads it to resume.
  const Node written = toNode(config);
  if (!accepts([&] { run::differences(written, toNode(run::Config::fromTree(confined(written)))); })) {
    throw std::logic_error("the config that is written is refused");
  }
  if (config.model.pretrained) return;

  accepts([&] { nn::modelHints({.model = config.model.architecture}); });
  config.data.reset();
  accepts([&] {
    run::Observer silent;
    run::Experiment experiment = run::Experiment::open(config, run::Experiment::Data::IfNeeded, silent);
    experiment.fullConfig();
    use(std::move(experiment.network));
  });
}

Inputs runConfigSeeds() {
  const std::string small = "model: {inputs: {x: {type: feed_forward, size: 2}}, layers: [{type: output, n_out: 2}]}\n";
  Inputs seeds{
      "model: {from: model.h5, freeze_through: dense, new_outputs: true}\ndtype: float64\ndata: {train: t.csv}",
      small + "data: {train: {format: npz, path: a.npz, features: [x], labels: [y]}, test: {format: hdf5, path: b.h5}}",
      small + "data: {train: {features: x.npy, labels: y.npy, features_mask: m.npy}, validation: 0.1}\n" +
          "train: {accumulate: 2, precision: bf16, early_stopping: {monitor: accuracy}, checkpoint: {keep: 3}}",
      small +
          "data: {train: {path: t.csv, inputs: {p: [a]}, outputs: {r: {label: b, classes: [u, v]}}, missing: drop}}",
      small +
          "train: {updater: sgd}\n--set train.updater.learning_rate={type: step, initial: 1, decay_rate: 0.5, step: 2}",
      small + "\n--set model.layers[0].name=last\n--set model.layers.last.n_out=3\n--set train.epochs=2"};
  for (const auto& file : filesIn("configs", ".yaml")) {
    seeds.push_back(readFile(file));
    // Written out again, it has the keys that were left at their defaults.
    seeds.push_back(toJsonLine(toNode(configOf(seeds.back()))));
  }
  return seeds;
}

const bool kHasRunConfig = addTarget("run_config", {readRunConfig, runConfigSeeds});

}  // namespace
}  // namespace dl4cpp::fuzz
