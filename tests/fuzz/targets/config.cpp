#include "dl4cpp/core/file.h"
#include "fuzz/target.h"
#include "fuzz/targets/use.h"
#include "nn/layers/layer_cases.h"

namespace dl4cpp::fuzz {
namespace {

/// A network's config, as YAML or JSON. The target `run_config` sees to the other sections of a run's.
void readConfig(std::string_view input) {
  Node tree = input.starts_with("{\"") ? parseJson(input) : parseYaml(input);
  // Bytes that are not UTF-8 are written as Latin-1, and so come back changed.
  if (const std::string yaml = toYaml(tree); yaml.find("\\u00") == std::string::npos) {
    bool same = false;
    accepts([&] { same = parseYaml(yaml) == tree; });
    if (!same) throw std::logic_error("the YAML that is written does not read back as the same tree");
  }
  toJson(tree);
  const Node* train = tree.find("train");
  const Node* updater = train == nullptr ? nullptr : train->find("updater");
  const auto chosen = updater == nullptr ? nn::AnyUpdater() : fromNode<nn::AnyUpdater>(*updater);
  tree.erase("data");
  tree.erase("train");

  auto config = fromNode<nn::GraphConfig>(tree);
  if (chosen) config.model.defaults.updater = chosen;
  if (!config.model.inputs.empty()) use(nn::ComputationGraph(config));  // Otherwise the data would tell them.
}

Inputs configSeeds() {
  Inputs seeds{
      "model:\n  inputs: {in: {type: feed_forward, size: 3}}\n  layers:\n    - &a {type: dense, n_out: 2}\n"
      "    - *a\n    - {<<: *a, type: output}\n"};
  for (const auto& file : filesIn("configs", ".yaml")) seeds.push_back(readFile(file));
  for (const auto& file : filesIn("tests/nn/format-1", ".h5")) {
    seeds.push_back(nn::ComputationGraph::load(file).config().toYaml());
  }
  for (const test::LayerCase& layerCase : test::layerCases()) {
    Node inputs;
    for (const nn::InputType& type : layerCase.inputs) inputs.set(std::string(1, 'a' + inputs.size()), toNode(type));
    seeds.push_back(str("{model: {inputs: ", toString(inputs), ", layers: [", layerCase.layers, "]}}"));
    // Written out again, it has the keys that were left at their defaults.
    seeds.push_back(toJsonLine(toNode(nn::GraphConfig::fromYaml(seeds.back()).resolved())));
  }
  return seeds;
}

const bool kHasConfig = addTarget("config", {readConfig, configSeeds});

}  // namespace
}  // namespace dl4cpp::fuzz
