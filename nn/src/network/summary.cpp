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
  const std::string rule(lines[0].size(), '-');
  lines.insert(lines.begin() + 1, rule);
  return str(join(lines, "\n"), '\n', rule, '\n');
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

std::string summarize(const Topology& topology) {
  const Architecture& model = topology.config.model;
  std::vector<Row> rows{{"Layer", "Type", "Inputs", "Output", "Activation", "Parameters"}};
  for (const auto& [name, type] : model.inputs) rows.push_back({name, "input", "", toString(type), "", "0"});
  // Rows follow the config, which reads better than the breadth-first order does.
  const std::vector<LayerInfo> layers = describeLayers(topology);
  rows.resize(rows.size() + layers.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    const LayerInfo& layer = layers[i];
    rows[1 + model.inputs.size() + topology.stages[i].vertex] = {layer.name,
                                                                 layer.type,
                                                                 join(layer.inputs),
                                                                 toString(layer.output),
                                                                 layer.activation ? toString(*layer.activation) : "",
                                                                 grouped(layer.numParams)};
  }

  int64_t trained = 0;
  for (const Slot& slot : topology.slots) trained += slot.isTrained() ? nd::elementCount(slot.parameter.shape) : 0;
  return str(table(rows), "Parameters: ", grouped(topology.numParams()), " (", grouped(trained), " trained) in ",
             topology.config.dataType, "; ", byteSize(storageBytes(topology)), " with the updater's state\n");
}

}  // namespace dl4cpp::nn
