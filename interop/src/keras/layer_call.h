#pragma once

#include "keras/model.h"
#include "keras/network.h"
#include "keras/regularizers.h"

namespace dl4cpp::interop::keras {

/// A call inherits this from the models and wrappers around it.
struct Scope {
  bool frozen = false;
  std::optional<bool> training;  ///< This is set if one of them was called with `training=`.
};

/// This is one call of a Keras layer: what its mapper reads, and where it adds vertices. A key, an argument or an array
/// that the mapper leaves unread stops the import, or only training, unless keys.h knows it to be harmless.
class LayerCall {
 public:
  /// `name` has those of the models around it.
  LayerCall(Network& network, const Layer& layer, std::string name, Arguments arguments, Values tensors,
            Scope scope = {});

  /// Runs the layer's mapper. The vertex of the first output gets the layer's name, and the others get `name/part`.
  Values run();
  /// Does the same for a layer that this one holds. Its name is added to this one's unless it is empty.
  Values runInner(const Member& member, const std::string& name, Arguments arguments, Values tensors);
  Values runInner(const Member& member, const std::string& name, const Values& inputs);

  const Layer& layer() const { return layer_; }
  const Config& config() const { return config_; }
  const Version& version() const { return layer_.version; }
  bool keras3() const { return version().isKeras3(); }
  bool frozen() const { return scope_.frozen; }
  /// Returns the axis that `data_format` gives the channels.
  int64_t channelAxis() const { return config().text("data_format") == "channels_first" ? 1 : kLast; }

  // These read the arguments.

  /// Returns null if it was not given, or was None. An op may have it in its config instead.
  const Node* argument(std::string_view name, size_t position = SIZE_MAX) const;
  bool flag(std::string_view name, size_t position = SIZE_MAX) const;
  /// Returns the tensors and the constants in an argument. With a `rank`, constants gain leading axes up to it.
  Values tensors(const Node* argument, int64_t rank = 0) const;
  /// Returns the tensors of the first argument; at least one.
  Values inputs() const;
  /// Returns the first of them, which must have `rank` axes if that is given.
  Value input(int64_t rank = 0) const;
  /// Returns the argument `mask`, or else the one that came with the input. Keras passes this on to the output.
  std::shared_ptr<const Value> mask() const;
  /// Returns the mask that a recurrent layer hands on with its steps. From Keras 3.16 on, it hands on none.
  std::shared_ptr<const Value> maskOfSequences() const { return version().atLeast(3, 16) ? nullptr : mask(); }
  /// Returns the mask that Keras hands to the layer itself.
  std::shared_ptr<const Value> receivedMask() const;

  /// Later calls get these tensors without their masks.
  void forgetMasks(const Values& values);

  // These take weights, which go to the next TrainableLayer that is added.

  /// Returns the layer's next array, which must have `rank` axes if that is given.
  nd::Tensor nextArray(int64_t rank = -1);
  void setParameter(const std::string& name, const nd::Tensor& value) { parameters_[name] = value; }
  /// Takes over `<role>_regularizer` and `<role>_constraint` for the parameter, if that was set.
  void regularize(const std::string& name, const std::string& role, const ParameterLayout& layout);
  /// Takes the next array, sets the parameter to it with its axes in `order`, and regularizes that.
  void takeParameter(const std::string& name, const std::string& role, const nd::Axes& order);
  /// Takes the bias `b` if the layer has one, and tells whether it has.
  bool takeBias();

  /// Lets the layer run, but not be trained, for want of `what`.
  void refuseTraining(const std::string& what) { missingToTrain_.insert(what); }

  // These add vertices.

  Value add(const std::string& part, nn::AnyLayer layer, const Values& inputs, int64_t channelAxis);
  /// Adds a layer that keeps the axes of its first input.
  Value add(const std::string& part, nn::AnyLayer layer, const Values& inputs);
  /// The array gains leading axes up to `rank`. Its first is then the batch's, along which it must not vary.
  Value constant(nd::Tensor array, int64_t rank) const;
  Value arranged(const Value& value, int64_t channelAxis) { return network_.arranged(value, channelAxis); }
  /// Adds a penalty on `value` to the loss.
  void penalize(const Value& value, const nn::Penalty& penalty);
  /// Tells that the layer of this vertex has an activation, and does nothing after it.
  Value endingInActivation(Value value);
  /// Tells that Keras's losses cannot find what went into that activation.
  Value hidingLogits(Value value);
  /// Tells that the layer of this vertex acts otherwise in training, so that `training=` concerns it.
  Value withMode(Value value);

 private:
  Values map();
  void takeActivityRegularizer(const Values& outputs);
  void refuseUnread();
  /// Hands `missingToTrain_` to the vertices from `first` on that have parameters, and to the output's.
  void markUntrainable(size_t first, const Value& output);
  /// Moves what was taken for the parameters into the settings of their layer.
  void regularizeLayer(nn::Settings& settings);

  Network& network_;
  const Layer& layer_;
  std::string name_;
  Config config_;
  Node positional_;
  mutable std::set<size_t> positionsRead_;
  Config named_;
  Values tensors_;
  Scope scope_;
  size_t arraysTaken_ = 0;
  nn::NamedTensors parameters_;
  std::map<std::string, nn::Penalty> penalties_;
  std::vector<nn::Constraint> constraints_;
  std::set<std::string> missingToTrain_;
};

/// Returns a copy of `value` with this mask.
Value withMask(Value value, std::shared_ptr<const Value> mask);
Value withMask(Value value, const Value& mask);

}  // namespace dl4cpp::interop::keras
