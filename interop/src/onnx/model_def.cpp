#include "onnx/model_def.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::interop::onnx {
namespace {

using enum nd::DataType;

/// The position of each is its number. Those that are unset are the undefined and the complex ones.
constexpr auto kDataTypes = std::to_array<std::optional<nd::DataType>>({{},
                                                                        Float32,
                                                                        UInt8,
                                                                        Int8,
                                                                        UInt16,
                                                                        Int16,
                                                                        Int32,
                                                                        Int64,
                                                                        String,
                                                                        Bool,
                                                                        Float16,
                                                                        Float64,
                                                                        UInt32,
                                                                        UInt64,
                                                                        {},
                                                                        {},
                                                                        BFloat16});

}  // namespace

std::string NodeDef::name() const {
  const auto named = std::ranges::find_if_not(outputs, &std::string::empty);
  return named != outputs.end() ? *named : op;
}

const GraphDef& NodeDef::body(std::string_view attribute) const {
  for (const auto& [key, graph] : bodies) {
    if (key == attribute) return graph;
  }
  throw InputError(str("attribute ", quote(attribute), " is missing"));
}

std::set<std::string> prune(GraphDef& graph) {
  std::set<std::string> needed;
  for (const ValueDef& output : graph.outputs) needed.insert(output.name);
  std::vector<NodeDef> kept;
  for (NodeDef& node : graph.nodes | std::views::reverse) {
    if (std::ranges::none_of(node.outputs,
                             [&](const std::string& name) { return !name.empty() && needed.contains(name); }))
      continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    for (auto& [attribute, body] : node.bodies) needed.merge(prune(body));
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  return needed;
}

std::optional<nd::DataType> findDataType(int64_t number) {
  return number >= 0 && number < std::ssize(kDataTypes) ? kDataTypes.at(number) : std::nullopt;
}

int64_t numberOf(nd::DataType dtype) { return std::ranges::find(kDataTypes, dtype) - kDataTypes.begin(); }

}  // namespace dl4cpp::interop::onnx
