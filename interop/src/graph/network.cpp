#include <algorithm>

#include "dl4cpp/interop/graph_network.h"
#include "dl4cpp/nd/internal/graph_parts.h"
#include "dl4cpp/nn/layers/core.h"
#include "graph/graph_layer.h"
#include "graph/weights.h"

namespace dl4cpp::interop {
namespace {

constexpr int64_t kMaxColours = 4;

std::optional<bool> statesChannelsLast(const GraphPart& part, const std::string& name) {
  for (const auto& [own, layout] : part.layouts) {
    if (own == name) return layout == data::Layout::ChannelsLast;
  }
  return std::nullopt;
}

nn::InputType inputTypeOf(const nd::Graph& graph, const GraphPart& part, const std::string& name) {
  nd::Shape shape = graph.shapeOf(name).value_or(nd::Shape());
  nd::require(!shape.empty() && shape.size() <= 5,
              "to be trained, a graph's inputs need a batch axis and at most four more, "
              "but ",
              quote(name), " has ", shape.empty() ? "no such shape" : str("the shape ", shape), '.');
  if (shape.size() == 1) return nn::InputType::feedForward(1);
  const auto isColours = [](int64_t size) { return size > 0 && size <= kMaxColours; };
  const bool last =
      shape.size() > 2 &&
      statesChannelsLast(part, name).value_or(shape.size() == 3 || (isColours(shape.back()) && !isColours(shape[1])));
  if (last) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return {shape[1], {shape.begin() + 2, shape.end()}, last};
}

std::set<std::string> namesBehind(const nd::Graph& graph, const std::string& output) {
  std::set<std::string> names;
  for (const nd::GraphNode& node : nd::nodesBehind(graph, output)) names.insert(node.inputs.begin(), node.inputs.end());
  return names;
}

}  // namespace

std::vector<std::string> parametersOf(const nd::Graph& graph, const GraphPart& part) {
  const std::string output = graph.nameOf(graph[part.output]);
  std::set<std::string> chosen = weightsBehind(graph, output);
  std::vector<std::string> known;
  std::ranges::copy_if(namesBehind(graph, output), std::back_inserter(known),
                       [&, arrays = graph.constants()](const std::string& name) {
                         return chosen.contains(name) ||
                                (std::ranges::count(arrays, name) > 0 && nd::isFloating(graph.dtypeOf(name).value()));
                       });
  for (const auto* names : {&part.parameters, &part.buffers}) {
    for (const std::string& name : *names) {
      if (std::ranges::count(known, name) == 0) throw InputError(unknownName("constant", name, known));
    }
  }
  chosen.insert(part.parameters.begin(), part.parameters.end());
  for (const std::string& name : part.buffers) chosen.erase(name);
  return {chosen.begin(), chosen.end()};
}

nn::ComputationGraph networkOf(const nd::Graph& graph, const GraphPart& part) {
  const std::string output = graph.nameOf(graph[part.output]);
  GraphLayer::Description layer{.weights = parametersOf(graph, part)};
  if (part.freezeThrough)
    std::ranges::set_intersection(layer.weights, namesBehind(graph, *part.freezeThrough),
                                  std::back_inserter(layer.frozen));
  const nd::Graph ops = nd::extract(graph, output, layer.weights);
  layer.graph = toJsonLine(nd::toTree(ops));

  nn::GraphConfig config;
  for (const std::string& name : ops.placeholders()) {
    if (std::ranges::binary_search(layer.weights, name)) continue;
    nd::require(graph.dtypeOf(name) != nd::DataType::String, "a graph that takes strings, as this does in ",
                quote(name),
                ", cannot be trained. If dl4cpp wrote it, start from its run, or from an export with --bare.");
    const nn::InputType type = inputTypeOf(graph, part, name);
    if (graph.dtypeOf(name) == nd::DataType::Float64) config.dataType = nd::DataType::Float64;
    config.model.inputs.emplace_back(name, type);
    layer.inputs.push_back(name);
    if (type.channelsLast) layer.channelsLast.push_back(name);
  }
  nd::require(!layer.inputs.empty(), quote(output), " depends on no input.");
  // A sequence nearly always has its features last, and an image is laid out as the input is.
  const nn::InputType& first = config.model.inputs[0].second;
  const bool isImage = graph.shapeOf(output).value_or(nd::Shape()).size() > 3;
  if (statesChannelsLast(part, output).value_or(!isImage || first.channelsLast)) layer.channelsLast.push_back(output);

  nn::NamedTensors parameters;
  for (size_t i = 0; i < layer.weights.size(); ++i) parameters[str("graph_W", i)] = graph.array(layer.weights[i]);
  const nn::AnyLayer whole = GraphLayer(layer);
  config.model.layers.push_back(
      {"graph", layer.frozen == layer.weights ? nn::AnyLayer(nn::Frozen(whole)) : whole, layer.inputs});
  return {config, parameters};
}

}  // namespace dl4cpp::interop
