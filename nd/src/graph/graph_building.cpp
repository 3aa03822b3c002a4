#include "dl4cpp/nd/internal/graph_building.h"

#include "graph/graph_impl.h"

namespace dl4cpp::nd {
namespace {

Tensors addFlow(Graph& graph, const Application& flow, const std::string& name) {
  return addNode(graph, flow.op, flow.inputs, flow.attributes, name);
}

}  // namespace

Tensors addNode(Graph& graph, const Op& op, const Tensors& inputs, const Attributes& attributes,
                const std::string& name) {
  return graph.impl().add(op, inputs, attributes, name);
}

Tensors addCond(Graph& graph, const Tensor& predicate, const Branch& ifTrue, const Branch& ifFalse,
                const std::string& name) {
  return addFlow(graph, recordCond(predicate, ifTrue, ifFalse), name);
}

Tensors addWhile(Graph& graph, const Tensors& initial, const LoopCondition& condition, const LoopBody& body,
                 const std::string& name) {
  return addFlow(graph, recordWhile(initial, condition, body), name);
}

}  // namespace dl4cpp::nd
