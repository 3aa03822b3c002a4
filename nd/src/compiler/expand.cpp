#include "compiler/rewrite.h"
#include "engine/scan.h"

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

bool dropUnreadResults(Rewriter& graph, const pattern::Match& /*match*/) {
  const Node& node = graph.root();
  const ScanBody& body = node.attributes.scanBody("body");
  std::vector<size_t> kept;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (i < body.carries || graph.isRead(node.outputs[i])) kept.push_back(i);
  }
  if (kept.size() == node.outputs.size()) return false;
  graph.replaceRootWith([&] {
    Tensors inputs;
    for (const int input : node.inputs) inputs.push_back(graph.trace().tensorOf(input));
    ScanBuilder scan = ScanBuilder::from(inputs, node.attributes);
    for (const size_t i : std::span(kept).subspan(body.carries)) scan.results.push_back(body.outputs[i]);
    const Tensors fewer = scan.apply();
    Tensors outputs = graph.trace().tensorsOf(node.outputs);
    for (size_t i = 0; i < kept.size(); ++i) outputs[kept[i]] = fewer[i];
    return outputs;
  });
  return true;
}

}  // namespace

void pruneScans(Dataflow& flow) {
  const Rule rules[] = {{"dropping a scan's unread results", pattern::op("scan"), dropUnreadResults}};
  rewrite(flow, rules);
}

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
