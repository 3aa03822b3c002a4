#pragma once

#include <deque>

#include "compiler/ir.h"
#include "compiler/pattern.h"

namespace dl4cpp::nd::compiler {

class Rewriter;

/// One rewrite of a dataflow graph.
struct Rule {
  std::string_view name;
  pattern::Pattern pattern;

  /// Either returns false and changes nothing, or replaces the root as its last action and returns true.
  std::function<bool(Rewriter&, const pattern::Match&)> apply;
};

/// Visits the nodes in order, and applies to each the first rule that matches with that node as its root. The nodes
/// that a rule makes are visited in their turn, and those that nothing reads any more are dropped.
void rewrite(Dataflow& flow, std::span<const Rule> rules);

/// What a rule sees of the graph, which is the root and the nodes before it, and how it changes them.
class Rewriter final : private pattern::Dag {
 public:
  const Node& root() const { return nodes_.back(); }

  /// Gives the node that computes `value`, or null if it is an input, a constant or state.
  const Node* producerOf(int value) const;

  /// Gives the position of that node among `nodes()`.
  int positionOf(int value) const { return facts_[value].producer; }

  /// Gives the nodes up to the root. A node that has been dropped has no op.
  const std::deque<Node>& nodes() const { return nodes_; }

  const Trace::Value& value(int number) const { return flow_.values[number]; }
  const Spec& specOf(int value) const { return flow_.values[value].spec; }

  /// Whether `value` is absent, or is computed from constants alone by elementwise ops and views.
  bool isConstant(int value) const { return value == kAbsent || facts_[value].isConstant; }

  bool isRead(int value) const { return facts_[value].reads > 0; }

  /// Whether just one node or result reads `value`.
  bool isReadOnce(int value) const { return facts_[value].reads == 1; }

  /// Gives the trace in which the function passed to `replaceRootWith` applies its ops.
  Trace& trace() const { return flow_.trace; }

  /// Changes the epilogue of the node that computes `value`. Its operands must be computed before that node.
  void setEpilogue(int value, const Epilogue& epilogue);

  /// Puts `node` in the root's place, and gives it the root's outputs.
  void replaceRoot(Node node);

  /// Replaces the root with the ops that `build` applies, and its outputs with those that `build` returns.
  void replaceRootWith(const std::function<Tensors()>& build);

  /// Drops the root, whose readers read `value` instead.
  void bypassRoot(int value) { splice({}, {value}); }

 private:
  friend void rewrite(Dataflow& flow, std::span<const Rule> rules);

  struct Facts {
    int producer = kAbsent;
    int reads = 0;
    int replacement = kAbsent;
    bool isConstant = false;
  };

  Rewriter(Dataflow& flow, std::span<const Rule> rules) : flow_(flow), rules_(rules) {}

  const Op* opOf(int value) const override;
  std::span<const int> inputsOf(int value) const override { return producerOf(value)->inputs; }
  pattern::Use useOf(int value) const override;
  bool isScalar(int value) const override;

  void run();
  void visit(Node node);
  void splice(std::vector<Node> nodes, const std::vector<int>& outputs);
  void noteNewValues();
  void redirect(int& value) const;
  void retain(const Node& node);
  void release(const Node& node);

  Dataflow& flow_;
  std::span<const Rule> rules_;
  std::deque<Node> nodes_;
  std::vector<Facts> facts_;  ///< There is one for each value.
};

}  // namespace dl4cpp::nd::compiler
