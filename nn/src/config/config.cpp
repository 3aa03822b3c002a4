#include "dl4cpp/nn/config.h"

#include <algorithm>

#include "config/blocks.h"
#include "config/connections.h"
#include "dl4cpp/nn/layers/subnetwork.h"
#include "network/layer_error.h"
#include "network/summary.h"
#include "network/topology.h"

namespace dl4cpp::nn {
namespace {

constexpr size_t kMaxLayers = 50'000;
constexpr size_t kMaxInputs = 1'000;  ///< This limit is for the network, and for each layer.

}  // namespace

void locateIn(const Vertex& vertex, std::string_view key, Error& error) {
  // The key of a layer inside a wrapper is further down.
  const Node* source = &vertex.source;
  while (source->find(key) == nullptr && source->find("layer") != nullptr) source = source->find("layer");
  const Place place = source->locationOf(key).place(vertex.name);  // `key` may be a part of `error`.
  error.addContext("layer " + quote(vertex.name));
  error.locate(place);
}

void Architecture::fields(Fields& f) {
  f("defaults", defaults, "Settings for every layer that has none of its own.");
  f("inputs", inputs, "The name and the type of each input.");
  f("layers", layers, "Each reads the one before, unless it lists its inputs.");
  f("outputs", outputs, "By default the layers that no other reads.");
  f("channels_last_outputs", channelsLastOutputs, "Outputs that, like their labels, are channels last.");
  f("tbptt_length", tbpttLength, "Sequences are trained in segments of this many steps.").atLeast(1);
  f("mini_batch", miniBatch, "Whether losses are divided by the batch size.");
  f("parameter_order", parameterOrder, "The order of the layers in the flat vectors; by default DL4J's.");
}

void Architecture::check() const {
  const auto limit = [](std::string_view owner, size_t count, std::string_view what, size_t max) {
    if (count > max) throw InputError(str(owner, " has ", count, ' ', what, ", and the maximum is ", max, '.'));
  };
  limit("the model", layers.size(), "layers", kMaxLayers);
  limit("the model", inputs.size(), "inputs", kMaxInputs);
  for (size_t i = 0; i < layers.size(); ++i) limit(str("layer ", i + 1), layers[i].inputs.size(), "inputs", kMaxInputs);
}

void GraphConfig::fields(Fields& f) {
  f("seed", seed, "Decides the first parameters and every random draw.");
  f("dtype", dataType, "float64, float32, float16 or bfloat16.");
  f("model", model, "The inputs and the layers.");
}

void GraphConfig::check() const {
  if (!nd::isFloating(dataType)) {
    throw InputError(str("a network's dtype is float64, float32, float16 or bfloat16, not ", dataType, '.'));
  }
}

GraphConfig GraphConfig::fromYaml(std::string_view text) { return fromNode<GraphConfig>(parseYaml(text)); }

std::string GraphConfig::toYaml() const { return dl4cpp::toYaml(toNode(*this)); }

GraphConfig GraphConfig::named() const {
  GraphConfig config = *this;
  std::vector<std::string> inputs;
  for (const auto& input : model.inputs) inputs.push_back(input.first);
  connect(config.model.layers, inputs);
  if (model.outputs.empty()) config.model.outputs = unreadLayers(config.model.layers);
  return config;
}

GraphConfig GraphConfig::resolved() const {
  const Topology topology(*this);
  GraphConfig config = topology.config;
  for (const Stage& stage : topology.stages) {
    if (!stage.isShared) config.model.layers[stage.vertex].layer = stage.layer;
  }
  return config;
}

std::vector<LayerInfo> GraphConfig::describe() const { return describeLayers(Topology(*this)); }

std::string GraphConfig::summary() const { return summarize(Topology(*this)); }

eval::Diagram GraphConfig::diagram() const { return diagramOf(Topology(*this)); }

GraphBuilder& GraphBuilder::seed(uint64_t value) {
  config_.seed = value;
  return *this;
}

GraphBuilder& GraphBuilder::dataType(nd::DataType dtype) {
  config_.dataType = dtype;
  return *this;
}

GraphBuilder& GraphBuilder::convolutionMode(ConvolutionMode mode) {
  settings().convolutionMode = mode;
  return *this;
}

GraphBuilder& GraphBuilder::tbpttLength(int64_t steps) {
  config_.model.tbpttLength = steps;
  return *this;
}

GraphBuilder& GraphBuilder::miniBatch(bool divide) {
  config_.model.miniBatch = divide;
  return *this;
}

GraphBuilder& GraphBuilder::addInput(std::string name, InputType type) {
  config_.model.inputs.emplace_back(std::move(name), std::move(type));
  return *this;
}

GraphBuilder& GraphBuilder::addLayer(std::string name, AnyLayer layer, std::vector<std::string> inputs) {
  config_.model.layers.push_back({std::move(name), std::move(layer), std::move(inputs)});
  return *this;
}

GraphBuilder& GraphBuilder::list(InputType input, const std::vector<AnyLayer>& layers) {
  addInput("input", std::move(input));
  for (const AnyLayer& layer : layers) addLayer(layer);
  return *this;
}

GraphBuilder& GraphBuilder::tie(std::string parameter, Tie to) {
  if (config_.model.layers.empty()) throw InputError("tie: add the layer first.");
  config_.model.layers.back().ties.emplace_back(std::move(parameter), std::move(to));
  return *this;
}

GraphBuilder& GraphBuilder::setOutputs(std::vector<std::string> names) {
  config_.model.outputs = std::move(names);
  return *this;
}

GraphConfig GraphBuilder::build() const { return Topology(config_).config; }

}  // namespace dl4cpp::nn

