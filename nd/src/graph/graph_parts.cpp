#include "dl4cpp/nd/internal/graph_parts.h"

#include <set>

#include "engine/trace.h"
#include "graph/graph_impl.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

std::vector<bool> neededBy(const Subgraph& graph, int output) {
  std::vector<bool> needed(graph.values.size());
  needed[output] = true;
  for (int value = output; value >= 0; --value) {
    if (!needed[value] || graph.values[value].node == Subgraph::kAbsent) continue;
    const Subgraph::Node& node = graph.nodes[graph.values[value].node];
    needed[node.firstOutput] = true;
    for (const int input : node.inputs) {
      if (input != Subgraph::kAbsent) needed[input] = true;
    }
  }
  return needed;
}

}  // namespace

std::vector<GraphNode> nodesBehind(const Graph& graph, const std::string& name) {
  const Subgraph& whole = graph.impl().graph();
  const std::vector<bool> needed = neededBy(whole, graph.impl().find(name));
  std::vector<GraphNode> nodes;
  for (const Subgraph::Node& node : whole.nodes) {
    if (!needed[node.firstOutput]) continue;
    GraphNode& own = nodes.emplace_back(GraphNode{.op = node.op, .attributes = node.attributes});
    for (const int input : node.inputs)
      own.inputs.push_back(input == Subgraph::kAbsent ? "" : whole.values[input].name);
    for (int i = 0; i < node.outputCount; ++i) own.outputs.push_back(whole.values[node.firstOutput + i].name);
  }
  return nodes;
}

Graph extract(const Graph& graph, const std::string& name, const Graph::Names& fed) {
  const Subgraph& whole = graph.impl().graph();
  const int output = graph.impl().find(name);
  const std::vector<bool> needed = neededBy(whole, output);
  const std::set<std::string> isFed(fed.begin(), fed.end());
  Subgraph part;
  std::map<int, int> numbers{{Subgraph::kAbsent, Subgraph::kAbsent}};
  for (int value = 0; value <= output; ++value) {
    const Subgraph::Value& own = whole.values[value];
    if (!needed[value] || numbers.contains(value)) continue;
    if (own.role != Subgraph::Role::Result) {
      numbers[value] = part.addSource(
          isFed.contains(own.name)
              ? Subgraph::Value{Subgraph::Role::Placeholder, own.name, {}, own.array.dtype(), own.array.shape()}
              : own);
      continue;
    }
    const Subgraph::Node& node = whole.nodes[own.node];
    std::vector<int> inputs;
    for (const int input : node.inputs) inputs.push_back(numbers.at(input));
    const int first = part.addNode(*node.op, std::move(inputs), node.attributes, "").firstOutput;
    for (int i = 0; i < node.outputCount; ++i)
      part.values[numbers[value + i] = first + i].name = whole.values[value + i].name;
  }
  part.outputs = {numbers.at(output)};
  Graph result;
  result.impl().reset(std::move(part));
  return result;
}

Tensors applyGraph(const Graph& graph, const NamedTensors& feeds) {
  for (const auto& [name, feed] : feeds) {
    if (Tracer* tracer = tracerOf(feed)) return graph.trace(*tracer, feeds, graph.outputs());
  }
  throw Error("applyGraph: no feed belongs to a trace");
}

}  // namespace dl4cpp::nd
