#pragma once

#include <string>
#include <vector>

#include "dl4cpp/eval/diagram.h"
#include "dl4cpp/nn/layer.h"
#include "dl4cpp/nn/loss.h"

namespace dl4cpp::nn {

/// A layer in its place in a network.
struct Vertex {
  std::string name;  ///< The default is its type and position, such as `dense_2`.
  AnyLayer layer;
  std::vector<std::string> inputs;  ///< By default it reads the layer before, or else the network's inputs.
  Node source;                      ///< Errors point to this node, if the layer was read from one.
  Named<Tie> ties;                  ///< These of its parameters are those of earlier layers.
};

/// The `model` section of a config.
struct Architecture {
  void fields(Fields& f);
  void check() const;

  Settings defaults;
  Named<InputType> inputs;
  std::vector<Vertex> layers;
  std::vector<std::string> outputs;              ///< The default is the layers that no other reads.
  std::vector<std::string> channelsLastOutputs;  ///< These and their labels are [examples, extent..., size].
  std::optional<int64_t> tbpttLength;            ///< Sequences are trained in segments of this many steps.
  bool miniBatch = true;                         ///< With this, losses are divided by the batch size.
  /// This orders the layers in the flat vectors. The default is DL4J's order, breadth first from the inputs.
  std::vector<std::string> parameterOrder;
};

/// One layer of a network whose shapes have been inferred.
struct LayerInfo {
  std::string name;
  std::string type;
  std::vector<std::string> inputs;
  InputType output;
  std::optional<Activation> activation;
  std::optional<Loss> loss;
  std::vector<Parameter> parameters;  ///< A `Shared` layer has none.
  int64_t numParams = 0;
  bool frozen = false;           ///< It has parameters, and all of them are frozen.
  std::vector<LayerInfo> parts;  ///< A block has the name, type, output and size of each layer in it here.
};

/// All that defines a network but its parameters. As YAML it has the keys `seed`, `dtype` and `model`.
struct GraphConfig {
  [[nodiscard]] static GraphConfig fromYaml(std::string_view text);
  std::string toYaml() const;

  /// Fills in the names, inputs and outputs that were left out. It infers no shapes, so sizes may still be missing.
  [[nodiscard]] GraphConfig named() const;
  /// Also fills in each layer's defaults and inferred fields. It throws if the layers do not fit
  /// together, as do the two below.
  [[nodiscard]] GraphConfig resolved() const;
  /// Describes the layers, in the order of the flat vectors.
  std::vector<LayerInfo> describe() const;
  /// Gives a table of the layers with their shapes and parameter counts.
  std::string summary() const;
  /// Gives the inputs and layers for a report to draw.
  eval::Diagram diagram() const;

  void fields(Fields& f);
  void check() const;

  uint64_t seed = 0;
  nd::DataType dataType = nd::DataType::Float32;
  Architecture model;
};

/// Builds a GraphConfig. The inherited setters give defaults for all layers.
class GraphBuilder : public SettingsSetters<GraphBuilder> {
 public:
  GraphBuilder() = default;
  explicit GraphBuilder(GraphConfig start) : config_(std::move(start)) {}

  GraphBuilder& seed(uint64_t value);
  GraphBuilder& dataType(nd::DataType dtype);
  GraphBuilder& convolutionMode(ConvolutionMode mode);
  GraphBuilder& tbpttLength(int64_t steps);
  GraphBuilder& miniBatch(bool divide);
  Settings& settings() { return config_.model.defaults; }

  GraphBuilder& addInput(std::string name, InputType type);

  /// Adds a layer or a vertex. Without inputs, it reads the layer before.
  GraphBuilder& addLayer(std::string name, AnyLayer layer, std::vector<std::string> inputs);
  template <std::convertible_to<std::string>... Names>
  GraphBuilder& addLayer(std::string name, AnyLayer layer, Names... inputs) {
    return addLayer(std::move(name), std::move(layer), std::vector<std::string>{std::string(std::move(inputs))...});
  }
  GraphBuilder& addLayer(AnyLayer layer) { return addLayer("", std::move(layer)); }

  /// Adds an input named `input`, and layers that each read the one before.
  GraphBuilder& list(InputType input, const std::vector<AnyLayer>& layers);
  /// Makes a parameter of the layer that was added last the same as one of an earlier layer.
  GraphBuilder& tie(std::string parameter, Tie to);

  GraphBuilder& setOutputs(std::vector<std::string> names);
  template <std::convertible_to<std::string>... Names>
  GraphBuilder& setOutputs(Names... names) {
    return setOutputs(std::vector<std::string>{std::string(std::move(names))...});
  }

  /// Throws if the layers do not fit together.
  [[nodiscard]] GraphConfig build() const;

 private:
  GraphConfig config_;
};

}  // namespace dl4cpp::nn

/// A config may also define `blocks`, which are written out as it is read.
template <>
struct dl4cpp::Codec<dl4cpp::nn::Architecture> {
  static void read(const Node& node, nn::Architecture& model);
  static Node write(const nn::Architecture& model);
  static void validate(const nn::Architecture& model);
  static Node schema();
};

/// A config gives a layer's own keys, with `name`, `inputs`, `tie` and `repeat` beside them.
template <>
struct dl4cpp::Codec<dl4cpp::nn::Vertex> {
  static void read(const Node& node, nn::Vertex& vertex);
  static Node write(const nn::Vertex& vertex);
  static Node schema();
};
