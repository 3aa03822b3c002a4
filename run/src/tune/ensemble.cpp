#include "tune/ensemble.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/eval/internal/scoring.h"
#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/output.h"
#include "dl4cpp/nn/layers/vertices.h"
#include "model/evaluation.h"
#include "tune/attempt.h"

namespace dl4cpp::run {
namespace {

/// More members are safer than the validation set can show, so their mean may do worse there by this share over the
/// root of its size: 1.5% on 400 examples.
constexpr double kTolerance = 0.3;

/// Gives the mean the members' loss, so that the network can be scored and trained further.
nn::AnyLayer lossLayerFor(const nn::LayerInfo& output) {
  const nn::Loss& loss = output.loss.value();
  const nn::Activation identity = nn::Activation::Identity;
  switch (output.output.kind()) {
    case nn::InputType::Kind::FeedForward:
      return nn::LossLayer(loss).activation(identity);
    case nn::InputType::Kind::Recurrent:
      return nn::RnnLossLayer(loss).activation(identity);
    case nn::InputType::Kind::Convolutional:
      return nn::CnnLossLayer(loss).activation(identity);
    default:
      return nn::Cnn3DLossLayer(loss).activation(identity);
  }
}

const nn::LayerInfo& layerOf(const nn::ComputationGraph& network, const std::string& name) {
  return *std::ranges::find(network.layers(), name, &nn::LayerInfo::name);
}

}  // namespace

bool canAverage(const nn::ComputationGraph& network) {
  const std::vector<std::string>& names = network.config().model.outputs;
  const std::vector<data::OutputInfo>& outputs = network.preprocessing().value().outputs();
  for (size_t i = 0; i < std::min(names.size(), outputs.size()); ++i) {
    const nn::LayerInfo& layer = layerOf(network, names[i]);
    const bool amounts = outputs[i].task == data::Task::Regression && outputs[i].quantiles.empty();
    if (!layer.loss || (amounts && (*layer.loss)->labelSize(layer.output.size) != layer.output.size)) return false;
  }
  return names.size() == outputs.size();
}

size_t ensembleSize(const std::vector<nn::ComputationGraph>& members, const data::Part& validation,
                    eval::Metric metric) {
  if (members.size() == 1) return 1;
  const data::Preprocessing& preprocessing = members[0].preprocessing().value();
  std::vector<eval::EvaluationSuite> suites;
  while (suites.size() < members.size()) suites.push_back(eval::suiteFor(preprocessing));
  for (validation.batches->seek(0, 0); validation.batches->hasNext();) {
    data::MultiDataSet batch = validation.batches->next();
    batch.metadata = {};
    nd::Tensor sum;
    for (size_t i = 0; i < members.size(); ++i) {
      const nd::Tensor output =
          outputsOf(members[i], preprocessing.signature(), batch)[0].castTo(nd::DataType::Float64);
      sum = i == 0 ? output : sum + output;
      eval::Scored::of(preprocessing, preprocessing.forEvaluation(batch, {sum / static_cast<double>(i + 1)}))
          .addTo(suites[i]);
    }
  }
  std::vector<double> errors;
  for (const eval::EvaluationSuite& suite : suites) errors.push_back(errorOf(metric, suite.value(metric)));
  size_t size = errors.size();
  const double tolerance = kTolerance / std::sqrt(static_cast<double>(validation.examples));
  while (size > 1 && errors[size - 1] > (1 + tolerance) * std::ranges::min(errors)) --size;
  return size;
}

nn::ComputationGraph averageOf(std::vector<nn::ComputationGraph> members) {
  if (members.size() == 1) return std::move(members[0]);
  nn::GraphConfig merged = members[0].config().resolved();
  nn::Architecture& model = merged.model;
  model.defaults = {.updater = model.defaults.updater};
  model.layers.clear();
  model.parameterOrder.clear();

  nn::NamedTensors parameters;
  std::vector<std::vector<std::string>> outputs(model.outputs.size());
  for (size_t i = 0; i < members.size(); ++i) {
    const auto renamed = [&](const std::string& name) {
      const bool isInput = std::ranges::any_of(model.inputs, [&](const auto& input) { return input.first == name; });
      return isInput ? name : str("member_", i, '_', name);
    };
    const nn::Architecture own = members[i].config().resolved().model;
    for (nn::Vertex vertex : own.layers) {
      vertex.name = renamed(vertex.name);
      std::ranges::transform(vertex.inputs, vertex.inputs.begin(), renamed);
      if (const auto* shared = dynamic_cast<const nn::Shared*>(&*vertex.layer))
        vertex.layer = nn::Shared(renamed(shared->original()));
      for (auto& [parameter, tie] : vertex.ties) tie.layer = renamed(tie.layer);
      model.layers.push_back(std::move(vertex));
    }
    for (size_t k = 0; k < outputs.size(); ++k) outputs[k].push_back(renamed(own.outputs.at(k)));
    for (const auto& [name, values] : std::as_const(members[i]).paramTable())
      parameters[str("member_", i, '_', name)] = values;
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    const std::string& name = model.outputs[k];
    model.layers.push_back({name + "_mean", nn::ElementWise(nn::ElementWise::Op::Average), outputs[k]});
    model.layers.push_back({name, lossLayerFor(layerOf(members[0], name)), {name + "_mean"}});
  }
  nn::ComputationGraph network(merged, parameters);
  network.setPreprocessing(members[0].preprocessing());
  return network;
}

}  // namespace dl4cpp::run
