#include <algorithm>

#include "dl4cpp/nd/internal/lists.h"
#include "graph/graph_impl.h"

namespace dl4cpp::nd {
namespace {

using Role = Subgraph::Role;
using BodyPointer = std::shared_ptr<const Subgraph>;

/// Longer names and types push their own line out instead of widening the column.
constexpr size_t kWidestColumn = 60;

struct Row {
  std::string name;
  std::string type;
  std::string source;
};

std::string reference(const Subgraph& graph, int index) {
  if (index == Subgraph::kAbsent) return "-";
  const Subgraph::Value& value = graph.values[index];
  if (!value.name.empty()) return value.name;
  if (isList(value.array)) return "list";
  return value.array.rank() == 0 ? toString(value.array) : toString(specOf(value.array));
}

std::string references(const Subgraph& graph, std::vector<int> indices) {
  while (!indices.empty() && indices.back() == Subgraph::kAbsent) indices.pop_back();
  std::vector<std::string> parts;
  for (const int index : indices) parts.push_back(reference(graph, index));
  return join(parts);
}

/// Returns text such as `sum(x) axes=[0]`.
std::string call(const Subgraph& graph, const Subgraph::Node& node) {
  Attributes shown;
  for (const Attribute& item : node.attributes.items()) {
    if (item.name != "outputs" && !std::holds_alternative<BodyPointer>(item.value)) shown.set(item);
  }
  return str(node.op->name, '(', references(graph, node.inputs), ')', shown.items().empty() ? "" : " ", shown);
}

void addRows(const Subgraph& graph, const std::function<std::string(int)>& typeOf, const std::string& indent,
             std::vector<Row>& rows) {
  for (int index = 0; index < std::ssize(graph.values); ++index) {
    const Subgraph::Value& value = graph.values[index];
    if (value.name.empty() || value.role == Role::Argument) continue;
    rows.push_back({indent + value.name, typeOf(index), toString(value.role)});
    if (value.role != Role::Result) continue;
    const Subgraph::Node& node = graph.nodes[value.node];
    rows.back().source =
        index == node.firstOutput ? call(graph, node) : str("output ", index - node.firstOutput, " of the above");
    if (index + 1 < node.firstOutput + node.outputCount) continue;
    for (const Attribute& item : node.attributes.items()) {
      const auto* body = std::get_if<BodyPointer>(&item.value);
      if (body == nullptr) continue;
      rows.push_back({str(indent, "  ", item.name, ':'), "",
                      str('(', references(**body, (*body)->arguments), ") -> ", references(**body, (*body)->outputs))});
      addRows(**body, [](int) { return std::string(); }, indent + "    ", rows);
    }
  }
}

}  // namespace

std::string Graph::summary() const {
  const Subgraph& graph = impl_->graph();
  const auto typeOf = [&](int index) {
    const InferredValue& inferred = impl_->infer(index);
    const Subgraph::Value& value = graph.values[index];
    return inferred.isKnown()                ? toString(inferred.spec)
           : value.role == Role::Placeholder ? str(value.dtype, "[...]")
                                             : "?";
  };
  std::vector<Row> rows{{"Name", "Type", "Source"}};
  addRows(graph, typeOf, "", rows);

  size_t nameWidth = 0;
  size_t typeWidth = 0;
  for (const Row& row : rows) {
    nameWidth = std::clamp(row.name.size(), nameWidth, kWidestColumn);
    typeWidth = std::clamp(row.type.size(), typeWidth, kWidestColumn);
  }
  const auto padded = [](std::string text, size_t width) {
    return text.append(width - std::min(width, text.size()) + 2, ' ');
  };
  std::string text;
  for (const Row& row : rows) text += str(padded(row.name, nameWidth), padded(row.type, typeWidth), row.source, '\n');

  const auto elementsIn = [&](Role role) {
    int64_t count = 0;
    for (const Subgraph::Value& value : graph.values)
      count += value.role == role && !value.name.empty() ? value.array.size() : 0;
    return count;
  };
  return str(text, "\nOps: ", graph.nodes.size(), ". Elements in variables: ", elementsIn(Role::Variable),
             ", in constants: ", elementsIn(Role::Constant), ".\nOutputs: ", join(outputs()), '\n');
}

}  // namespace dl4cpp::nd
