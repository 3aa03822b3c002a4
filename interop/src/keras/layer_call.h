#pragma once

#include "keras/model.h"
#include "keras/network.h"

namespace dl4cpp::interop::keras {

/// This is one call of a Keras layer: what its mapper reads, and where it adds vertices.
class LayerCall {
 public:
  /// `name` has those of the models around it, and `frozen` tells whether one of them is.
  LayerCall(Network& network, const Layer& layer, std::string name, Arguments arguments, Values tensors,
            bool frozen = false);

  /// Runs the layer's mapper. The vertex of the first output gets the layer's name, and the others get `name/part`.
  Values run();
  /// Does the same for a layer that this one holds. Its name is added to this one's unless it is empty.
  Values runInner(const Member& member, const std::string& name, Arguments arguments, Values tensors);
  Values runInner(const Member& member, const std::string& name, const Values& inputs);

  const Layer& layer() const { return layer_; }
  const Config& config() const { return layer_.config; }
  bool keras3() const { return layer_.keras3; }
  /// Returns the axis that `data_format` gives the channels.
  int64_t channelAxis() const { return config().text("data_format") == "channels_first" ? 1 : kLast; }

  // These read the arguments.

  /// Returns null if it was not given, or was None. An op may have it in its config instead.
  const Node* argument(std::string_view name, size_t position = SIZE_MAX) const;
  bool flag(std::string_view name, size_t position = SIZE_MAX) const;
  Values tensors(const Node* argument) const;
  /// Returns the tensors of the first argument; at least one.
  Values inputs() const;
  /// Returns the first of them, which must have `rank` axes if that is given.
  Value input(int64_t rank = 0) const;
  /// Returns the argument `mask`, or else the one that came with the input.
  std::shared_ptr<const Value> mask() const;

  /// Later calls get these tensors without their masks.
  void forgetMasks(const Values& values);

  // These take weights, which go to the next TrainableLayer that is added.

  /// Returns the layer's next array, which must have `rank` axes if that is given.
  nd::Tensor nextArray(int64_t rank = -1);
  void setParameter(const std::string& name, const nd::Tensor& value) { parameters_[name] = value; }
  /// Takes over `<role>_regularizer` and `<role>_constraint` for a parameter whose axes are the array's in `order`.
  void regularize(const std::string& name, const std::string& role, const nd::Axes& order);
  /// Takes the next array, sets the parameter to it and regularizes that.
  void takeParameter(const std::string& name, const std::string& role, const nd::Axes& order);
  /// Takes the bias `b` if the layer has one, and tells whether it has.
  bool takeBias();

  // These add vertices.

  Value add(const std::string& part, nn::AnyLayer layer, const Values& inputs, int64_t channelAxis);
  /// Adds a layer that keeps the axes of its first input.
  Value add(const std::string& part, nn::AnyLayer layer, const Values& inputs);
  Value arranged(const Value& value, int64_t channelAxis) { return network_.arranged(value, channelAxis); }
  /// Tells that the layer of this vertex has an activation, and does nothing after it.
  Value endingInActivation(Value value);

 private:
  Network& network_;
  const Layer& layer_;
  std::string name_;
  Arguments arguments_;
  Values tensors_;
  bool frozen_;
  size_t arraysTaken_ = 0;
  nn::NamedTensors parameters_;
  nn::Settings settings_;
};

/// Returns a copy of `value` with this mask.
Value withMask(Value value, std::shared_ptr<const Value> mask);
Value withMask(Value value, const Value& mask);

}  // namespace dl4cpp::interop::keras
