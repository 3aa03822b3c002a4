#include "network/summary.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::nn {
namespace {

using Row = std::vector<std::string>;

/// The first row is the heading, and the last column is set to the right.
std::string table(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], characterCount(row[i]));
  }
  std::vector<std::string> lines;
  for (Row row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i].insert(i + 1 == row.size() ? 0 : row[i].size(), widths[i] - characterCount(row[i]), ' ');
    }
    lines.push_back(join(row, "  "));
  }
  const std::string rule(characterCount(lines[0]), '-');
  lines.insert(lines.begin() + 1, rule);
  return str(join(lines, "\n"), '\n', rule, '\n');
}

/// Gives the parts of a layer, looking through any wrappers.
std::vector<LayerInfo> partsOf(const Bindings& bindings) {
  std::vector<LayerInfo> parts;
  for (const Bindings& nested : bindings.nested) {
    if (!nested.prefix.ends_with('.')) return partsOf(nested);
    LayerInfo& part = parts.emplace_back(nested.info);
    part.name = nested.prefix.substr(0, nested.prefix.size() - 1);
    part.parts = partsOf(nested);
  }
  return parts;
}

/// Gives the layers in the order of the config, which reads better than the breadth-first order does.
std::vector<LayerInfo> inConfigOrder(const Topology& topology) {
  std::vector<LayerInfo> described = describeLayers(topology);
  std::vector<LayerInfo> layers(described.size());
  for (size_t i = 0; i < layers.size(); ++i) layers[topology.stages[i].vertex] = std::move(described[i]);
  return layers;
}

/// Of the copies that `repeat` makes, only the first is spelled out.
void addRows(std::vector<Row>& rows, const LayerInfo& layer, const std::string& margin, const std::string& below,
             bool withParts = true) {
  rows.push_back({margin + layer.name, layer.type, join(layer.inputs), toString(layer.output),
                  layer.activation ? toString(*layer.activation) : "", grouped(layer.numParams)});
  for (size_t i = 0; withParts && i < layer.parts.size(); ++i) {
    addRows(rows, layer.parts[i], below + "  ", below + "  ", layer.parts[i].name != str(i + 1) || i == 0);
  }
}

}  // namespace

std::vector<LayerInfo> describeLayers(const Topology& topology) {
  std::vector<LayerInfo> layers;
  std::vector<size_t> positions(topology.stages.size());
  for (const Stage& stage : topology.stages) {
    const Vertex& vertex = topology.vertexOf(stage);
    positions[stage.vertex] = layers.size();
    layers.push_back(
        {vertex.name, typeNameOf(*vertex.layer), vertex.inputs, stage.output, stage.layer->outputActivation()});
    if (!stage.isShared) layers.back().parts = partsOf(stage.bindings);
    if (const Loss* loss = stage.layer->lossFunction()) layers.back().loss = *loss;
  }
  for (const Slot& slot : topology.slots) {
    LayerInfo& layer = layers[positions[slot.vertex]];
    layer.parameters.push_back(slot.parameter);
    layer.numParams += nd::elementCount(slot.parameter.shape);
    layer.frozen = slot.frozen && (layer.frozen || layer.parameters.size() == 1);
  }
  return layers;
}

double storageBytes(const Topology& topology) {
  const nd::DataType dtype = topology.config.dataType;
  double bytes = 0;
  for (const Slot& slot : topology.slots) {
    // The updater's state, and the remainder of a half, have the compute dtype.
    int64_t arrays = slot.isTrained() ? std::ssize(slot.updater()->state()) : 0;
    if (nd::isHalf(dtype) && !slot.frozen) ++arrays;
    const auto each = static_cast<double>(nd::sizeOf(dtype) + (arrays * nd::sizeOf(topology.computeType())));
    bytes += static_cast<double>(nd::elementCount(slot.parameter.shape)) * each;
  }
  return bytes;
}

eval::Diagram diagramOf(const Topology& topology) {
  eval::Diagram diagram;
  for (const auto& [name, type] : topology.config.model.inputs)
    diagram.boxes.push_back({name, "input", toString(type)});
  for (const LayerInfo& layer : inConfigOrder(topology)) {
    const std::vector<size_t>& sources = topology.sources[diagram.boxes.size() - topology.numInputs()];
    eval::Diagram::Box& box = diagram.boxes.emplace_back(layer.name, layer.type, toString(layer.output), sources);
    const bool isRepeated = !layer.parts.empty() && layer.parts[0].name == "1";
    if (isRepeated) box.type += str(" × ", layer.parts.size());
    for (const LayerInfo& part : isRepeated ? layer.parts[0].parts : layer.parts) box.parts.push_back(part.name);
  }
  return diagram;
}

std::string summarize(const Topology& topology) {
  const Architecture& model = topology.config.model;
  std::vector<Row> rows{{"Layer", "Type", "Inputs", "Output", "Activation", "Parameters"}};
  std::vector<LayerInfo> layers;
  for (const auto& [name, type] : model.inputs) layers.push_back({.name = name, .type = "input", .output = type});
  std::ranges::move(inConfigOrder(topology), std::back_inserter(layers));
  const std::vector<eval::Diagram::Margin> margins = diagramOf(topology).margins();
  rows[0][0].insert(0, characterCount(margins[0].beside), ' ');
  for (size_t i = 0; i < layers.size(); ++i) addRows(rows, layers[i], margins[i].beside, margins[i].below);

  int64_t trained = 0;
  for (const Slot& slot : topology.slots) trained += slot.isTrained() ? nd::elementCount(slot.parameter.shape) : 0;
  return str(table(rows), "Parameters: ", grouped(topology.numParams()), " (", grouped(trained), " trained) in ",
             topology.config.dataType, "; ", byteSize(storageBytes(topology)), " with the updater's state\n");
}

}  // namespace dl4cpp::nn
