#include <algorithm>

#include "network/graph_impl.h"

namespace dl4cpp::nn {
namespace {

std::vector<std::string> valueNames(const Topology& topology) {
  std::vector<std::string> names;
  for (size_t i = 0; i < topology.numInputs() + topology.stages.size(); ++i) names.push_back(topology.nameOf(i));
  return names;
}

/// An input of whole numbers has no gradient, and is left out.
NamedTensors gradientsByName(const Topology& topology, const nd::Tensors& gradients) {
  NamedTensors table;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (gradients[i].defined()) table[topology.nameOf(i)] = gradients[i];
  }
  return table;
}

}  // namespace

NamedTensors ComputationGraph::activationGradients(const nd::Tensors& inputs, const NamedTensors& errors,
                                                   const nd::Tensors& masks) const {
  const Network& net = impl_->network;
  if (errors.empty()) throw InputError("activationGradients: give the error of at least one layer.");
  const std::vector<std::string> names = valueNames(net.topology);
  nd::Tensors arguments = net.layout.of(inputs, masks);
  for (const auto& [name, error] : errors) {
    if (std::ranges::count(names, name) == 0) throw InputError(unknownName("layer", name, names));
    if (!error.defined()) throw InputError(str("the error of ", quote(name), " is absent."));
  }
  for (const std::string& name : names) arguments.push_back(errors.contains(name) ? errors.at(name) : nd::Tensor());
  return gradientsByName(net.topology, impl_->inference.functions.errorGradients(arguments));
}

NamedTensors ComputationGraph::activationGradients(const data::MultiDataSet& batch) const {
  const Network& net = impl_->network;
  NamedTensors table = gradientsByName(net.topology, impl_->inference.functions.lossGradients(net.layout.of(batch)));
  // A loss is computed from what comes before its layer's activation.
  for (const LayerInfo& layer : net.layers) {
    if (layer.loss) table.erase(layer.name);
  }
  return table;
}

}  // namespace dl4cpp::nn
