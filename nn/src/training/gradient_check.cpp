#include "dl4cpp/nn/gradient_check.h"

#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/model_data.h"
#include "inference/as_function.h"
#include "network/graph_impl.h"

namespace dl4cpp::nn {

nd::GradientCheck checkGradients(const AnyLayer& layer, const InputTypes& inputs,
                                 const nd::GradientCheckConfig& config) {
  constexpr int64_t kExamples = 3;
  GraphBuilder builder;
  for (size_t i = 0; i < inputs.size(); ++i) builder.addInput(str("input_", i), inputs[i]);
  const ComputationGraph graph(builder.dataType(nd::DataType::Float64).addLayer("layer", layer).build());
  const Network& net = graph.impl().network;

  // The noise moves the parameters off the zeros and ones that many start at, where a wrong gradient may look right.
  nd::Random random(1);
  nd::Tensors point = randomBatches(graph.config(), kExamples, 1)[0].features;
  for (const nd::Tensor& parameter : net.parameters) {
    point.push_back(parameter + random.uniform(parameter.shape(), 0, 0.2, parameter.dtype()));
  }
  const auto function = [&](const nd::Tensors& given) {
    const auto parameters = given.begin() + std::ssize(inputs);
    return nd::randomProjection(applyLayers(net.topology, {parameters, given.end()}, {given.begin(), parameters}));
  };
  nd::GradientCheck check = nd::checkGradients(function, point, config);
  for (nd::GradientCheck::Failure& failure : check.failures) {
    if (failure.input >= std::ssize(inputs))
      failure.name = net.topology.slots[failure.input - inputs.size()].parameter.name;
  }
  return check;
}

nd::GradientCheck checkGradients(const Activation& activation, const nd::GradientCheckConfig& config) {
  return checkGradients(ActivationLayer(activation), {InputType::feedForward(32)}, config);
}

}  // namespace dl4cpp::nn
