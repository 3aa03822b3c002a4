#include "keras/assembly.h"

#include "dl4cpp/nn/layers/arrays.h"
#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/masked.h"
#include "dl4cpp/nn/layers/training.h"
#include "keras/untrainable.h"

namespace dl4cpp::interop::keras {
namespace {

using Vertex = Network::Vertex;

bool isMasked(const Vertex& vertex) { return dynamic_cast<const nn::Masked*>(&*vertex.layer) != nullptr; }

/// Returns the layer inside the wrappers that say how it is trained.
nn::AnyLayer wrapped(const Vertex& vertex) {
  nn::AnyLayer layer = vertex.layer;
  if (vertex.training) layer = nn::FixedMode(layer).training(*vertex.training);
  const std::vector<std::string> missing(vertex.missingToTrain.begin(), vertex.missingToTrain.end());
  if (!missing.empty()) layer = untrainable(layer, join(missing));
  // The dropout of a frozen layer still acts in Keras.
  if (vertex.frozen && !vertex.parameters.empty()) layer = nn::Frozen(layer).keepsMode(vertex.hasMode);
  return layer;
}

class Assembly {
 public:
  Assembly(std::vector<Vertex> vertices, nn::GraphConfig config)
      : vertices_(std::move(vertices)), config_(std::move(config)) {}

  nn::ComputationGraph run(const std::vector<bool>& needed, const Values& outputs) {
    for (size_t i = 0; i < vertices_.size(); ++i) {
      if (needed[i] && !vertices_[i].parameters.empty()) addCall(vertices_[i]);
    }
    for (size_t i = 0; i < vertices_.size(); ++i) {
      if (needed[i] || !vertices_[i].layer) place(vertices_[i]);
    }
    for (const Value& output : outputs) {
      config_.model.outputs.push_back(vertices_[output.vertex].name);
      if (output.channelAxis > 1) config_.model.channelsLastOutputs.push_back(vertices_[output.vertex].name);
    }
    return nn::ComputationGraph(config_, parameters_);
  }

 private:
  /// All calls with the same parameters run one layer, which takes a mask if any of them does.
  void addCall(Vertex& call) {
    Vertex& original = *originals_.emplace(call.owner, &call).first->second;
    const auto refuse = [&](const char* difference) {
      throw UnsupportedError(
          str("layer ", quote(original.name), " is shared by calls that differ in ", difference, '.'));
    };
    if (&original == &call) return;
    const bool sameAxes = call.type.extent.size() == original.type.extent.size();
    if (isMasked(call) == isMasked(original) ? toNode(call.layer) != toNode(original.layer) : !sameAxes) {
      refuse("the axes of their inputs or in their arguments");
    }
    if (isMasked(call) && !isMasked(original)) {
      original.layer = call.layer;
      unmasked_.insert(&original);
    } else if (isMasked(original) && !isMasked(call)) {
      unmasked_.insert(&call);
    }
    original.missingToTrain.insert(call.missingToTrain.begin(), call.missingToTrain.end());
    if (call.training == original.training) return;
    if (call.training == true || original.training == true) refuse("the argument training");
    original.missingToTrain.insert("calls that differ in the argument training");
  }

  /// Adds a mask that shows every step of a sequence, and returns its name.
  std::string addFullMask(const std::string& name, const std::string& sequence) {
    std::vector<nn::Vertex>& layers = config_.model.layers;
    const std::string steps = names_.claim(name + "/steps");
    layers.push_back({steps, nn::Slice(1).index(0), {sequence}});
    layers.push_back({names_.claim(name + "/mask"), nn::Rescale({0}, {1}), {steps}});
    return layers.back().name;
  }

  void place(Vertex& vertex) {
    vertex.name = names_.claim(vertex.name);
    if (!vertex.layer) {
      config_.model.inputs.emplace_back(vertex.name, vertex.type);
      return;
    }
    std::vector<std::string> inputs;
    for (const size_t input : vertex.inputs) inputs.push_back(vertices_[input].name);
    if (unmasked_.contains(&vertex)) inputs.push_back(addFullMask(vertex.name, inputs[0]));

    const Vertex& original = vertex.parameters.empty() ? vertex : *originals_.at(vertex.owner);
    if (&original != &vertex) return config_.model.layers.push_back({vertex.name, nn::Shared(original.name), inputs});
    config_.model.layers.push_back({vertex.name, wrapped(vertex), inputs});
    for (const auto& [name, value] : vertex.parameters) parameters_[str(vertex.name, '_', name)] = value;
  }

  std::vector<Vertex> vertices_;
  nn::GraphConfig config_;
  Names names_;
  nn::NamedTensors parameters_;
  std::map<Network::Owner, Vertex*> originals_;
  std::set<const Vertex*> unmasked_;  ///< These have no mask, but run a layer that takes one.
};

}  // namespace

std::string Names::claim(const std::string& wanted) {
  std::string name = wanted.empty() ? "layer" : wanted;
  while (!taken_.insert(name).second) name = str(wanted, '#', ++repeats_[wanted] + 1);
  return name;
}

nn::ComputationGraph assemble(std::vector<Vertex> vertices, const std::vector<bool>& needed, const Values& outputs,
                              nn::GraphConfig config) {
  return Assembly(std::move(vertices), std::move(config)).run(needed, outputs);
}

}  // namespace dl4cpp::interop::keras
