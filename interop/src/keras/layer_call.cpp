#include "keras/layer_call.h"

#include <algorithm>
#include <utility>

#include "errors.h"
#include "keras/table.h"

namespace dl4cpp::interop::keras {
namespace {

/// `order` tells which of Keras's axes each of the parameter's is.
std::optional<nn::Constraint> constraintOf(const Object& given, const nd::Axes& order) {
  if (given.type == "NonNeg") return nn::Constraint::nonNegative();
  nd::Axes axes = given.config.find("axis") != nullptr ? given.config.integers("axis") : nd::Axes{0};
  for (int64_t& axis : axes) {
    const auto found = std::ranges::find(order, axis < 0 ? axis + std::ssize(order) : axis);
    if (found == order.end()) return std::nullopt;
    axis = found - order.begin();
  }
  const Config& config = given.config;
  if (given.type == "MaxNorm") return nn::Constraint::maxNorm(config.number("max_value", 2), axes);
  if (given.type == "UnitNorm") return nn::Constraint::unitNorm(axes);
  if (given.type != "MinMaxNorm") return std::nullopt;
  return nn::Constraint::minMaxNorm(config.number("min_value", 0), config.number("max_value", 1),
                                    config.number("rate", 1), axes);
}

nn::TrainableLayer* trainableIn(nn::Layer& layer) { return dynamic_cast<nn::TrainableLayer*>(&layer.innermost()); }

}  // namespace

LayerCall::LayerCall(Network& network, const Layer& layer, std::string name, Arguments arguments, Values tensors,
                     bool frozen)
    : network_(network),
      layer_(layer),
      name_(std::move(name)),
      arguments_(std::move(arguments)),
      tensors_(std::move(tensors)),
      frozen_(frozen || !layer.trainable) {
  for (Value& tensor : tensors_) {
    if (network_[tensor.vertex].maskForgotten) tensor.mask = nullptr;
  }
}

Values LayerCall::run() {
  const Mapper& mapper = *findMapper(layer_.type);
  const size_t first = network_.size();
  // A nested model's error names the innermost layer only.
  const auto nameLayer = [&](Error& error) {
    if (name_.empty() || error.message().starts_with("layer \"")) return;
    error.addContext("layer " + quote(name_));
    error.locate({.name = name_});
  };
  Values outputs = amendingErrors(nameLayer, [&] {
    Values mapped = mapper.map(*this);
    if (mapper.masks != Masks::Mapped) mapped.at(0).mask = mapper.masks == Masks::Kept ? mask() : nullptr;
    return mapped;
  });
  if (!layer_.isModel() && outputs.at(0).vertex >= first) network_[outputs[0].vertex].name = name_;
  return outputs;
}

Values LayerCall::runInner(const Member& member, const std::string& name, Arguments arguments, Values tensors) {
  const std::string full = name_.empty() || name.empty() ? name_ + name : str(name_, '/', name);
  // In Keras 3, a layer of a frozen model may be made trainable again.
  const bool frozen = frozen_ && !(keras3() && layer_.isModel() && !name_.empty());
  return LayerCall(network_, *member.layer, full, std::move(arguments), std::move(tensors), frozen).run();
}

Values LayerCall::runInner(const Member& member, const std::string& name, const Values& inputs) {
  Node list = Node::list();
  for (size_t i = 0; i < inputs.size(); ++i) list.push(tensorNode(i));
  return runInner(member, name, {Node::list({list})}, inputs);
}

const Node* LayerCall::argument(std::string_view name, size_t position) const {
  const std::vector<Node>& positional = arguments_.positional.items();
  const Node* found = position < positional.size() ? &positional[position] : arguments_.named.find(name);
  return found != nullptr && !found->isNull() ? found : config().find(name);
}

bool LayerCall::flag(std::string_view name, size_t position) const {
  const Node* given = argument(name, position);
  return given != nullptr && given->asBool();
}

Values LayerCall::tensors(const Node* argument) const {
  Values values;
  if (argument == nullptr) return values;
  for (const size_t index : tensorsIn(*argument)) {
    if (index >= tensors_.size()) argument->fail("it names a tensor that the call does not have.");
    values.push_back(tensors_[index]);
  }
  return values;
}

Values LayerCall::inputs() const {
  Values values = tensors(argument(arguments_.named.find("sequences") != nullptr ? "sequences" : "inputs", 0));
  if (values.empty()) throw InputError("it has no input.");
  return values;
}

Value LayerCall::input(int64_t rank) const {
  Value first = inputs()[0];
  if (rank != 0 && first.rank() != rank) {
    throw InputError(str("its input must have ", rank, " axes, but has shape ", first.shape, '.'));
  }
  return first;
}

std::shared_ptr<const Value> LayerCall::mask() const {
  const Values given = tensors(argument("mask"));
  return given.empty() ? input().mask : std::make_shared<Value>(given[0]);
}

void LayerCall::forgetMasks(const Values& values) {
  for (const Value& value : values) network_[value.vertex].maskForgotten = true;
}

nd::Tensor LayerCall::nextArray(int64_t rank) {
  if (arraysTaken_ >= layer_.weights.size()) throw InputError("the file has too few weights for it.");
  const nd::Tensor& array = layer_.weights[arraysTaken_++];
  if (rank >= 0 && array.rank() != rank) {
    throw InputError(str("its weights do not fit its config: an array should have ", rank, " axes, but has shape ",
                         array.shape(), '.'));
  }
  return array;
}

void LayerCall::regularize(const std::string& name, const std::string& role, const nd::Axes& order) {
  if (const Node* given = config().find(role + "_regularizer")) {
    const Object regularizer(*given);
    const double l1 = regularizer.config.number("l1", 0);
    const double l2 = regularizer.config.number("l2", 0) * 2;  // dl4cpp adds l2 / 2 sum(w^2).
    if (l1 > 0) (role == "bias" ? settings_.l1Bias : settings_.l1) = l1;
    if (l2 > 0) (role == "bias" ? settings_.l2Bias : settings_.l2) = l2;
  }
  const Node* given = config().find(role + "_constraint");
  if (auto constraint = given != nullptr ? constraintOf(Object(*given), order) : std::nullopt) {
    constraint->parameters = {name};
    if (!settings_.constraints) settings_.constraints.emplace();
    settings_.constraints->push_back(*constraint);
  }
}

void LayerCall::takeParameter(const std::string& name, const std::string& role, const nd::Axes& order) {
  setParameter(name, nextArray(std::ssize(order)).permute(order));
  regularize(name, role, order);
}

bool LayerCall::takeBias() {
  const bool present = config().flag("use_bias", true);
  if (present) takeParameter("b", "bias", {0});
  return present;
}

Value LayerCall::add(const std::string& part, nn::AnyLayer layer, const Values& inputs, int64_t channelAxis) {
  Network::Vertex vertex{.name = part.empty() ? name_ : str(name_, '/', part),
                         .layer = std::move(layer),
                         .owner = {&layer_, part},
                         .frozen = frozen_};
  if (nn::TrainableLayer* trainable = trainableIn(*vertex.layer)) {
    trainable->settings().inherit(std::exchange(settings_, {}));
    vertex.parameters = std::exchange(parameters_, {});
  }
  return network_.add(std::move(vertex), inputs, channelAxis);
}

Value LayerCall::add(const std::string& part, nn::AnyLayer layer, const Values& inputs) {
  return add(part, std::move(layer), inputs, inputs.at(0).channelAxis);
}

Value LayerCall::endingInActivation(Value value) {
  network_[value.vertex].endsInActivation = true;
  return value;
}

Value withMask(Value value, std::shared_ptr<const Value> mask) {
  value.mask = std::move(mask);
  return value;
}

Value withMask(Value value, const Value& mask) { return withMask(std::move(value), std::make_shared<Value>(mask)); }

}  // namespace dl4cpp::interop::keras
