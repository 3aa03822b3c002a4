#pragma once

#include <optional>

#include "mapping/unsupported.h"
#include "tensorflow/budget.h"
#include "tensorflow/node_table.h"

namespace dl4cpp::interop::tensorflow {

/// Checks all that some nodes need, before any is imported.
class SupportCheck {
 public:
  explicit SupportCheck(const GraphDef& graph) : graph_(graph), main_(graph.main, graph) {}

  const NodeTable& main() const { return main_; }
  const NodeTable& function(const std::string& name) const { return functions_.at(name).table; }
  bool isFunction(const std::string& name) const { return graph_.library.contains(name); }

  /// Returns the nodes of the main graph that `roots` need, in the file's order. Throws one UnsupportedError for all
  /// that is missing, or an InputError past a limit.
  std::vector<int> check(const std::vector<int>& roots);

 private:
  struct Function {
    Function(const FunctionDef& function, const GraphDef& graph) : table(function, graph) {}

    NodeTable table;
    std::optional<Cost> cost;  ///< It is unset while it is being checked.
  };

  Cost visit(const NodeTable& table, const std::vector<int>& roots, const std::string& prefix, int depth);
  Cost visitFunction(const std::string& name, int depth);

  const GraphDef& graph_;
  NodeTable main_;
  std::map<std::string, Function> functions_;
  mapping::Unsupported missing_;
  bool hasVariables_ = false;
};

/// Returns the ops that shape a graph rather than compute, and so have no mapper.
const std::vector<std::string_view>& structuralOps();

}  // namespace dl4cpp::interop::tensorflow
