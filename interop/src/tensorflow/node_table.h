#pragma once

#include <functional>
#include <unordered_map>

#include "tensorflow/graph_def.h"

namespace dl4cpp::interop::tensorflow {

/// This is an output of a node.
struct Port {
  static constexpr int kControl = -1;

  int node = 0;
  int output = 0;
};

/// This holds the nodes of a graph or a function by number, with their inputs looked up. A function's arguments are its
/// first nodes, and its results are the inputs of its last.
class NodeTable {
 public:
  static constexpr std::string_view kArgument = "_Arg";
  static constexpr std::string_view kResults = "_Retval";

  struct Node {
    const NodeDef* def = nullptr;
    std::vector<Port> inputs;
    std::vector<int> controls;
    int depth = 0;  ///< This says how many loops of Switch and Merge nodes its outputs are in.

    bool is(std::string_view op) const { return def->op == op; }
    const Port& input(size_t index) const;
  };

  /// This is a loop as TensorFlow 1 writes it. Each variable goes Enter, Merge, Switch, and then Exit or NextIteration.
  struct Frame {
    std::vector<int> enters;
    std::vector<int> merges;  ///< Their inputs are put in order: Enter, then NextIteration.
    int condition = -1;       ///< This is the LoopCond node.
  };

  using Needs = std::function<std::vector<int>(int node)>;

  /// Throws for a name that is unknown or repeated, and for a cycle that is not a loop.
  NodeTable(const FunctionDef& function, const GraphDef& graph);
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;

  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& operator[](int node) const { return nodes_[node]; }
  Port find(std::string_view reference) const;

  /// Returns the nodes that `node` reads or waits for.
  std::vector<int> sourcesOf(int node) const;
  /// Returns `roots` and all that they need, each after what it needs.
  std::vector<int> inOrder(const std::vector<int>& roots, const Needs& needs) const;

  bool isLoopSwitch(int node) const;
  /// Returns the Merge node of the variable that leaves a loop at `exit`.
  int mergeBehind(int exit) const;
  const Frame& frameOf(int merge) const;

 private:
  void add(const NodeDef& def);
  int pastIdentities(int node) const;
  bool isLoopMerge(int node) const;
  const std::string& frameName(int enter) const;
  void findFrames();

  const GraphDef& graph_;
  std::vector<NodeDef> ends_;  ///< These stand for the arguments and the results.
  std::vector<Node> nodes_;
  std::unordered_map<std::string_view, int> numbers_;
  std::map<std::string, Frame> frames_;
};

}  // namespace dl4cpp::interop::tensorflow
