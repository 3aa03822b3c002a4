#include "compiler/rewrite.h"

#include <algorithm>
#include <utility>

#include "dl4cpp/core/internal/placing.h"

namespace dl4cpp::nd::compiler {

void rewrite(Dataflow& flow, std::span<const Rule> rules) { Rewriter(flow, rules).run(); }

void Rewriter::run() {
  noteNewValues();
  for (const Node& node : flow_.nodes) retain(node);
  flow_.forEachResult([&](int value) { ++facts_[value].reads; });

  for (Node& node : std::exchange(flow_.nodes, {})) visit(std::move(node));

  flow_.forEachResult([&](int& value) { redirect(value); });
  for (Node& node : nodes_) {
    if (node.op) flow_.nodes.push_back(std::move(node));
  }
  prune(flow_);
}

void Rewriter::visit(Node node) {
  forEachOperand(node, [&](int& value) { redirect(value); });
  const bool folds = (node.op->elementwise || node.op->view) &&
                     std::ranges::all_of(node.inputs, [&](int input) { return isConstant(input); });
  for (const int output : node.outputs) {
    facts_[output].producer = static_cast<int>(nodes_.size());
    facts_[output].isConstant = folds;
  }
  const int output = node.outputs[0];
  nodes_.push_back(std::move(node));

  for (const Rule& rule : rules_) {
    const auto apply = [this, &rule](const pattern::Match& match) {
      return withContext([&] { return rule.name; }, [&] { return rule.apply(*this, match); });
    };
    if (pattern::match(*this, rule.pattern, output, apply)) return;
  }
}

const Node* Rewriter::producerOf(int value) const {
  return value == kAbsent || positionOf(value) == kAbsent ? nullptr : &nodes_[positionOf(value)];
}

const Op* Rewriter::opOf(int value) const {
  const Node* producer = producerOf(value);
  return producer && producer->outputs[0] == value ? producer->op : nullptr;
}

pattern::Use Rewriter::useOf(int value) const {
  return isReadOnce(value) ? pattern::Use::Private : pattern::Use::Shared;
}

bool Rewriter::isScalar(int value) const {
  return value != kAbsent && flow_.values[value].source == Trace::Source::Constant && specOf(value).shape.empty();
}

void Rewriter::setEpilogue(int value, const Epilogue& epilogue) {
  Node& node = nodes_[positionOf(value)];
  const Node old = node;
  node.epilogue = epilogue;
  retain(node);
  release(old);
}

void Rewriter::replaceRoot(Node node) {
  const std::vector<int> outputs = node.outputs = root().outputs;
  splice({std::move(node)}, outputs);
}

void Rewriter::replaceRootWith(const std::function<Tensors()>& build) {
  const size_t first = trace().nodes().size();
  std::vector<int> outputs;
  for (const Tensor& output : build()) outputs.push_back(trace().valueOf(output));
  std::vector<Node> nodes;
  for (size_t index = first; index < trace().nodes().size(); ++index) nodes.push_back({trace().nodes()[index]});
  noteNewValues();
  splice(std::move(nodes), outputs);
}

void Rewriter::splice(std::vector<Node> nodes, const std::vector<int>& outputs) {
  const Node old = std::move(nodes_.back());
  nodes_.pop_back();
  for (size_t i = 0; i < old.outputs.size(); ++i) {
    Facts& facts = facts_[old.outputs[i]];
    facts.producer = kAbsent;
    if (outputs.at(i) == old.outputs[i]) continue;
    facts.replacement = outputs[i];
    facts_[outputs[i]].reads += std::exchange(facts.reads, 0);
  }
  // The new nodes count as readers first, so that what they share with the old root is not dropped.
  for (const Node& node : nodes) retain(node);
  release(old);
  for (Node& node : nodes) visit(std::move(node));
}

void Rewriter::noteNewValues() {
  while (facts_.size() < flow_.values.size()) {
    facts_.push_back({.isConstant = flow_.isConstantSource(static_cast<int>(facts_.size()))});
  }
}

void Rewriter::redirect(int& value) const {
  while (facts_[value].replacement != kAbsent) value = facts_[value].replacement;
}

void Rewriter::retain(const Node& node) {
  forEachOperand(node, [&](int value) { ++facts_[value].reads; });
}

void Rewriter::release(const Node& node) {
  forEachOperand(node, [&](int value) {
    if (--facts_[value].reads > 0 || positionOf(value) == kAbsent) return;
    Node& producer = nodes_[positionOf(value)];
    if (std::ranges::any_of(producer.outputs, [&](int output) { return facts_[output].reads > 0; })) return;
    producer.op = nullptr;
    release(producer);
  });
}

}  // namespace dl4cpp::nd::compiler
