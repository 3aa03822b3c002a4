#include <algorithm>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {

void hoistTaps(Dataflow& flow) {
  const auto isTap = [](const Node& node) { return node.op->name == "tap"; };
  if (std::ranges::none_of(flow.nodes, isTap)) return;

  std::vector<int> places(flow.nodes.size());
  std::vector<int> readyAt(flow.values.size(), -1);
  for (int index = 0; index < std::ssize(flow.nodes); ++index) {
    const Node& node = flow.nodes[index];
    places[index] = isTap(node) ? readyAt[node.inputs[0]] : index;
    for (const int output : node.outputs) {
      if (output != kAbsent) readyAt[output] = places[index];
    }
  }
  Axes order = allAxes(std::ssize(places));
  std::ranges::stable_sort(order, {}, [&](int64_t index) { return places[index]; });
  std::vector<Node> nodes;
  for (const int64_t index : order) nodes.push_back(std::move(flow.nodes[index]));
  flow.nodes = std::move(nodes);
}

}  // namespace dl4cpp::nd::compiler
