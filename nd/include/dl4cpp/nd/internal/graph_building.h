#pragma once

#include "dl4cpp/nd/control_flow.h"
#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nd/op.h"

// An importer adds nodes through these. Unlike applying an op, they name the node and leave its checks to the run,
// since a file may hold nodes that cannot run and that no output needs. While a branch or a loop's body is being
// recorded on this thread, the node goes into that body. A name that is taken gets underscores added.
namespace dl4cpp::nd {

Tensors addNode(Graph& graph, const Op& op, const Tensors& inputs, const Attributes& attributes,
                const std::string& name);

Tensors addCond(Graph& graph, const Tensor& predicate, const Branch& ifTrue, const Branch& ifFalse,
                const std::string& name);

Tensors addWhile(Graph& graph, const Tensors& initial, const LoopCondition& condition, const LoopBody& body,
                 const std::string& name);

}  // namespace dl4cpp::nd
