#pragma once

#include <deque>
#include <map>

#include "dl4cpp/nn/config.h"

namespace dl4cpp::nn {

/// A parameter in its place in the network.
struct Slot {
  bool isTrained() const { return !frozen && parameter.role != Parameter::Role::Statistic; }

  Parameter parameter;  ///< Named with the prefixes of the layers around it.
  std::string name;     ///< With its layer's too.
  std::string ownName;  ///< With none.
  size_t vertex = 0;    ///< The owner, in the config.
  Settings settings;    ///< Those of the layer that declared it.
  bool frozen = false;
};

/// What a layer, or one nested in it, asked for in `setUp`.
struct Wiring {
  std::string prefix;
  std::optional<InputType::Kind> reshape;
  bool takesIndices = false;
  std::map<std::string, size_t> parameters;  ///< Into Topology::slots.
  std::map<std::string, size_t> states;      ///< Into Topology::states.
  std::vector<Wiring> nested;
};

/// A layer that is ready to run.
struct Stage {
  size_t vertex = 0;  ///< In the config.
  AnyLayer layer;
  bool isShared = false;
  Wiring wiring;
  InputType output;
};

/// A config with its connections checked, its shapes inferred and its parameters listed. Holds no tensor.
///
/// Values are numbered as DL4J numbers vertices: the inputs, then the layers in the order of the config.
struct Topology {
  explicit Topology(const GraphConfig& given);

  size_t numInputs() const { return config.model.inputs.size(); }
  const Vertex& vertexOf(const Stage& stage) const { return config.model.layers[stage.vertex]; }
  const std::string& nameOf(size_t value) const;
  const Stage& stageNamed(const std::string& name) const;
  bool isChannelsLast(size_t output) const;
  int64_t numParams() const;

  /// What layers and updaters compute in.
  nd::DataType computeType() const { return nd::isHalf(config.dataType) ? nd::DataType::Float32 : config.dataType; }

  GraphConfig config;                         ///< As given, but named.
  std::vector<std::vector<size_t>> sources;   ///< The values that each vertex reads.
  std::vector<size_t> outputs;                ///< Values.
  std::vector<Stage> stages;                  ///< Each after those that it reads.
  std::deque<Slot> slots;                     ///< In the order of the flat vectors.
  std::map<std::string, size_t> slotNumbers;  ///< By name.
  std::vector<std::string> states;            ///< The names of what is carried along a sequence.
};

/// The layer's name in the registry, or `layer`.
std::string typeNameOf(const Layer& layer);

/// Calls `visit` on the settings of the layer, or of the one that it wraps, if it has any.
void forEachSettings(Layer& layer, const std::function<void(Settings&)>& visit);

}  // namespace dl4cpp::nn
