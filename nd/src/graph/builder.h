#pragma once

#include <mutex>
#include <unordered_map>

#include "dl4cpp/nd/control_flow.h"
#include "engine/recorder.h"
#include "graph/inference.h"

namespace dl4cpp::nd {

/// Records ops into a Subgraph: that of a `Graph`, or a body.
class Builder : public Recorder {
 public:
  /// Throws at once where the op is sure to fail when it runs.
  Tensors record(const Op& op, Tensors inputs, const Attributes& attributes) override;
  const Spec& spec(int value) override;
  Tensors gradients(const Tensor& y, const Tensors& xs) override;

  /// Adds a node, without checking it, to the innermost body that this thread is recording, or else here. Ops on outer
  /// values go to the body too, since they must not run unless it does.
  Tensors add(const Op& op, const Tensors& inputs, const Attributes& attributes, const std::string& name = {});

  const Subgraph& graph() const { return graph_; }
  const InferredValue& infer(int value);
  Tensor tensorOf(int value);
  /// Returns the number of `tensor`'s value. An array becomes a constant.
  int valueOf(const Tensor& tensor);
  /// Takes over a whole subgraph.
  void reset(Subgraph graph);

 protected:
  explicit Builder(std::function<InferredValue(size_t)> argument = {}) : inference_(graph_, std::move(argument)) {}

  /// Returns the value that stands for another recorder's tensor.
  virtual int adopt(const Tensor& foreign) = 0;

  int addSource(Subgraph::Value value);
  void rename(int value, const std::string& name);
  void requireFree(const std::string& name) const;

  Subgraph graph_;
  std::unordered_map<std::string, int> names_;

 private:
  Builder& innermost();
  void removeLastNode();

  Inference inference_;
  std::mutex inferenceMutex_;
};

/// This is a recorded branch, condition or loop body.
struct Body {
  /// Calls `code` on symbolic tensors that are like `state`.
  Body(const Tensors& state, const LoopBody& code);

  std::shared_ptr<const Subgraph> graph;
  Tensors captured;  ///< These are its arguments after the state.
};

/// This is an op that is ready to be applied.
struct Application {
  const Op& op;
  Tensors inputs;
  Attributes attributes;
};

Application recordCond(const Tensor& predicate, const Branch& ifTrue, const Branch& ifFalse);
Application recordWhile(const Tensors& initial, const LoopCondition& condition, const LoopBody& body);

}  // namespace dl4cpp::nd
