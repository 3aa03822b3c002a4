#include <algorithm>

#include "dl4cpp/nn/layers/vertices.h"
#include "model/engine.h"

namespace dl4cpp::run {
namespace {

/// Returns the network with `layer` as its one output. The compiler leaves out the layers that do not lead to it.
nn::ComputationGraph cutAt(const nn::ComputationGraph& network, const std::string& layer) {
  const std::vector<nn::LayerInfo>& layers = network.layers();
  const auto found = std::ranges::find(layers, layer, &nn::LayerInfo::name);
  if (found == layers.end()) {
    std::vector<std::string> names;
    std::ranges::transform(layers, std::back_inserter(names), &nn::LayerInfo::name);
    throw InputError({.name = layer}, unknownName("layer", layer, names));
  }
  nn::GraphConfig config = network.config();
  config.model.outputs = {layer};
  config.model.channelsLastOutputs.clear();
  if (found->output.extent.size() > 1) {
    config.model.outputs = {layer + " flattened"};
    config.model.layers.push_back({.name = config.model.outputs[0], .layer = nn::Flatten(), .inputs = {layer}});
    config.model.parameterOrder.clear();
  }
  return {config, network.paramTable()};
}

}  // namespace

Model Model::withOutput(const std::string& name) const {
  data::Signature cut = signature();
  cut.outputs = {{.name = name, .task = data::Task::Regression, .scaling = data::Scaling()}};
  if (graph() != nullptr) {
    cut.outputs[0].layout = data::Layout::ChannelsLast;
    return Model(engineFor(*graph(), std::move(cut)));
  }
  nn::ComputationGraph inner = cutAt(*network(), name);
  cut.outputs[0].name = inner.config().model.outputs[0];
  cut.outputs[0].layout = data::Layout::ChannelsFirst;
  inner.setPreprocessing(data::Preprocessing(std::move(cut)));
  return Model(std::move(inner));
}

}  // namespace dl4cpp::run
