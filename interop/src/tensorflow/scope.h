#pragma once

#include "dl4cpp/nd/graph.h"
#include "tensorflow/support_check.h"

namespace dl4cpp::interop::tensorflow {

/// All the scopes of one import share this.
struct Import {
  const SupportCheck& support;
  nd::Graph graph;
  Budget budget;  ///< The support check does not see that a loop's condition and body may each need the same nodes.
};

/// Adds the nodes of a graph, of one call of a function or of one part of a loop to an `nd::Graph`.
///
/// A value in a branch that is not taken is absent, and so is all that is computed from it. That is all there is to
/// Switch and Merge. Loops, in either form, become `while` ops.
class Scope {
 public:
  Scope(Import& import, const NodeTable& table) : import_(import), table_(table) {}

  /// Adds these nodes and what they need.
  void add(const std::vector<int>& nodes);
  const nd::Tensors& outputsOf(int node) const { return results_.at(node).outputs; }

 private:
  struct Result {
    nd::Tensors outputs;
    /// These are what a node with a control input from this one must wait for: values that may be absent, or that check
    /// something.
    nd::Tensors guards;
  };
  using Node = NodeTable::Node;

  /// Returns an empty scope for other nodes: those of a function, or of a part of a loop.
  Scope inner(const NodeTable& table, std::string prefix, bool isBody) const;

  std::vector<int> needs(int node) const;
  nd::Tensor valueAt(const Port& port) const;
  /// Returns the guards of a node's control inputs.
  nd::Tensors controlsOf(const Node& node) const;
  /// Returns a node's inputs, of which the first also waits for the control inputs.
  nd::Tensors inputsOf(const Node& node);
  bool isGuarded(int node) const;

  nd::Tensors emit(std::string_view op, const nd::Tensors& inputs, const std::string& name,
                   const nd::Attributes& attributes = {});
  nd::Tensor after(const nd::Tensor& value, nd::Tensors guards, const std::string& name);

  Result resultOf(int number);
  nd::Tensor addConstant(const Node& node);
  nd::Tensor addPlaceholder(const NodeDef& node);
  nd::Tensors addMapped(const Node& node);

  // These add control flow.
  nd::Tensors call(const std::string& function, const nd::Tensors& arguments, const std::string& prefix, bool isBody);
  nd::Tensors addCall(const Node& node, const std::string& function);
  nd::Tensors addIf(const Node& node);
  nd::Tensors addCase(const Node& node);
  nd::Tensors addWhile(const Node& node);
  nd::Tensor addExit(int exit);
  nd::Tensors addFrame(const NodeTable::Frame& frame);

  Import& import_;
  const NodeTable& table_;
  std::string prefix_;   ///< This starts each name, which keeps those of two calls apart.
  bool isBody_ = false;  ///< Within a branch or a loop, a constant has no name.
  int depth_ = 0;
  std::unordered_map<int, Result> results_;
  std::map<const NodeTable::Frame*, nd::Tensors> frames_;  ///< This holds the last state of each loop that was added.
};

}  // namespace dl4cpp::interop::tensorflow
