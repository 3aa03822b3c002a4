#include "engine/trace.h"

#include <algorithm>
#include <set>

#include "engine/eager.h"
#include "engine/resolve.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {

int Trace::add(Value value) {
  const bool isList = value.array.defined() && value.array.impl().items;
  needsInterpreter_ |= isList || value.spec.dtype == DataType::String;
  values_.push_back(std::move(value));
  return static_cast<int>(values_.size()) - 1;
}

Tensor Trace::input(Spec spec, Tensor feed) {
  return tensorOf(add({.spec = std::move(spec), .source = Source::Input, .array = std::move(feed)}));
}

Tensor Trace::lift(const Tensor& tensor) { return tensorOf(valueOf(tensor)); }

Variable Trace::state(const Tensor& storage) {
  const std::byte* start = storage.impl().storage.data;
  for (auto [known, end] = states_.equal_range(start); known != end; ++known) {
    if (layoutOf(values_[known->second].array) == layoutOf(storage)) return tensorOf(known->second);
  }
  const int state = add({.spec = specOf(storage), .source = Source::State, .array = storage});
  states_.emplace(start, state);
  return tensorOf(state);
}

void Trace::update(const Variable& state, const Variable& value) {
  const int target = valueOf(state);
  require(target != kAbsent && values_[target].source == Source::State, "update: the target must come from state()");
  require(value.shape() == state.shape(), "update: a value of shape ", value.shape(), " does not fit state of shape ",
          state.shape());
  const auto [place, isNew] = updateOf_.try_emplace(target, updates_.size());
  if (isNew) updates_.emplace_back();
  updates_[place->second] = {target, valueOf(value.castTo(state.dtype()))};
}

int Trace::capture(const Tensor& outer) {
  for (const auto& [value, known] : captures_) {
    if (known.impl().recorder == outer.impl().recorder && known.impl().value == outer.impl().value) return value;
  }
  return captures_.emplace(add({.spec = specOf(outer), .source = Source::Input}), outer).first->first;
}

int Trace::valueOf(const Tensor& tensor) {
  if (!tensor.defined()) return kAbsent;
  if (!tensor.isSymbolic()) return add({.spec = specOf(tensor), .source = Source::Constant, .array = tensor});
  if (tensor.impl().recorder->depth() < depth_) return capture(tensor);
  require(tensor.impl().recorder.get() == this, "a symbolic tensor belongs to another graph or function");
  return tensor.impl().value;
}

Tensor Trace::tensorOf(int value) { return value == kAbsent ? Tensor() : symbolic(shared_from_this(), value); }

Tensors Trace::tensorsOf(const std::vector<int>& values) {
  Tensors tensors;
  for (const int value : values) {
    // As arrays, constants fold in whatever is computed from them.
    const bool isConstant = value != kAbsent && values_[value].source == Source::Constant;
    tensors.push_back(isConstant ? values_[value].array : tensorOf(value));
  }
  return tensors;
}

Tensors Trace::record(const Op& op, Tensors inputs, const Attributes& attributes) {
  return resolve(op, std::move(inputs), attributes, [&](const Tensors& resolved) {
    if (op.inlined) return op.inlined(resolved, attributes, *this);
    if (op.evaluate) return addDynamicNode(op, resolved, attributes);
    return addNode(op, resolved, attributes, op.infer(resolved, attributes));
  });
}

Tensors Trace::addNode(const Op& op, const Tensors& inputs, const Attributes& attributes, const Specs& outputs) {
  Node node{.op = &op, .attributes = attributes};
  for (const Tensor& input : inputs) node.inputs.push_back(valueOf(input));
  for (const Spec& spec : outputs) {
    elementCount(spec.shape);
    node.outputs.push_back(add({.spec = spec, .node = static_cast<int>(nodes_.size())}));
  }
  nodes_.push_back(std::move(node));
  return tensorsOf(nodes_.back().outputs);
}

Tensors Trace::addDynamicNode(const Op& op, const Tensors& inputs, const Attributes& attributes) {
  Tensors arrays;
  for (const Tensor& input : inputs) arrays.push_back(input.eval());
  const Tensors results = compute(op, std::move(arrays), attributes);

  Node node{.op = &op, .attributes = attributes};
  for (const Tensor& input : inputs) node.inputs.push_back(valueOf(input));
  const int index = static_cast<int>(nodes_.size());
  for (const Tensor& result : results) {
    node.outputs.push_back(result.defined() ? add({.spec = specOf(result), .node = index, .array = result}) : kAbsent);
  }
  nodes_.push_back(std::move(node));
  needsInterpreter_ = true;
  return tensorsOf(nodes_.back().outputs);
}

std::vector<const Trace::Node*> Trace::nodesBetween(const std::vector<int>& from, const std::vector<int>& to) const {
  std::set<int> seen(from.begin(), from.end());
  std::set<int> needed;
  for (std::vector<int> pending = to; !pending.empty();) {
    const int value = pending.back();
    pending.pop_back();
    if (value == kAbsent || values_[value].source != Source::Node || !seen.insert(value).second) continue;
    const std::vector<int>& inputs = nodes_[values_[value].node].inputs;
    if (needed.insert(values_[value].node).second) pending.insert(pending.end(), inputs.begin(), inputs.end());
  }
  std::vector<const Node*> nodes;
  for (const int index : needed) nodes.push_back(&nodes_[index]);
  return nodes;
}

Tensors Trace::replay(const std::vector<int>& from, const Tensors& given, const std::vector<int>& to,
                      const std::function<Attributes(const Node&)>& adjust) const {
  std::map<int, Tensor> known{{kAbsent, {}}};
  const auto learn = [&](const std::vector<int>& values, const Tensors& tensors) {
    for (size_t i = 0; i < values.size(); ++i) known.emplace(values[i], tensors[i]);
  };
  const auto recall = [&](const std::vector<int>& values) {
    Tensors tensors;
    for (const int value : values) tensors.push_back(known.contains(value) ? known[value] : values_[value].array);
    return tensors;
  };
  learn(from, given);
  for (const Node* node : nodesBetween(from, to)) {
    learn(node->outputs, nd::apply(*node->op, recall(node->inputs), adjust ? adjust(*node) : node->attributes));
  }
  return recall(to);
}

Tensor Trace::evaluate(int value) {
  needsInterpreter_ = true;

  // Nodes are numbered in an order that they can run in.
  std::set<int> needed;
  for (std::vector<int> pending{value}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    if (next == kAbsent || values_[next].array.defined()) continue;
    require(values_[next].source == Source::Node, "this value is known only when the graph runs");
    const std::vector<int>& inputs = nodes_[values_[next].node].inputs;
    if (needed.insert(values_[next].node).second) pending.insert(pending.end(), inputs.begin(), inputs.end());
  }

  for (const int index : needed) {
    const Node& node = nodes_[index];
    Tensors inputs;
    for (const int input : node.inputs) inputs.push_back(input == kAbsent ? Tensor() : values_[input].array);
    const Tensors outputs = naming(*node.op, [&] { return compute(*node.op, std::move(inputs), node.attributes); });
    for (size_t i = 0; i < outputs.size(); ++i) values_[node.outputs[i]].array = outputs[i];
  }
  return values_[value].array;
}

}  // namespace dl4cpp::nd
