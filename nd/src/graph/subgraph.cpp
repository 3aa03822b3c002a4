#include "graph/subgraph.h"

#include <algorithm>
#include <array>

#include "engine/draws.h"
#include "engine/elementwise.h"
#include "engine/resolve.h"
#include "engine/trace.h"

namespace dl4cpp::nd {
namespace {

constexpr int64_t kMaxValues = 1 << 22;

const Op kGradients({
    .name = "gradients",
    .inputs = -1,
    .outputs = -1,
    .expand = [](const Tensors& inputs,
                 const Attributes&) { return gradients(inputs[0], {inputs.begin() + 1, inputs.end()}); },
});

bool lacksInput(const Subgraph::Node& node, const Tensors& inputs) {
  const int64_t required = (node.op->inputs < 0 ? std::ssize(inputs) : node.op->inputs) - node.op->optionalInputs;
  for (int64_t i = 0; i < std::min(required, std::ssize(inputs)); ++i) {
    if (!inputs[i].defined() && node.inputs[i] != Subgraph::kAbsent) return true;
  }
  return false;
}

}  // namespace

const Op& gradientsOp() { return kGradients; }

std::string toString(Subgraph::Role role) {
  return std::array{"placeholder", "variable", "constant", "argument", "result"}[static_cast<int>(role)];
}

void requirePlaceholderShape(const std::string& name, const Shape& shape) {
  Shape known = shape;
  std::erase(known, -1);
  withContext([&] { return "placeholder " + quote(name); },
              [&] {
                require(std::ssize(shape) <= kMaxRank, "has rank ", shape.size(), ", but the most is ", kMaxRank);
                elementCount(known);
              });
}

int Subgraph::addSource(Value value) {
  const int index = static_cast<int>(values.size());
  if (value.role == Role::Argument) arguments.push_back(index);
  values.push_back(std::move(value));
  return index;
}

const Subgraph::Node& Subgraph::addNode(const Op& op, std::vector<int> inputs, Attributes attributes,
                                        const std::string& name) {
  const int64_t count = op.outputCount(attributes);
  const int first = static_cast<int>(values.size());
  require(count > 0, op.name, ": cannot give ", count, " outputs");
  require(count <= kMaxValues - first, op.name, ": a graph holds at most ", kMaxValues, " values");
  for (int i = 0; i < count; ++i) {
    values.push_back({.name = i == 0 ? name : str(name, ':', i), .node = static_cast<int>(nodes.size())});
  }
  return nodes.emplace_back(&op, std::move(inputs), std::move(attributes), first, static_cast<int>(count));
}

SubgraphRunner::SubgraphRunner(const Subgraph& graph, std::vector<int> wanted, std::vector<int> given)
    : graph_(graph),
      wanted_(std::move(wanted)),
      given_(std::move(given)),
      readers_(graph.values.size()),
      isGiven_(graph.values.size()),
      isDifferentiated_(graph.values.size()) {
  const auto read = [&](const std::vector<int>& values) {
    for (const int value : values) {
      if (value != Subgraph::kAbsent) ++readers_[value];
    }
  };
  read(wanted_);
  for (const int value : given_) isGiven_[value] = true;
  for (int value = static_cast<int>(graph.values.size()) - 1; value >= 0; --value) {
    const int producer = graph.values[value].node;
    if (readers_[value] == 0 || isGiven_[value]) continue;
    if (producer == Subgraph::kAbsent) {
      sources_.push_back(value);
    } else if (nodes_.empty() || nodes_.back() != producer) {
      const Subgraph::Node& node = graph.nodes[producer];
      nodes_.push_back(producer);
      read(node.inputs);
      if (node.op == &kGradients) differentiateBy(node.inputs);
    }
  }
  std::ranges::reverse(sources_);
  std::ranges::reverse(nodes_);
}

void SubgraphRunner::differentiateBy(std::span<const int> values) {
  for (const int value : values) {
    if (value != Subgraph::kAbsent) isDifferentiated_[value] = true;
  }
}

Tensors SubgraphRunner::run(const Tensors& given, Trace* trace) const {
  Tensors values(readers_.size());
  std::vector<int> readers = readers_;
  const auto store = [&](int value, Tensor tensor) {
    if (readers[value] == 0) return;
    if (isDifferentiated_[value] && trace != nullptr && tensor.defined()) {
      // Without a node of its own, a constant would fold away, and a result that an op merely handed on would share
      // the gradient of that op's input.
      const bool needsNode = !tensor.isSymbolic() || graph_.values[value].role == Subgraph::Role::Result;
      tensor = trace->lift(tensor);
      if (needsNode && isFloating(tensor.dtype())) tensor = castOp()({tensor}, {{"dtype", tensor.dtype()}});
    }
    values[value] = std::move(tensor);
  };
  const auto take = [&](const std::vector<int>& indices) {
    Tensors tensors(indices.size());
    for (size_t i = 0; i < indices.size(); ++i) {
      const int value = indices[i];
      if (value != Subgraph::kAbsent) tensors[i] = --readers[value] == 0 ? std::move(values[value]) : values[value];
    }
    return tensors;
  };

  for (size_t i = 0; i < given_.size(); ++i) store(given_[i], given[i]);
  for (const int value : sources_) {
    const Subgraph::Value& source = graph_.values[value];
    const bool isState = source.role == Subgraph::Role::Variable && trace != nullptr;
    store(value, isState ? trace->state(source.array) : source.array);
  }
  for (const int index : nodes_) {
    const Subgraph::Node& node = graph_.nodes[index];
    Tensors inputs = take(node.inputs);
    if (lacksInput(node, inputs)) continue;
    // A constant seed would otherwise give one draw for good, as the graph is traced.
    if (trace != nullptr && node.op == &nextKeyOp()) inputs[0] = trace->lift(inputs[0]);
    const auto nameNode = [&](Error& error) {
      const std::string& name = graph_.values[node.firstOutput].name;
      error.addContext("node " + quote(name));
      error.locate({.name = name});
    };
    // Even if all its inputs are arrays, a list among them may have symbolic items.
    const bool isInline = trace != nullptr && node.op->inlined != nullptr && !inputs.empty();
    Tensors outputs = amendingErrors(nameNode, [&] {
      return isInline ? naming(*node.op, [&] { return node.op->inlined(std::move(inputs), node.attributes, *trace); })
                      : nd::apply(*node.op, std::move(inputs), node.attributes);
    });
    outputs.resize(node.outputCount);
    for (int i = 0; i < node.outputCount; ++i) {
      if (!isGiven_[node.firstOutput + i]) store(node.firstOutput + i, std::move(outputs[i]));
    }
  }
  return take(wanted_);
}

}  // namespace dl4cpp::nd
