#pragma once

#include <deque>
#include <map>
#include <set>

#include "dl4cpp/nn/config.h"

namespace dl4cpp::nn {

/// A parameter in its place in the network.
struct Slot {
  bool isTrained() const { return !frozen && parameter.role != Parameter::Role::Statistic; }
  const AnyUpdater& updater() const {
    return parameter.role == Parameter::Role::Bias && settings.biasUpdater ? settings.biasUpdater : settings.updater;
  }

  Parameter parameter;  ///< Its name has the prefixes of the layers around it, as in `fW`.
  std::string name;     ///< This starts with the layer's name too, as in `lstm_fW`.
  std::string ownName;  ///< This has no prefix, as in `W`.
  size_t vertex = 0;    ///< This is the position of its layer in the config.
  Settings settings;    ///< These are the settings of the layer that declared it.
  bool frozen = false;
};

/// What a layer, or one nested in it, asked for in `setUp`.
struct Bindings {
  std::string prefix;
  std::optional<InputType::Kind> reshape;
  bool takesIndices = false;
  std::map<std::string, size_t> parameters;  ///< These index Topology::slots.
  std::map<std::string, size_t> states;      ///< These index Topology::states.
  std::set<std::string> transposed;          ///< These parameters are tied to the transpose of their slot.
  std::vector<Bindings> nested;
  LayerInfo info;  ///< A nested layer has its type, output and number of parameters here.
};

/// A layer that is ready to run.
struct Stage {
  size_t vertex = 0;  ///< This is its position in the config.
  AnyLayer layer;
  bool isShared = false;
  bool givesIndices = false;  ///< It has no parameters, and its output reaches an embedding, so it must not be rounded.
  Bindings bindings;
  InputType output;
};

/// A config with its connections checked, its shapes inferred and its parameters listed. It holds no tensor.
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

  /// Gives the dtype that layers and updaters compute in.
  nd::DataType computeType() const { return nd::isHalf(config.dataType) ? nd::DataType::Float32 : config.dataType; }

  GraphConfig config;                         ///< This is the given config, with names filled in.
  std::vector<std::vector<size_t>> sources;   ///< Each vertex reads these values.
  std::vector<size_t> outputs;                ///< These are numbers of values.
  std::vector<Stage> stages;                  ///< Each comes after those that it reads.
  std::deque<Slot> slots;                     ///< These are in the order of the flat vectors.
  std::map<std::string, size_t> slotNumbers;  ///< This finds a slot by its name.
  std::vector<std::string> states;            ///< These name what is carried along a sequence.
  /// This value is the output of a frozen body, if the other layers read nothing else of that body or of the inputs.
  std::optional<size_t> frozenFeatures;
  bool sharesParameters = false;  ///< Some parameter has several uses.
};

/// Gives the layer's name in the registry, that of its block, or `layer`.
std::string typeNameOf(const Layer& layer);

/// Gives the settings of the layer inside any wrappers, and those of its parts.
std::vector<Settings*> settingsIn(Layer& layer);

}  // namespace dl4cpp::nn
