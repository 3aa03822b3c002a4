#include <algorithm>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {
namespace {

/// The ops whose kernels apply a ReLU to their first output when they have the attribute "relu".
constexpr std::array<std::string_view, 4> kTakeRelu{"linear", "convolution", "locally_connected", "batch_norm"};

/// Each rule looks at one node and what feeds it, and rewrites them in place. No rule adds a reader to a value that had
/// just one and is still to be looked at, so the readers need counting only once.
class Rewriter {
 public:
  explicit Rewriter(Dataflow& flow) : flow_(flow), readers_(flow.readers()), producers_(flow.values.size()) {
    for (Node& node : flow.nodes) {
      for (const int output : node.outputs) producers_[output] = &node;
    }
  }

  void run() {
    for (Node& node : flow_.nodes) {
      if (node.op->name == "relu") absorbRelu(node);
      if (node.op->name == "relu_gradient") gateBeforeUnpooling(node);
      if (node.op->name == "batch_norm_gradient") absorbReluGradient(node);
    }
  }

 private:
  /// The producer of `value`, if it is an `op` and nothing else reads the value.
  Node* soleUseOf(std::string_view op, int value) const {
    Node* producer = producers_[value];
    return producer && producer->op->name == op && producer->outputs[0] == value && readers_[value].size() == 1
               ? producer
               : nullptr;
  }

  /// The two trade outputs, which leaves the ReLU with nothing that needs it.
  void absorbRelu(Node& relu) {
    for (const std::string_view op : kTakeRelu) {
      if (Node* producer = soleUseOf(op, relu.inputs[0])) {
        producer->attributes.set({"relu", true});
        std::swap(producer->outputs[0], relu.outputs[0]);
        producers_[producer->outputs[0]] = producer;
        return;
      }
    }
  }

  /// A window's winner is positive just when its maximum is, so the ReLU's gradient can be taken on the pooled values.
  void gateBeforeUnpooling(Node& gate) {
    Node* unpool = soleUseOf("max_pool_gradient", gate.inputs[0]);
    const Node* pool = unpool ? producers_[unpool->inputs[1]] : nullptr;
    if (!pool || pool->inputs[0] != gate.inputs[1]) return;

    const int gated = unpool->outputs[0];
    flow_.values[gated].spec = flow_.values[pool->outputs[0]].spec;
    const Node first{{gate.op, {unpool->inputs[0], pool->outputs[0]}, {gated}}};
    gate = {{unpool->op, {gated, unpool->inputs[1]}, gate.outputs, unpool->attributes}};
    *unpool = first;
  }

  /// The kernel reads x anyway, and can tell from it where the ReLU was open.
  void absorbReluGradient(Node& gradient) {
    const Node* gate = soleUseOf("relu_gradient", gradient.inputs[0]);
    const Node* norm = producers_[gradient.inputs[2]];
    if (!gate || !norm || !norm->attributes.has("relu") || norm->outputs[0] != gate->inputs[1]) return;
    if (flow_.values[gate->inputs[0]].spec != flow_.values[gate->outputs[0]].spec) return;
    gradient.inputs[0] = gate->inputs[0];
    gradient.attributes.set({"relu", true});
  }

  Dataflow& flow_;
  std::vector<std::vector<int>> readers_;
  std::vector<Node*> producers_;
};

}  // namespace

void fuseEpilogues(Dataflow& flow) {
  Rewriter(flow).run();
  prune(flow);
}

}  // namespace dl4cpp::nd::compiler
