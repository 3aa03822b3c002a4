#include "dl4cpp/nn/internal/tracing.h"

#include <algorithm>

#include "network/graph_impl.h"
#include "network/traced_pass.h"

namespace dl4cpp::nn {

nd::Tensors traceOutputs(const ComputationGraph& network, nd::Tracer& tracer, const nd::Tensors& inputs,
                         const nd::Tensors& masks) {
  const Network& net = network.impl().network;
  return TracedPass(net, tracer, net.layout.of(inputs, masks), {}).outputs();
}

nd::Tensors expectedLabelsOf(const ComputationGraph& network, nd::Tensors outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto layer = std::ranges::find(network.layers(), network.config().model.outputs[i], &LayerInfo::name);
    if (layer == network.layers().end() || !layer->loss) continue;
    const int64_t channels = network.impl().network.topology.isChannelsLast(i) ? -1 : 1;
    outputs[i] = (*layer->loss)->expectedLabels(outputs[i].moveAxis(channels, 1)).moveAxis(1, channels);
  }
  return outputs;
}

std::function<nd::Tensor(const data::MultiDataSet&)> frozenFeaturesOf(const ComputationGraph& network) {
  const Network& net = network.impl().network;
  if (!net.topology.frozenFeatures) return {};
  return [&net, function = TracedPass::compile(net, &TracedPass::frozenFeatures)](const data::MultiDataSet& batch) {
    return function(net.layout.of(batch.features, batch.featuresMasks))[0];
  };
}

}  // namespace dl4cpp::nn
