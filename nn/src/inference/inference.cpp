#include "inference/inference.h"

#include <algorithm>

#include "dl4cpp/nn/internal/tracing.h"
#include "network/graph_impl.h"
#include "network/traced_pass.h"

namespace dl4cpp::nn {
namespace {

nd::Function compilePenalty(const Network& net) {
  return nd::Function([&net](nd::Tracer& tracer, const nd::Tensors& /*inputs*/) {
    std::vector<size_t> trained;
    for (size_t i = 0; i < net.parameters.size(); ++i) {
      const Slot& slot = net.topology.slots[i];
      if (slot.isTrained() && ForwardMode().reaches(slot)) trained.push_back(i);
    }
    Variables variables(tracer);
    return nd::Tensors{net.optimizer.penalty(variables, trained)};
  });
}

}  // namespace

Inference::Functions::Functions(const Network& net)
    : output(TracedPass::compile(net, &TracedPass::outputs)),
      timeStep(TracedPass::compile(net, &TracedPass::outputs, {.carriesState = true})),
      activations{TracedPass::compile(net, &TracedPass::activations),
                  TracedPass::compile(net, &TracedPass::activations, {.training = true, .takesKey = true})},
      score{TracedPass::compile(net, &TracedPass::score, {.scoring = true}),
            TracedPass::compile(net, &TracedPass::score, {.training = true, .scoring = true, .takesKey = true})},
      lossSum(
          TracedPass::compile(net, &TracedPass::lossSum,
                              {.scoring = true, .carriesState = net.topology.config.model.tbpttLength.has_value()})),
      outputsAndLossSum(TracedPass::compile(net, &TracedPass::outputsAndLossSum, {.scoring = true})),
      penalty(compilePenalty(net)),
      scoreExamples(TracedPass::compile(net, &TracedPass::scoreExamples, {.scoring = true})),
      errorGradients(TracedPass::compile(net, &TracedPass::activationGradients, {.separatesLayers = true})),
      lossGradients(
          TracedPass::compile(net, &TracedPass::activationGradients, {.scoring = true, .separatesLayers = true})) {}

nd::Tensors ComputationGraph::output(const nd::Tensors& inputs, const nd::Tensors& masks) const {
  return impl_->inference.functions.output(impl_->network.layout.of(inputs, masks));
}

nd::Tensors ComputationGraph::output(const data::MultiDataSet& batch) const {
  nd::Tensors arguments = impl_->network.layout.of(batch.features, batch.featuresMasks);
  impl_->network.layout.putLabels(arguments, {}, batch.labelsMasks);
  return impl_->inference.functions.output(arguments);
}

nd::Tensor ComputationGraph::outputSingle(const nd::Tensor& input, const nd::Tensor& mask) const {
  if (const auto& names = config().model.outputs; names.size() != 1) {
    throw InputError(str("outputSingle is for one output, but the network has ", join(names), ". Call output."));
  }
  return output(nd::Tensors{input}, {mask})[0];
}

nd::Tensors ComputationGraph::expectedLabels(const nd::Tensors& inputs, const nd::Tensors& masks) const {
  return expectedLabelsOf(*this, output(inputs, masks));
}

NamedTensors ComputationGraph::feedForward(const nd::Tensors& inputs, const nd::Tensors& masks, bool training) const {
  nd::Tensors arguments = impl_->network.layout.of(inputs, masks);
  if (training) arguments = impl_->network.withNewKey(std::move(arguments), TrainingCall::FeedForward);
  const nd::Tensors values = impl_->inference.functions.activations[training ? 1 : 0](arguments);
  NamedTensors named;
  for (size_t i = 0; i < values.size(); ++i) named[impl_->network.topology.nameOf(i)] = values[i];
  return named;
}

nd::Tensors ComputationGraph::rnnTimeStep(const nd::Tensors& inputs) {
  const Network& net = impl_->network;
  nd::Tensors& state = impl_->inference.rnnState;
  nd::Tensors arguments = net.layout.of(inputs, {});
  bool singleStep = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputType& type = config().model.inputs[i].second;
    if (!type.isSequence() || !inputs[i].defined() || inputs[i].rank() != 2 || inputs[i].dim(1) != type.size) continue;
    arguments[ArgumentLayout::features(i)] = inputs[i].expandDims(type.channelsLast ? 1 : 2);
    singleStep = true;
  }
  std::ranges::copy(state, arguments.end() - std::ssize(state));

  nd::Tensors outputs = impl_->inference.functions.timeStep(arguments);
  state.assign(outputs.end() - std::ssize(state), outputs.end());
  outputs.resize(net.topology.outputs.size());
  for (size_t i = 0; singleStep && i < outputs.size(); ++i) {
    const int64_t time = net.topology.isChannelsLast(i) ? 1 : 2;
    if (outputs[i].rank() == 3 && outputs[i].dim(time) == 1) outputs[i] = outputs[i].select(time, 0);
  }
  return outputs;
}

void ComputationGraph::rnnClearPreviousState() { std::ranges::fill(impl_->inference.rnnState, nd::Tensor()); }

NamedTensors ComputationGraph::rnnGetPreviousState() const {
  const nd::Tensors& state = impl_->inference.rnnState;
  NamedTensors named;
  for (size_t i = 0; i < state.size(); ++i) {
    if (state[i].defined()) named[impl_->network.topology.states[i]] = state[i].dup();
  }
  return named;
}

void ComputationGraph::rnnSetPreviousState(const NamedTensors& state) {
  const std::vector<std::string>& names = impl_->network.topology.states;
  nd::Tensors next(names.size());
  for (const auto& [name, value] : state) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw InputError(unknownName("state", name, names));
    next[found - names.begin()] = value.castTo(dataType()).dup();
  }
  impl_->inference.rnnState = std::move(next);
}

}  // namespace dl4cpp::nn
