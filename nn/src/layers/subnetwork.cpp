#include "dl4cpp/nn/layers/subnetwork.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "config/connections.h"
#include "dl4cpp/nn/computation_graph.h"
#include "dl4cpp/nn/layers/core.h"
#include "layers/inputs.h"
#include "network/layer_error.h"
#include "network/topology.h"

namespace dl4cpp::nn {
namespace {

const bool kHasSubnetwork =
    Layer::registry().add<Subnetwork>("subnetwork", "Layers with connections of their own, as one layer.") &&
    Layer::registry().add<Repeat>("repeat", "Copies of a layer one after another, as the key `repeat` makes them.");

constexpr int64_t kMaxRepeats = 1000;

/// Gives what `vertex` reads, from what the inputs and the layers before it gave.
template <class Value>
std::vector<Value> readBy(const Vertex& vertex, const std::map<std::string, Value>& known) {
  std::vector<Value> values;
  for (const std::string& name : vertex.inputs) {
    if (!known.contains(name)) {
      const auto names = std::views::keys(known);
      throw KeyError("inputs", unknownName("earlier layer or input", name, {names.begin(), names.end()}));
    }
    values.push_back(known.at(name));
  }
  return values;
}

/// Gives the layers that the one named `output` needs, each after those that it reads.
std::vector<Vertex> layersBehind(const Topology& topology, const std::string& output) {
  std::set<std::string> needed{topology.vertexOf(topology.stageNamed(output)).name};
  std::vector<Vertex> layers;
  for (const Stage& stage : std::views::reverse(topology.stages)) {
    Vertex vertex = topology.vertexOf(stage);
    if (!needed.contains(vertex.name)) continue;
    needed.insert(vertex.inputs.begin(), vertex.inputs.end());
    for (const auto& [name, tie] : vertex.ties) needed.insert(tie.layer);
    if (const auto* shared = dynamic_cast<const Shared*>(&*vertex.layer)) {
      needed.insert(shared->original());
    } else {
      vertex.layer = stage.layer;
    }
    layers.push_back(std::move(vertex));
  }
  std::ranges::reverse(layers);
  return layers;
}

}  // namespace

Subnetwork::Subnetwork(std::vector<Vertex> layers, std::vector<std::string> inputs)
    : inputs_(std::move(inputs)), layers_(std::move(layers)) {}

Subnetwork::Subnetwork(const GraphConfig& config, const std::string& output) {
  const Topology topology(config);
  const Architecture& model = topology.config.model;
  if (output.empty() && model.outputs.size() != 1) {
    throw InputError(str("a subnetwork has one output. Name one of ", model.outputs, '.'));
  }
  layers_ = layersBehind(topology, output.empty() ? model.outputs[0] : output);
  inputs_.clear();
  for (const std::string& name : std::views::keys(model.inputs)) {
    const auto readsIt = [&](const Vertex& vertex) { return std::ranges::count(vertex.inputs, name) > 0; };
    if (std::ranges::any_of(layers_, readsIt)) inputs_.push_back(name);
  }
  for (Vertex& vertex : layers_) {
    for (Settings* settings : settingsIn(*vertex.layer)) settings->updater = settings->biasUpdater = {};
  }
}

Subnetwork::Subnetwork(const ComputationGraph& network, const std::string& output)
    : Subnetwork(network.config(), output) {
  for (const LayerInfo& layer : network.layers()) {
    if (std::ranges::count(layers_, layer.name, &Vertex::name) == 0) continue;
    for (const Parameter& parameter : layer.parameters) {
      start_.emplace_back(str(layer.name, '.', parameter.name), network.getParam(str(layer.name, '_', parameter.name)));
    }
  }
}

void Subnetwork::fields(Fields& f) {
  f("block", block_, "The name of the block that it was written out from.");
  f("input_names", inputs_, "What its layers call its inputs.");
  f("layers", layers_, "Each reads the one before, unless it lists earlier ones. The last gives the output.")
      .required();
}

size_t Subnetwork::ownerAt(size_t index) const {
  const auto* shared = dynamic_cast<const Shared*>(&*layers_[index].layer);
  if (shared == nullptr) return index;
  std::vector<std::string> known;
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (layers_[i].name == shared->original()) return i;
    known.push_back(layers_[i].name);
  }
  throw KeyError("original", unknownName("layer", shared->original(), known));
}

