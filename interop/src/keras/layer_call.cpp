#include "keras/layer_call.h"

#include <algorithm>
#include <utility>

#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/training.h"
#include "errors.h"
#include "keras/table.h"

namespace dl4cpp::interop::keras {
namespace {

nn::TrainableLayer* trainableIn(nn::Layer& layer) { return dynamic_cast<nn::TrainableLayer*>(&layer.innermost()); }

/// Tells whether there is a tensor or a constant anywhere in an argument.
bool holdsArrays(const Node& node) {
  if (isTensorNode(node) || isConstantNode(node)) return true;
  return (node.isList() || node.isMap()) &&
         std::ranges::any_of(node.isList() ? node.items() : node.entries(), holdsArrays);
}

bool keepsMask(Masks masks, bool keras3) { return masks == Masks::Kept || (masks == Masks::KeptByKeras3 && keras3); }

}  // namespace

LayerCall::LayerCall(Network& network, const Layer& layer, std::string name, Arguments arguments, Values tensors,
                     Scope scope)
    : network_(network),
      layer_(layer),
      name_(std::move(name)),
      config_(layer.config.unreadCopy()),
      positional_(std::move(arguments.positional)),
      named_(std::move(arguments.named)),
      tensors_(std::move(tensors)),
      scope_(scope) {
  scope_.frozen |= !layer.trainable;
  // From 3.0 to 3.15, a model overrides what the call was given with its own mode.
  const Node* training = named_.find("training");
  if (training != nullptr && (!keras3() || version().atLeast(3, 16))) scope_.training = named_.flag("training");
  for (Value& tensor : tensors_) {
    if (network_[tensor.vertex].maskForgotten) tensor.mask = nullptr;
  }
}

Values LayerCall::run() {
  // A nested model's error names the innermost layer only.
  const auto nameLayer = [&](Error& error) {
    if (name_.empty() || error.message().starts_with("layer \"")) return;
    error.addContext("layer " + quote(name_));
    error.locate({.name = name_});
  };
  return amendingErrors(nameLayer, [&] { return map(); });
}

Values LayerCall::map() {
  const Mapper& mapper = *findMapper(layer_.type);
  const size_t first = network_.size();
  Values outputs = mapper.map(*this);
  if (!layer_.isModel() && outputs.at(0).vertex >= first) network_[outputs[0].vertex].name = name_;
  takeActivityRegularizer(outputs);
  refuseUnread();
  if (mapper.masks != Masks::Mapped) outputs.at(0).mask = keepsMask(mapper.masks, keras3()) ? mask() : nullptr;
  if (missingToTrain_.empty()) return outputs;

  Value& output = outputs.at(0);
  if (output.vertex < first)
    output = withMask(add("", nn::ActivationLayer(nn::Activation::Identity), {output}), output.mask);
  markUntrainable(first, output);
  return outputs;
}

void LayerCall::takeActivityRegularizer(const Values& outputs) {
  const Node* given = config().find("activity_regularizer");
  if (given == nullptr) return;
  const std::optional<nn::Penalty> penalty = penaltyOf(*given);
  if (!penalty) return refuseTraining(describe(*given));
  for (const Value& output : outputs) penalize(output, *penalty);
}

void LayerCall::refuseUnread() {
  const auto refuse = [&](const std::string& what) { network_.missing().add(str(layer_.type, " with ", what), name_); };
  for (const Config* keys : {&config_, &named_}) {
    for (const Node* entry : keys->unread()) {
      const Effect effect = effectOf(layer_.type, *entry);
      if (effect == Effect::OnOutputs) refuse(describe(*entry));
      if (effect == Effect::OnTraining) refuseTraining(describe(*entry));
    }
  }
  for (size_t i = 0; i < positional_.size(); ++i) {
    if (!positionsRead_.contains(i) && !positional_.items()[i].isNull()) refuse(str("an argument at position ", i));
  }
  if (arraysTaken_ < layer_.weights.size()) refuse(str(layer_.weights.size(), " arrays of weights"));
}

void LayerCall::markUntrainable(size_t first, const Value& output) {
  for (size_t i = first; i < network_.size(); ++i) {
    if (i != output.vertex && network_[i].parameters.empty()) continue;
    network_[i].missingToTrain.insert(missingToTrain_.begin(), missingToTrain_.end());
  }
}

Values LayerCall::runInner(const Member& member, const std::string& name, Arguments arguments, Values tensors) {
  const std::string full = name_.empty() || name.empty() ? name_ + name : str(name_, '/', name);
  Scope scope = scope_;
  // In Keras 3, a layer of a frozen model may be made trainable again.
  if (keras3() && layer_.isModel() && !name_.empty()) scope.frozen = false;
  return LayerCall(network_, *member.layer, full, std::move(arguments), std::move(tensors), scope).run();
}

Values LayerCall::runInner(const Member& member, const std::string& name, const Values& inputs) {
  Node list = Node::list();
  for (size_t i = 0; i < inputs.size(); ++i) list.push(tensorNode(i));
  return runInner(member, name, {Node::list({list})}, inputs);
}

const Node* LayerCall::argument(std::string_view name, size_t position) const {
  const Node* inConfig = config().find(name);
  if (position < positional_.size()) positionsRead_.insert(position);
  const Node* given = position < positional_.size() ? &positional_.items()[position] : named_.find(name);
  return given != nullptr && !given->isNull() ? given : inConfig;
}

bool LayerCall::flag(std::string_view name, size_t position) const {
  const Node* given = argument(name, position);
  return given != nullptr && given->asBool();
}

Values LayerCall::tensors(const Node* argument, int64_t rank) const {
  if (argument == nullptr || argument->isNull()) return {};
  if (isTensorNode(*argument)) {
    const size_t index = tensorsIn(*argument).at(0);
    if (index >= tensors_.size()) argument->fail("it names a tensor that the call does not have.");
    return {tensors_[index]};
  }
  // Keras 2 writes a constant among the keyword arguments as plain lists.
  if (isConstantNode(*argument) || (rank > 0 && !holdsArrays(*argument))) return {constant(arrayOf(*argument), rank)};
  if (argument->isScalar()) throw UnsupportedError(str("it is given ", toString(*argument), " in place of a tensor."));
  Values values;
  for (const Node& item : argument->isList() ? argument->items() : argument->entries()) {
    for (Value& value : tensors(&item, rank)) values.push_back(std::move(value));
  }
  return values;
}

Values LayerCall::inputs() const {
  Values values = tensors(argument(named_.find("sequences") != nullptr ? "sequences" : "inputs", 0));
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

std::shared_ptr<const Value> LayerCall::receivedMask() const {
  // Keras 3 hands the input's mask only to a call whose other arguments have no tensor.
  const auto withArrays = std::ranges::count_if(positional_.items(), holdsArrays) +
                          std::ranges::count_if(named_.node().entries(), holdsArrays);
  return keras3() && withArrays > 1 && tensors(argument("mask")).empty() ? nullptr : mask();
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

void LayerCall::regularize(const std::string& name, const std::string& role, const ParameterLayout& layout) {
  const Node* regularizer = config().find(role + "_regularizer");
  const Node* constraint = config().find(role + "_constraint");
  if (!parameters_.contains(name)) return;
  if (regularizer != nullptr) {
    const std::optional<nn::Penalty> penalty = penaltyOf(*regularizer);
    if (!penalty) refuseTraining(describe(*regularizer));
    if (penalty) penalties_[name] = {{name}, penalty->l1, penalty->l2};
  }
  if (constraint == nullptr) return;
  const std::optional<nn::Constraint> rule = constraintOf(*constraint, layout);
  if (!rule) return refuseTraining(describe(*constraint));
  constraints_.emplace_back(*rule).parameters = {name};
}

void LayerCall::regularizeLayer(nn::Settings& settings) {
  // Where a layer has one kernel, its own l1 and l2 say the same, and transfer learning can override them.
  const bool oneKernel = !parameters_.contains("RW") && !parameters_.contains("pW");
  for (const auto& [name, penalty] : std::exchange(penalties_, {})) {
    if (name == "b" || name == "rb" || (name == "W" && oneKernel)) {
      if (penalty.l1 > 0) (name == "W" ? settings.l1 : settings.l1Bias) = penalty.l1;
      if (penalty.l2 > 0) (name == "W" ? settings.l2 : settings.l2Bias) = penalty.l2;
    } else {
      (settings.penalties ? *settings.penalties : settings.penalties.emplace()).push_back(penalty);
    }
  }
  if (!constraints_.empty()) settings.constraints = std::exchange(constraints_, {});
}

void LayerCall::takeParameter(const std::string& name, const std::string& role, const nd::Axes& order) {
  setParameter(name, nextArray(std::ssize(order)).permute(order));
  regularize(name, role, {order});
}

bool LayerCall::takeBias() {
  const bool present = config().flag("use_bias", true);
  if (present) setParameter("b", nextArray(1));
  regularize("b", "bias", {.order = {0}});
  return present;
}

Value LayerCall::add(const std::string& part, nn::AnyLayer layer, const Values& inputs, int64_t channelAxis) {
  Network::Vertex vertex{.name = part.empty() ? name_ : str(name_, '/', part),
                         .layer = std::move(layer),
                         .owner = {&layer_, part},
                         .frozen = scope_.frozen};
  if (nn::TrainableLayer* trainable = trainableIn(*vertex.layer)) {
    regularizeLayer(trainable->settings());
    vertex.parameters = std::exchange(parameters_, {});
  }
  return network_.add(std::move(vertex), inputs, channelAxis);
}

Value LayerCall::add(const std::string& part, nn::AnyLayer layer, const Values& inputs) {
  return add(part, std::move(layer), inputs, inputs.at(0).channelAxis);
}

Value LayerCall::constant(nd::Tensor array, int64_t rank) const {
  if (tensors_.empty()) throw InputError("it has no input.");
  while (array.rank() < rank) array = array.expandDims(0);
  if (array.rank() < 2 || !array.equals(array.slice(0, 0, 1).broadcastTo(array.shape()))) {
    throw UnsupportedError(str("its constant of shape ", array.shape(), " is not the same array for every example."));
  }
  return network_.addConstant(name_ + "/constant", array[0], tensors_[0]);
}

void LayerCall::penalize(const Value& value, const nn::Penalty& penalty) {
  const bool perExample = keras3() ? version().atLeast(3, 14) : !version().isStandalone();
  const nn::ActivityPenalty layer = nn::ActivityPenalty().l1(penalty.l1).l2(penalty.l2).perExample(perExample);
  network_[add("activity", layer, {value}).vertex].addsLoss = true;
}

Value LayerCall::endingInActivation(Value value) {
  network_[value.vertex].endsInActivation = true;
  return value;
}

Value LayerCall::hidingLogits(Value value) {
  network_[value.vertex].hidesLogits = true;
  return value;
}

Value LayerCall::withMode(Value value) {
  network_[value.vertex].hasMode = true;
  network_[value.vertex].training = scope_.training;
  return value;
}

Value withMask(Value value, std::shared_ptr<const Value> mask) {
  value.mask = std::move(mask);
  return value;
}

Value withMask(Value value, const Value& mask) { return withMask(std::move(value), std::make_shared<Value>(mask)); }

}  // namespace dl4cpp::interop::keras
