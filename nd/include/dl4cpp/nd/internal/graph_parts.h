#pragma once

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nd/op.h"

// With these a graph becomes a part of something else, such as a layer of a network.
namespace dl4cpp::nd {

struct GraphNode {
  const Op* op;
  Graph::Names inputs;  ///< An absent input has no name, and neither has a constant that the op was given directly.
  Graph::Names outputs;
  Attributes attributes;
};

/// Returns the nodes that the named value needs, in order.
std::vector<GraphNode> nodesBehind(const Graph& graph, const std::string& name);

/// Returns a graph of just what the named value needs, with that as its output. Each of `fed` is a constant or a
/// variable that becomes a placeholder there.
Graph extract(const Graph& graph, const std::string& name, const Graph::Names& fed);

/// Applies the ops behind the graph's outputs in the trace that the feeds belong to.
Tensors applyGraph(const Graph& graph, const NamedTensors& feeds);

/// These give and take all of a graph but its extras as a tree, with its arrays in Base64.
Node toTree(const Graph& graph);
Graph graphFromTree(const Node& tree);

}  // namespace dl4cpp::nd
