#include "inference/as_function.h"

#include <algorithm>

#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/nd/internal/active_body.h"
#include "dl4cpp/nd/op.h"
#include "dl4cpp/nn/internal/tracing.h"
#include "network/graph_impl.h"

namespace dl4cpp::nn {
namespace {

/// A network as a node of a graph, which may not know its shapes until it runs. Its inputs are the parameters, the
/// network's inputs, and any masks.
const nd::Op kNetwork({
    .name = "network",
    .inputs = -1,
    .optionalInputs = std::numeric_limits<int>::max(),
    .outputs = -1,
    .expand =
        [](const nd::Tensors& given, const nd::Attributes& attributes) {
          const Topology topology(fromNode<GraphConfig>(parseSavedJson(attributes.text("config"))));
          const auto slots = std::ssize(topology.slots);
          const auto inputs = std::ssize(topology.config.model.inputs);
          nd::require(std::ssize(given) >= slots + inputs, "needs ", slots, " parameters and ", inputs, " inputs");
          const auto features = given.begin() + slots;
          for (int64_t i = 0; i < slots; ++i) {
            nd::require(given[i].defined(), "a parameter is absent");
            nd::requireShape(topology.slots[i].name, given[i], topology.slots[i].parameter.shape);
          }
          return applyLayers(topology, {given.begin(), features}, {features, features + inputs},
                             {features + inputs, given.end()});
        },
});

nd::Tensors addNetworkNode(const Network& net, nd::Tensors parameters, const nd::Tensors& inputs,
                           const nd::Tensors& masks) {
  std::ignore = net.layout.of(inputs, masks);  // This checks their numbers.
  parameters.insert(parameters.end(), inputs.begin(), inputs.end());
  parameters.insert(parameters.end(), masks.begin(), masks.end());
  return nd::apply(kNetwork, std::move(parameters),
                   {{"config", toJsonLine(toNode(net.topology.config))}, {"outputs", net.topology.outputs.size()}});
}

}  // namespace

nd::Tensors applyLayers(const Topology& topology, const nd::Tensors& parameters, const nd::Tensors& inputs,
                        const nd::Tensors& masks) {
  Variables variables;
  nd::Random random(topology.config.seed);
  const nd::Tensors arguments = ArgumentLayout(topology).of(inputs, masks);
  return outputsOf(topology, runForward(topology, parameters, {}, variables, arguments, {.random = &random}));
}

nd::Tensors ComputationGraph::operator()(const nd::Tensors& inputs, const nd::Tensors& masks) const {
  const auto symbolic = std::ranges::find_if(inputs, &nd::Tensor::isSymbolic);
  // Within a body, even the output for a constant must follow the parameters.
  if (nd::Tracer* tracer = symbolic == inputs.end() ? nd::activeTracer() : nd::tracerOf(*symbolic)) {
    nd::retraceAfter(impl_->network.token);
    return traceOutputs(*this, *tracer, inputs, masks);
  }
  if (symbolic == inputs.end()) return output(inputs, masks);
  return addNetworkNode(impl_->network, impl_->network.parameters, inputs, masks);
}

nd::Tensors ComputationGraph::addTo(nd::Graph& graph, const std::string& name, const nd::Tensors& inputs) const {
  const Network& net = impl_->network;
  nd::Tensors parameters;
  for (size_t i = 0; i < net.parameters.size(); ++i) {
    const Slot& slot = net.topology.slots[i];
    const std::string own = str(name, '/', slot.name);
    parameters.push_back(graph.contains(own) ? graph[own]
                         : slot.isTrained()  ? graph.variable(own, net.parameters[i])
                                             : graph.constant(own, net.parameters[i]));
  }
  return addNetworkNode(net, std::move(parameters), inputs, {});
}

}  // namespace dl4cpp::nn
