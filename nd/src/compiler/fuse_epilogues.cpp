#include <algorithm>

#include "compiler/ir.h"
#include "engine/epilogue.h"

namespace dl4cpp::nd::compiler {
namespace {

/// The ops whose kernels have the whole epilogue.
const std::vector<std::string_view> kProducts{"linear", "convolution", "convolution_adjoint"};

/// The ops whose kernels apply a ReLU to their first output when they have the attribute "relu".
const std::vector<std::string_view> kTakeRelu{"linear", "convolution", "locally_connected", "batch_norm"};

bool hasInput(const Node& node, size_t index) { return index < node.inputs.size() && node.inputs[index] != kAbsent; }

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
      if (node.op->name == "convolution") absorbPadding(node);
      if (node.op->name == "add") absorbAddend(node);
      if (node.op->name == "relu") absorbRelu(node);
      if (node.op->name == "minimum") absorbCeiling(node);
      if (node.op->name == "relu_gradient") gateBeforeUnpooling(node);
      if (node.op->name == "relu_gradient") absorbGate(node);
      if (node.op->name == "batch_norm_gradient") absorbReluGradient(node);
      if (node.op->name == "reduce_sum") sumBeforeUnpooling(node);
    }
  }

 private:
  const Spec& specOf(int value) const { return flow_.values[value].spec; }

  /// The producer of `value`, if it is one of `ops` and nothing else reads the value.
  Node* soleUseOf(const std::vector<std::string_view>& ops, int value) const {
    Node* producer = producers_[value];
    const bool suits = producer && std::ranges::count(ops, producer->op->name) > 0 && producer->outputs[0] == value;
    return suits && readers_[value].size() == 1 ? producer : nullptr;
  }

  /// The two trade outputs, which leaves `last` with nothing that needs it.
  void takeOver(Node& producer, Node& last) {
    std::swap(producer.outputs[0], last.outputs[0]);
    producers_[producer.outputs[0]] = &producer;
  }

  /// Runs `product` in the place of `last`, where the other operand of that is ready, as the input `slot`.
  void takeOperand(const Node& product, Node& last, int operand, size_t slot) {
    if (specOf(operand) != specOf(product.outputs[0])) return;
    Node merged = product;
    merged.inputs.resize(std::max(merged.inputs.size(), slot + 1), kAbsent);
    merged.inputs[slot] = operand;
    merged.outputs = last.outputs;
    last = std::move(merged);
  }

  /// A convolution pads with zeros as it reads, which saves a copy.
  void absorbPadding(Node& convolution) {
    const Node* pad = soleUseOf({"pad_constant"}, convolution.inputs[0]);
    if (!pad) return;
    const Trace::Value& filler = flow_.values[pad->inputs[1]];
    if (filler.source != Trace::Source::Constant || filler.array.item() != 0) return;
    if (elementCount(specOf(pad->inputs[0]).shape) == 0) return;
    Attributes attributes = convolution.attributes;
    for (const auto& [from, to] : {std::pair("before", "pad_before"), std::pair("after", "pad_after")}) {
      const Shape& added = pad->attributes.integers(from);
      if (added[0] != 0 || added[1] != 0) return;
      Shape total = attributes.integers(to);
      total.resize(added.size() - 2);
      for (size_t axis = 0; axis < total.size(); ++axis) total[axis] += added[axis + 2];
      attributes.set({to, total});
    }
    convolution.attributes = attributes;
    convolution.inputs[0] = pad->inputs[0];
  }

  void absorbAddend(Node& add) {
    const Node* latest = nullptr;
    for (const int input : add.inputs) {
      const Node* product = soleUseOf(kProducts, input);
      if (product && product->inputs.size() <= epilogue::kAddend && !product->attributes.has("relu")) {
        latest = std::max(latest, product, std::less());
      }
    }
    if (latest) takeOperand(*latest, add, add.inputs[add.inputs[0] == latest->outputs[0] ? 1 : 0], epilogue::kAddend);
  }

  void absorbRelu(Node& relu) {
    Node* producer = soleUseOf(kTakeRelu, relu.inputs[0]);
    if (!producer || hasInput(*producer, epilogue::kGate)) return;
    producer->attributes.set({"relu", true});
    takeOver(*producer, relu);
  }

  void absorbCeiling(Node& minimum) {
    Node* product = soleUseOf(kProducts, minimum.inputs[0]);
    const Trace::Value& ceiling = flow_.values[minimum.inputs[1]];
    if (!product || !product->attributes.has("relu") || product->attributes.has("ceiling")) return;
    if (hasInput(*product, epilogue::kGate) || ceiling.source != Trace::Source::Constant) return;
    if (!ceiling.spec.shape.empty() || !(ceiling.array.item() > 0)) return;
    product->attributes.set({"ceiling", ceiling.array.item()});
    takeOver(*product, minimum);
  }

  void absorbGate(Node& gate) {
    const Node* product = soleUseOf(kProducts, gate.inputs[0]);
    if (product && !hasInput(*product, epilogue::kGate)) takeOperand(*product, gate, gate.inputs[1], epilogue::kGate);
    if (gate.op->name == "relu_gradient") gateBeforeReshaping(gate);
  }

  /// Where a ReLU's result was flattened for a dense layer, the flat copy can gate that layer's gradient.
  void gateBeforeReshaping(Node& gate) {
    Node* reshape = soleUseOf({"reshape"}, gate.inputs[0]);
    Node* product = reshape ? soleUseOf(kProducts, reshape->inputs[0]) : nullptr;
    if (!product || hasInput(*product, epilogue::kGate) || specOf(gate.inputs[0]) != specOf(gate.inputs[1])) return;
    for (const int reader : readers_[gate.inputs[1]]) {
      if (reader >= product - flow_.nodes.data()) continue;
      const Node& flat = flow_.nodes[reader];
      if (flat.op != reshape->op || flat.inputs[0] != gate.inputs[1]) continue;
      if (specOf(flat.outputs[0]) != specOf(product->outputs[0])) continue;
      product->inputs.resize(epilogue::kGate + 1, kAbsent);
      product->inputs[epilogue::kGate] = flat.outputs[0];
      readers_[flat.outputs[0]].push_back(static_cast<int>(product - flow_.nodes.data()));
      return takeOver(*reshape, gate);
    }
  }

  /// Unpooling only moves gradients about within an image, so a bias's gradient can be summed before it.
  void sumBeforeUnpooling(Node& sum) {
    const Node* unpool = producers_[sum.inputs[0]];
    if (!unpool || unpool->op->name != "max_pool_gradient") return;
    const auto isOne = [](int64_t size) { return size == 1; };
    const auto hasPadding = [&](std::string_view side) {
      return std::ranges::any_of(unpool->attributes.integers(side), [](int64_t cells) { return cells != 0; });
    };
    if (hasPadding("pad_before") || hasPadding("pad_after")) return;
    const Shape& kept = specOf(sum.outputs[0]).shape;
    if (std::all_of(kept.begin() + 2, kept.end(), isOne)) sum.inputs[0] = unpool->inputs[0];
  }

  /// A window's winner is positive just when its maximum is, so the ReLU's gradient can be taken on the pooled values.
  void gateBeforeUnpooling(Node& gate) {
    Node* unpool = soleUseOf({"max_pool_gradient"}, gate.inputs[0]);
    const Node* pool = unpool ? producers_[unpool->inputs[1]] : nullptr;
    if (!pool || pool->inputs[0] != gate.inputs[1]) return;

    const int gated = unpool->outputs[0];
    flow_.values[gated].spec = specOf(pool->outputs[0]);
    const Node first{{gate.op, {unpool->inputs[0], pool->outputs[0]}, {gated}}};
    gate = {{unpool->op, {gated, unpool->inputs[1]}, gate.outputs, unpool->attributes}};
    *unpool = first;
    absorbGate(*unpool);
  }

  /// The kernel reads x anyway, and can tell from it where the ReLU was open.
  void absorbReluGradient(Node& gradient) {
    const Node* norm = producers_[gradient.inputs[2]];
    if (!norm || !norm->attributes.has("relu")) return;
    if (Node* product = soleUseOf(kProducts, gradient.inputs[0])) {
      if (!hasInput(*product, epilogue::kGate) || product->inputs[epilogue::kGate] != norm->outputs[0]) return;
      product->inputs[epilogue::kGate] = kAbsent;
    } else {
      const Node* gate = soleUseOf({"relu_gradient"}, gradient.inputs[0]);
      if (!gate || norm->outputs[0] != gate->inputs[1] || specOf(gate->inputs[0]) != specOf(gate->outputs[0])) return;
      gradient.inputs[0] = gate->inputs[0];
    }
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