InputType Subnetwork::setUp(Setup& setup) {
  requireInputCount(setup, setup.inputs().size() == inputs_.size(), str("the inputs ", inputs_));
  connect(layers_, inputs_);
  std::map<std::string, InputType> types;
  for (size_t i = 0; i < inputs_.size(); ++i) types[inputs_[i]] = setup.inputs()[i];
  for (size_t i = 0; i < layers_.size(); ++i) {
    const Vertex& vertex = layers_[i];
    within(vertex, [&] {
      if (types.contains(vertex.name)) throw KeyError("name", str("the name ", quote(vertex.name), " is used twice."));
      validate(vertex.layer);
      for (const auto& [name, tie] : vertex.ties) {
        setup.tie(str(vertex.name, '.', name), str(tie.layer, '.', tie.parameter.empty() ? name : tie.parameter),
                  tie.transposed);
      }
      Vertex& owner = layers_[ownerAt(i)];
      types[vertex.name] = setup.nested(owner.name + '.', *owner.layer, readBy(vertex, types));
    });
  }
  for (const auto& [name, values] : start_) setup.startFrom(name, values);
  return types.at(layers_.back().name);
}

nd::Tensor Subnetwork::forward(Pass& pass) const {
  std::map<std::string, Signal> signals;
  for (size_t i = 0; i < inputs_.size(); ++i) signals[inputs_[i]] = pass.inputs()[i];
  for (size_t i = 0; i < layers_.size(); ++i) {
    const Vertex& owner = layers_[ownerAt(i)];
    signals[layers_[i].name] = within(layers_[i], [&] {
      return pass.nested(owner.name + '.', *owner.layer, readBy(layers_[i], signals),
                         {.unlabelled = i + 1 < layers_.size()});
    });
  }
  const Signal& output = signals.at(layers_.back().name);
  pass.setMask(output.mask);
  return output.value;
}

std::optional<Activation> Subnetwork::outputActivation() const {
  return last() != nullptr ? last()->outputActivation() : std::nullopt;
}

std::optional<int64_t> Subnetwork::vocabularySize() const {
  return last() != nullptr && inputs_.size() == 1 ? layers_.front().layer->vocabularySize() : std::nullopt;
}

int64_t Subnetwork::minimumBatch() const {
  int64_t examples = 1;
  for (const Vertex& vertex : layers_) examples = std::max(examples, vertex.layer->minimumBatch());
  return examples;
}

std::vector<Layer*> Subnetwork::parts() {
  std::vector<Layer*> all;
  for (Vertex& vertex : layers_) all.push_back(&*vertex.layer);
  return all;
}

bool Subnetwork::setLora(const Lora& lora) {
  std::vector<Vertex> changed = layers_;
  bool isAdapted = false;
  for (Vertex& vertex : changed) {
    if (vertex.layer->setLora(lora)) {
      isAdapted = true;
    } else if (!settingsIn(*vertex.layer).empty()) {
      vertex.layer = Frozen(vertex.layer);
    }
  }
  if (isAdapted) layers_ = std::move(changed);
  return isAdapted;
}

void Repeat::fields(Fields& f) {
  f("times", times_, "How many copies there are.").atLeast(1).atMost(kMaxRepeats);
  f("layer", layer_, "The layer that is copied.").required();
}

InputType Repeat::setUp(Setup& setup) {
  InputTypes inputs = setup.inputs();
  copies_.assign(times_, layer_);
  for (int64_t i = 0; i < times_; ++i) inputs[0] = setup.nested(str(i + 1, '.'), *copies_[i], inputs);
  return inputs[0];
}

nd::Tensor Repeat::forward(Pass& pass) const {
  std::vector<Signal> inputs = pass.inputs();
  for (int64_t i = 0; i < times_; ++i) inputs[0] = pass.nested(str(i + 1, '.'), *copies_[i], inputs);
  pass.setMask(inputs[0].mask);
  return inputs[0].value;
}

std::optional<Activation> Repeat::outputActivation() const {
  return copies_.empty() ? std::nullopt : copies_.back()->outputActivation();
}

}  // namespace dl4cpp::nn
