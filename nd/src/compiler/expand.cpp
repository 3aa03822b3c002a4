#include "compiler/rewrite.h"

namespace dl4cpp::nd::compiler {
namespace {

bool isFused(const Op& op) { return op.isFused(); }

Call callOf(const Rewriter& graph, const Node& node) {
  const auto argument = [&](int value) { return value == kAbsent ? Argument() : argumentOf(graph.specOf(value)); };
  Call call{node.op, node.attributes};
  for (const int input : node.inputs) call.inputs.push_back(argument(input));
  for (const int output : node.outputs) call.outputs.push_back(argument(output));
  return call;
}

}  // namespace

void expandUnsupported(Dataflow& flow, const Backend& backend) {
  const auto expand = [&](Rewriter& graph, const pattern::Match& /*match*/) {
    const Node& node = graph.root();
    if (backend.supports(callOf(graph, node))) return false;
    graph.replaceRootWith([&] { return node.op->expand(graph.trace().tensorsOf(node.inputs), node.attributes); });
    return true;
  };
  const Rule rules[] = {{"expanding a fused op", pattern::op(isFused), expand}};
  rewrite(flow, rules);
}

}  // namespace dl4cpp::nd::compiler
