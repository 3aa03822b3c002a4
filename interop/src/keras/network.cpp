#include "keras/network.h"

#include <algorithm>
#include <utility>

#include "dl4cpp/nn/layers/constant.h"
#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/masked.h"
#include "dl4cpp/nn/layers/output.h"
#include "dl4cpp/nn/layers/vertices.h"
#include "keras/assembly.h"

namespace dl4cpp::interop::keras {
namespace {

constexpr size_t kMaxAxes = 5;
constexpr double kMaxValues = 1U << 31U;  // In one example of one layer.

void checkShape(const nd::Shape& shape) {
  if (shape.size() < 2 || shape.size() > kMaxAxes) {
    throw UnsupportedError(str("a tensor must have 2 to ", kMaxAxes, " axes, but this one has shape ", shape, '.'));
  }
  double values = 1;
  for (const int64_t size : shape) values *= std::abs(static_cast<double>(size));
  if (values > kMaxValues ||
      std::ranges::any_of(shape, [](int64_t size) { return size < 1 && size != nn::kUnknown; })) {
    throw InputError(str("shape ", shape, " is not possible: an example must have from 1 to 2^31 values."));
  }
}

/// Sets the layer up alone, in a network of its own.
nn::LayerInfo infoOf(const nn::AnyLayer& layer, const Named<nn::InputType>& inputs, const std::string& name) {
  nn::GraphConfig trial;
  trial.model.inputs = inputs;
  trial.model.layers = {{name, layer}};
  return trial.describe().at(0);
}

nn::AnyLayer lossLayer(int64_t rank, const nn::Loss& loss, const nn::Activation& activation) {
  if (rank == 2) return nn::LossLayer(loss).activation(activation);
  if (rank == 3) return nn::RnnLossLayer(loss).activation(activation);
  if (rank == 4) return nn::CnnLossLayer(loss).activation(activation);
  return nn::Cnn3DLossLayer(loss).activation(activation);
}

}  // namespace

int64_t Value::checkedAxis(int64_t axis) const {
  if (axis <= -rank() || axis == 0 || axis >= rank()) {
    throw UnsupportedError(str("it works along axis ", axis, " of shape ", shape, ", which is no axis of an example."));
  }
  return axis < 0 ? axis + rank() : axis;
}

int64_t Value::vertexAxis(int64_t axis) const {
  axis = checkedAxis(axis);
  return axis == channelAxis ? 1 : axis < channelAxis ? axis + 1 : axis;
}

nd::Axes Value::vertexAxes(nd::Axes axes) const {
  for (int64_t& axis : axes) axis = vertexAxis(axis);
  return axes;
}

Value Network::addInput(const std::string& name, const nd::Shape& shape, int64_t channelAxis) {
  checkShape(shape);
  Value value{size(), shape};
  value.shape[0] = nn::kUnknown;
  value.channelAxis = value.checkedAxis(channelAxis);
  nn::InputType type{shape[value.channelAxis], {shape.begin() + 1, shape.end()}, value.channelAxis > 1};
  type.extent.erase(type.extent.begin() + (value.channelAxis - 1));
  vertices_.push_back({.name = name, .type = type});
  return value;
}

Value Network::add(Vertex vertex, const Values& inputs, int64_t channelAxis) {
  Names names;
  const std::string name = names.claim(vertex.name);
  Named<nn::InputType> types;
  for (const Value& input : inputs) {
    vertex.inputs.push_back(input.vertex);
    types.emplace_back(names.claim(vertices_[input.vertex].name), vertices_[input.vertex].type);
  }
  const nn::LayerInfo info = infoOf(vertex.layer, types, name);
  for (const nn::Parameter& parameter : info.parameters) {
    const nd::Shape& stored = vertex.parameters.at(parameter.name).shape();
    if (stored != parameter.shape) {
      throw InputError(str("its weights do not fit its config and input: ", quote(parameter.name),
                           " should have shape ", parameter.shape, ", but the file gives ", stored, '.'));
    }
  }

  Value value{size(), info.output.extent};
  value.channelAxis = channelAxis == kLast ? std::ssize(value.shape) + 1 : channelAxis;
  value.shape.insert(value.shape.begin() + (value.channelAxis - 1), info.output.size);
  value.shape.insert(value.shape.begin(), nn::kUnknown);
  checkShape(value.shape);
  vertex.type = info.output;
  vertices_.push_back(std::move(vertex));
  return value;
}

Value Network::addConstant(const std::string& name, const nd::Tensor& example, const Value& like) {
  const nd::Tensor value = example.moveAxis(-1, 0);
  return add({name, nn::Constant(value.shape()), {{"value", value}}, {this, str(size())}}, {like}, kLast);
}

Value Network::arranged(const Value& value, int64_t channelAxis) {
  Value result = value;
  result.channelAxis = value.checkedAxis(channelAxis);
  if (result.channelAxis == value.channelAxis) return result;

  nd::Axes order(value.rank() - 1);
  for (int64_t axis = 1; axis < value.rank(); ++axis) order[result.vertexAxis(axis) - 1] = value.vertexAxis(axis);
  const std::pair key{value.vertex, order};
  if (!permuted_.contains(key)) {
    Vertex vertex{vertices_[value.vertex].name + "/permuted", nn::Permute(order)};
    permuted_[key] = add(std::move(vertex), {value}, result.channelAxis).vertex;
  }
  result.vertex = permuted_[key];
  return result;
}

std::optional<nn::Activation> Network::lastActivation(const Value& value) const {
  const Vertex& vertex = vertices_[value.vertex];
  if (!vertex.endsInActivation) return std::nullopt;
  return fromNode<nn::Activation>(toNode(vertex.layer).at("activation"));
}

std::vector<bool> Network::neededBy(const Values& outputs) const {
  std::vector<bool> needed(size());
  for (const Value& output : outputs) needed[output.vertex] = true;
  for (size_t i = size(); i-- > 0;) {
    if (vertices_[i].addsLoss) needed[i] = true;
    if (!needed[i]) continue;
    for (const size_t input : vertices_[i].inputs) needed[input] = true;
  }
  return needed;
}

bool Network::hasOneUse(size_t vertex, const Values& outputs) const {
  if (!vertices_[vertex].layer) return false;
  const std::vector<bool> needed = neededBy(outputs);
  int64_t uses = std::ranges::count(outputs, vertex, &Value::vertex);
  for (size_t i = 0; i < size(); ++i) {
    if (!needed[i] || i == vertex) continue;
    uses += std::ranges::count(vertices_[i].inputs, vertex);
    if (!vertices_[i].parameters.empty() && vertices_[i].owner == vertices_[vertex].owner) ++uses;
  }
  return uses == 1;
}

bool Network::hasPenalties() const { return std::ranges::any_of(vertices_, &Vertex::addsLoss); }

// A loss is more exact if it sees what went into the activation, so that moves to the layer with the loss. A Dense
// layer before it moves there too, which gives the output an nOut for transfer learning to change.
Value Network::withLoss(const Value& output, const nn::Loss& loss, const Values& outputs) {
  const bool alone = hasOneUse(output.vertex, outputs);
  const std::optional<nn::Activation> activation = alone ? lastActivation(output) : std::nullopt;
  Vertex& producer = vertices_[output.vertex];
  Vertex last{producer.name + "/loss", lossLayer(output.rank(), loss, activation.value_or(nn::Activation()))};
  if (alone) last.name = std::exchange(producer.name, producer.name + "/value");

  Values inputs{output};
  Value& input = inputs[0];
  if (activation) {
    if (auto* trainable = dynamic_cast<nn::TrainableLayer*>(&*producer.layer)) {
      trainable->settings().activation = nn::Activation::Identity;
    } else {
      input.vertex = producer.inputs[0];
      last.missingToTrain = producer.missingToTrain;
    }
    const Vertex& source = vertices_[input.vertex];
    const auto* dense = hasOneUse(input.vertex, outputs) ? dynamic_cast<const nn::Dense*>(&*source.layer) : nullptr;
    const bool constant = activation->kind == nn::Activation::Softmax && source.type.size == 1;  // Output refuses it.
    if (dense != nullptr && lastActivation(input) == nn::Activation() && !constant) {
      nn::Output head = nn::Output(loss).nOut(dense->outputSize()).hasBias(source.parameters.contains("b"));
      head.settings() = dense->settings();
      std::set<std::string> missing = last.missingToTrain;
      missing.insert(source.missingToTrain.begin(), source.missingToTrain.end());
      last = {last.name, head.activation(*activation), source.parameters, source.owner, source.frozen};
      last.missingToTrain = std::move(missing);
      input.vertex = source.inputs[0];
    }
  }
  if (output.mask && output.rank() == 3 && output.mask->rank() == 2) {
    last.layer = nn::Masked(last.layer);
    inputs.push_back(*output.mask);
  }
  return add(std::move(last), inputs, kLast);
}

nn::ComputationGraph Network::finish(nn::GraphConfig config, Values outputs,
                                     const std::vector<std::optional<nn::Loss>>& losses) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    Value& output = outputs[i];
    // Keras's losses join the values along the last axis.
    if (!output.isChannelsLast() && (losses[i] || output.channelAxis > 1)) {
      const size_t before = output.vertex;
      const bool alone = hasOneUse(before, outputs);
      output = arranged(output, kLast);
      if (alone)
        vertices_[output.vertex].name = std::exchange(vertices_[before].name, vertices_[before].name + "/moved");
    }
    if (losses[i]) {
      output = withLoss(output, *losses[i], outputs);
    } else if (!vertices_[output.vertex].layer || std::ranges::count(outputs, output.vertex, &Value::vertex) > 1) {
      Vertex copy{vertices_[output.vertex].name, nn::ActivationLayer(nn::Activation::Identity)};
      output = add(std::move(copy), {output}, output.channelAxis);
    }
  }

  const std::vector<bool> needed = neededBy(outputs);
  return assemble(std::move(vertices_), needed, outputs, std::move(config));
}

}  // namespace dl4cpp::interop::keras