namespace dl4cpp {

void Codec<nn::Architecture>::read(const Node& node, nn::Architecture& model) {
  node.find("blocks") != nullptr ? Fields::read(nn::withBlocksWrittenOut(node), model) : Fields::read(node, model);
}

Node Codec<nn::Architecture>::write(const nn::Architecture& model) { return Fields::of(model).write(); }

void Codec<nn::Architecture>::validate(const nn::Architecture& model) { Fields::of(model).validate(); }

Node Codec<nn::Architecture>::schema() {
  Node schema = Fields::of(nn::Architecture()).schema();
  schema.find("properties")->set("blocks", nn::blocksSchema());
  return schema;
}

void Codec<nn::Vertex>::read(const Node& node, nn::Vertex& vertex) {
  Node own = node;
  if (const Node* name = node.find("name")) vertex.name = name->asString();
  if (const Node* inputs = node.find("inputs")) vertex.inputs = fromNode<std::vector<std::string>>(*inputs);
  if (const Node* ties = node.find("tie")) vertex.ties = fromNode<Named<nn::Tie>>(*ties);
  if (node.isMap()) {
    for (const char* key : {"name", "inputs", "tie", "repeat"}) own.erase(key);
  }
  vertex.layer = fromNode<nn::AnyLayer>(own);
  if (const Node* times = node.find("repeat")) {
    if (times->asInt() < 1) times->expected("a count of 1 or more");
    vertex.layer = nn::Repeat(times->asInt(), vertex.layer);
  }
  vertex.source = node;
}

Node Codec<nn::Vertex>::write(const nn::Vertex& vertex) {
  const auto* repeat = vertex.layer ? dynamic_cast<const nn::Repeat*>(&*vertex.layer) : nullptr;
  const Node own = repeat != nullptr ? nn::Layer::registry().write(repeat->layer()) : toNode(vertex.layer);
  Node node = Node::map();
  if (!vertex.name.empty()) node.set("name", vertex.name);
  node.set("type", own.isMap() ? own.at("type") : own);
  if (!vertex.inputs.empty()) node.set("inputs", Node::listOf(vertex.inputs));
  if (own.isMap()) {
    for (const Node& entry : own.entries()) node.set(entry.key(), entry);
  }
  if (repeat != nullptr) node.set("repeat", repeat->times());
  if (!vertex.ties.empty()) node.set("tie", toNode(vertex.ties));
  return node;
}

Node Codec<nn::Vertex>::schema() { return schemaOf<nn::AnyLayer>(); }

}  // namespace dl4cpp
