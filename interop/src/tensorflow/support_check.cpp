#include "tensorflow/support_check.h"

#include <algorithm>
#include <unordered_set>

#include "dl4cpp/nd/op.h"
#include "errors.h"
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

/// The nodes come in any order, since loops make cycles.
std::vector<int> reachedFrom(const NodeTable& table, const std::vector<int>& roots) {
  std::unordered_set<int> seen(roots.begin(), roots.end());
  std::vector<int> reached(seen.begin(), seen.end());
  for (size_t i = 0; i < reached.size(); ++i) {
    std::vector<int> sources = table.sourcesOf(reached[i]);
    if (table[reached[i]].is("Exit")) {
      // A loop is imported whole, with the variables that nothing needs.
      const NodeTable::Frame& frame = table.frameOf(table.mergeBehind(reached[i]));
      sources.insert(sources.end(), frame.enters.begin(), frame.enters.end());
      sources.insert(sources.end(), frame.merges.begin(), frame.merges.end());
    }
    for (const int source : sources) {
      if (seen.insert(source).second) reached.push_back(source);
    }
  }
  std::ranges::sort(reached);
  return reached;
}

bool isVariable(const std::string& op) {
  return op == "Variable" || op == "VariableV2" || op == "VarHandleOp" || op == "ReadVariableOp";
}

}  // namespace

const std::vector<std::string_view>& structuralOps() {
  static const std::vector<std::string_view> kOps{"Case",
                                                  "Const",
                                                  "Enter",
                                                  "Exit",
                                                  "If",
                                                  "LoopCond",
                                                  "NextIteration",
                                                  "NoOp",
                                                  "PartitionedCall",
                                                  "Placeholder",
                                                  "PlaceholderV2",
                                                  "StatefulPartitionedCall",
                                                  "StatelessCase",
                                                  "StatelessIf",
                                                  "StatelessWhile",
                                                  "While"};
  return kOps;
}

std::vector<int> SupportCheck::check(const std::vector<int>& roots) {
  visit(main_, roots, "", 0);
  missing_.throwIfAny(hasVariables_ ? "It still has variables. Freeze it, so that their values are in the file." : "");
  return reachedFrom(main_, roots);
}

Cost SupportCheck::visit(const NodeTable& table, const std::vector<int>& roots, const std::string& prefix, int depth) {
  Budget budget;
  for (const int number : reachedFrom(table, roots)) {
    const NodeDef& node = *table[number].def;
    const bool isEnd = (node.op == NodeTable::kArgument || node.op == NodeTable::kResults) && depth > 0;
    if (!isEnd && !isFunction(node.op) && findMapper(node.op) == nullptr &&
        std::ranges::count(structuralOps(), node.op) == 0) {
      missing_.add("op " + node.op, quote(node.name) + prefix);
      hasVariables_ |= isVariable(node.op);
      continue;
    }
    if (!node.unsupported.empty()) missing_.add(node.unsupported, quote(node.name) + prefix);
    budget.spend(costOf(node));
    const auto addCallOf = [&](const std::string& function) {
      Cost cost = visitFunction(function, depth + 1);
      cost.nodeBytes += cost.nodes * std::ssize(node.name);  // Their names start with the caller's.
      budget.spend(cost);
    };
    if (isFunction(node.op)) addCallOf(node.op);
    for (const auto& [attribute, names] : node.functions) std::ranges::for_each(names, addCallOf);
  }
  return budget.spent();
}

Cost SupportCheck::visitFunction(const std::string& name, int depth) {
  require(isFunction(name), "the file has no function named ", quote(name));
  require(depth <= kMaxBodyDepth, "loops, branches and calls are nested past the limit of ", kMaxBodyDepth);
  const auto [entry, isNew] =
      inPart("function", name, [&] { return functions_.try_emplace(name, graph_.library.at(name), graph_); });
  Function& function = entry->second;
  if (isNew) function.cost = visit(function.table, {function.table.size() - 1}, " of function " + quote(name), depth);
  if (!function.cost) throw UnsupportedError(str("the function ", quote(name), " calls itself"));
  return *function.cost;
}

}  // namespace dl4cpp::interop::tensorflow
