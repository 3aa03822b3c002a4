#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {

std::vector<std::vector<int>> Dataflow::readers() const {
  std::vector<std::vector<int>> found(values.size());
  const auto note = [&](int value, size_t node) {
    if (value != kAbsent) found[value].push_back(static_cast<int>(node));
  };
  for (size_t node = 0; node < nodes.size(); ++node) {
    forEachOperand(nodes[node], [&](int value) { note(value, node); });
  }
  for (const int output : outputs) note(output, nodes.size());
  for (const Trace::Update& update : updates) note(update.value, nodes.size());
  return found;
}

void prune(Dataflow& flow) {
  std::vector<bool> needed(flow.values.size());
  const auto need = [&](int value) { needed[value] = true; };
  flow.forEachResult(need);
  for (size_t index = flow.nodes.size(); index-- > 0;) {
    Node& node = flow.nodes[index];
    if (std::ranges::any_of(node.outputs, [&](int output) { return needed[output]; })) {
      forEachOperand(node, need);
    } else {
      node.op = nullptr;
    }
  }
  std::erase_if(flow.nodes, [](const Node& node) { return !node.op; });
}

void eliminateCommonSubexpressions(Dataflow& flow) {
  std::vector<int> canonical(flow.values.size());
  std::iota(canonical.begin(), canonical.end(), 0);
  const auto redirect = [&](int& value) { value = canonical[value]; };

  std::map<std::pair<DataType, uint64_t>, int> scalars;
  for (size_t index = 0; index < flow.values.size(); ++index) {
    const Trace::Value& value = flow.values[index];
    if (value.source != Trace::Source::Constant || !value.spec.shape.empty()) continue;
    uint64_t bits = 0;
    std::memcpy(&bits, value.array.rawData(), sizeOf(value.spec.dtype));
    canonical[index] = scalars.try_emplace({value.spec.dtype, bits}, index).first->second;
  }

  std::map<std::pair<const Op*, std::vector<int>>, std::vector<const Node*>> seen;
  for (Node& node : flow.nodes) {
    forEachOperand(node, redirect);
    std::vector<const Node*>& alike = seen[{node.op, node.inputs}];
    const auto twin = std::ranges::find(alike, node.attributes, &Node::attributes);
    if (twin == alike.end()) {
      alike.push_back(&node);
      continue;
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) canonical[node.outputs[i]] = (*twin)->outputs[i];
  }
  flow.forEachResult(redirect);
  prune(flow);
}

}  // namespace dl4cpp::nd::compiler
