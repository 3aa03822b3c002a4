#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {
namespace {

class Grouping {
 public:
  Grouping(const Dataflow& flow, size_t maxOps)
      : flow_(flow),
        maxOps_(maxOps),
        readers_(flow.readers()),
        roots_(flow.nodes.size() + 1),
        members_(flow.nodes.size()) {
    std::iota(roots_.begin(), roots_.end(), 0);
  }

  /// A group runs in the place of its last node, its root. Going backward, a node joins the group that is the first to
  /// read it. Every other reader runs later still, so the order stays valid.
  void assign() {
    for (int index = static_cast<int>(flow_.nodes.size()) - 1; index >= 0; --index) {
      if (maxOps_ > 1 && isFusable(index)) {
        const std::vector<int>& readers = readers_[flow_.nodes[index].outputs[0]];
        const int first = roots_[*std::ranges::min_element(readers, {}, [&](int reader) { return roots_[reader]; })];
        if (canJoin(index, first)) roots_[index] = first;
      }
      members_[roots_[index]].push_back(index);
    }
  }

  std::vector<Node> merged() const {
    std::vector<Node> nodes;
    for (int index = 0; index < std::ssize(flow_.nodes); ++index) {
      if (roots_[index] == index)
        nodes.push_back(flow_.nodes[index].op->elementwise ? merge(index) : flow_.nodes[index]);
    }
    return nodes;
  }

 private:
  const Spec& outputOf(int node) const { return flow_.values[flow_.nodes[node].outputs[0]].spec; }

  DataType computeTypeOf(int node) const {
    std::vector<DataType> inputs;
    for (const int input : flow_.nodes[node].inputs) inputs.push_back(flow_.values[input].spec.dtype);
    return computeTypeFor(inputs, outputOf(node).dtype);
  }

  bool isFusable(int node) const {
    return node < std::ssize(flow_.nodes) && flow_.nodes[node].op->elementwise && isFloating(computeTypeOf(node));
  }

  bool canJoin(int node, int root) const {
    if (!isFusable(root) || members_[root].size() >= maxOps_) return false;
    // Results are rounded when they are stored, so one that needs rounding cannot be passed on in a register.
    const DataType dtype = outputOf(node).dtype;
    const bool isExact = dtype == computeTypeOf(node) || (dtype == DataType::Bool && flow_.nodes[node].op != &castOp());
    return isExact && computeTypeOf(node) == computeTypeOf(root) && outputOf(node).shape == outputOf(root).shape;
  }

  Node merge(int root) const {
    const std::vector<int> members(members_[root].rbegin(), members_[root].rend());
    Node group{{.op = flow_.nodes[root].op, .attributes = flow_.nodes[root].attributes}, {computeTypeOf(root)}};

    std::map<int, int> registers;
    for (const int member : members) {
      for (const int input : flow_.nodes[member].inputs) {
        if (registers.try_emplace(input, group.inputs.size()).second) group.inputs.push_back(input);
      }
      registers[flow_.nodes[member].outputs[0]] = kAbsent;
    }
    for (const int member : members) {
      Program::Instruction instruction{flow_.nodes[member].op};
      for (const int input : flow_.nodes[member].inputs) instruction.operands.push_back(registers[input]);
      const int output = flow_.nodes[member].outputs[0];
      registers[output] = static_cast<int>(group.inputs.size() + group.program.instructions.size());
      group.program.instructions.push_back(std::move(instruction));
      if (std::ranges::any_of(readers_[output], [&](int reader) { return roots_[reader] != root; })) {
        group.outputs.push_back(output);
        group.program.results.push_back({registers[output]});
      }
    }
    return group;
  }

  const Dataflow& flow_;
  size_t maxOps_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> roots_;
  std::vector<std::vector<int>> members_;  ///< These are the nodes of each root's group, the last first.
};

}  // namespace

void fuseElementwise(Dataflow& flow, size_t maxOps) {
  Grouping grouping(flow, maxOps);
  grouping.assign();
  flow.nodes = grouping.merged();
}

}  // namespace dl4cpp::nd::compiler
