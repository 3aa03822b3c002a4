#pragma once

#include <map>
#include <memory>
#include <set>

#include "dl4cpp/nn/computation_graph.h"
#include "keras/keys.h"

namespace dl4cpp::interop::keras {

/// Stands for the last axis of a value that does not exist yet.
inline constexpr int64_t kLast = -1;

/// This is a Keras tensor. dl4cpp's layers find channels on axis 1, so the vertex that computes it has one of Keras's
/// axes, the `channelAxis`, moved there. Axes are Keras's unless said otherwise.
struct Value {
  int64_t rank() const { return std::ssize(shape); }
  bool isChannelsLast() const { return channelAxis == rank() - 1; }
  /// Checks that it is an axis other than the batch's, and counts it from the front.
  int64_t checkedAxis(int64_t axis) const;
  /// Returns where the vertex has this axis.
  int64_t vertexAxis(int64_t axis) const;
  nd::Axes vertexAxes(nd::Axes axes) const;

  size_t vertex = 0;
  nd::Shape shape;  ///< It has -1 for the examples, and for whatever else may vary.
  int64_t channelAxis = 1;
  std::shared_ptr<const Value> mask;  ///< It holds ones and zeros, without the last axis.
};
using Values = std::vector<Value>;

/// This is the network that an import builds, with the shape of each value known as soon as it is added.
class Network {
 public:
  using Owner = std::pair<const void*, std::string>;

  struct Vertex {
    std::string name;
    nn::AnyLayer layer;  ///< An input has none.
    nn::NamedTensors parameters;
    Owner owner;  ///< Vertices with one owner share their parameters.
    bool frozen = false;
    bool endsInActivation = false;  ///< The layer's activation is the last thing that it does.
    bool hidesLogits = false;       ///< Keras's losses cannot find what went into that activation.
    bool maskForgotten = false;
    bool addsLoss = false;         ///< It is needed though nothing reads it.
    bool hasMode = false;          ///< The layer acts otherwise in training.
    std::optional<bool> training;  ///< If this is set, the layer runs so whatever the network does.
    std::set<std::string> missingToTrain;
    std::vector<size_t> inputs;
    nn::InputType type;
  };

  Value addInput(const std::string& name, const nd::Shape& shape, int64_t channelAxis);
  /// Throws if the layer does not fit its inputs or its parameters.
  Value add(Vertex vertex, const Values& inputs, int64_t channelAxis);
  /// `example` has Keras's axes but for the batch's, whose size is that of `like`.
  Value addConstant(const std::string& name, const nd::Tensor& example, const Value& like);
  /// Returns the same tensor with another channel axis.
  Value arranged(const Value& value, int64_t channelAxis);

  size_t size() const { return vertices_.size(); }
  Vertex& operator[](size_t vertex) { return vertices_[vertex]; }
  const Vertex& operator[](size_t vertex) const { return vertices_[vertex]; }
  /// The calls collect here what stops the model from running.
  Missing& missing() { return missing_; }

  /// Returns the activation that gave this value, if one did.
  std::optional<nn::Activation> lastActivation(const Value& value) const;
  /// Returns whether it is a layer that one layer or output reads, and whose parameters no other has.
  bool hasOneUse(size_t vertex, const Values& outputs) const;
  /// Returns whether any vertex adds a penalty on its input to the loss.
  bool hasPenalties() const;

  /// Leaves out what the outputs do not need. An output that has a loss becomes an output layer or a loss layer.
  nn::ComputationGraph finish(nn::GraphConfig config, Values outputs,
                              const std::vector<std::optional<nn::Loss>>& losses);

 private:
  std::vector<bool> neededBy(const Values& outputs) const;
  Value withLoss(const Value& output, const nn::Loss& loss, const Values& outputs);

  std::vector<Vertex> vertices_;
  std::map<std::pair<size_t, nd::Axes>, size_t> permuted_;
  Missing missing_;
};

}  // namespace dl4cpp::interop::keras
