#include "model/evaluation.h"

#include <algorithm>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/eval/internal/scoring.h"
#include "model/by_length.h"
#include "model/engine.h"

namespace dl4cpp::run {
namespace {

/// Shuffling the columns takes about so many multiplications with weights, and so many examples, at most.
constexpr double kBudget = 2e10;
constexpr double kMaxPasses = 1 << 16;
/// Scoring one output takes about as long as so many multiplications.
constexpr int64_t kCostOfOutput = 500;

int64_t affordablePasses(const Model& model, const data::Preprocessing& preprocessing) {
  const data::Signature& signature = preprocessing.signature();
  const int64_t weights = model.network() != nullptr ? model.network()->numParams() : 1 << 24;
  const int64_t steps = signature.window ? signature.window->length : signature.sequence ? 100 : 1;
  return static_cast<int64_t>(std::min(
      kMaxPasses,
      kBudget / static_cast<double>(1 + weights * steps + kCostOfOutput * preprocessing.outputs().at(0).size)));
}

nd::Tensors outputsInOnePass(const nn::ComputationGraph& network, const data::Signature& signature,
                             const data::MultiDataSet& batch) {
  const std::vector<data::OutputSignature>& outputs = signature.outputs;
  const auto hasQuantiles = [](const data::OutputSignature& output) { return !output.quantiles.empty(); };
  if (std::ranges::all_of(outputs, hasQuantiles) && !outputs.empty())
    return network.output(batch.features, batch.featuresMasks);
  nd::Tensors answers = network.expectedLabels(batch.features, batch.featuresMasks);
  // The signature itself takes the median from among quantiles.
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (hasQuantiles(outputs[i])) answers.at(i) = network.output(batch.features, batch.featuresMasks)[i];
  }
  return answers;
}

}  // namespace

eval::Report reportOn(const Model& model, const data::Preprocessing& preprocessing, const data::Part& examples,
                      eval::Assessor::Training training) {
  eval::Report report(preprocessing);
  const nn::ComputationGraph* network = model.network();
  report.modelSummary = network != nullptr ? network->summary() : model.graph()->summary();
  if (network != nullptr) report.modelDiagram = network->config().diagram();
  if (network != nullptr) report.facts = {{"Parameters", grouped(network->numParams())}};
  if (!examples.batches) return report;
  report.trainedOn = examples.trainedOn;
  if (examples.trainedOn > 0) report.facts.emplace_back("Not held out", counted(examples.trainedOn, "example"));

  const auto forward = [&](const data::MultiDataSet& batch) { return model.engine().forward(batch); };
  eval::Assessor assessor(preprocessing, forward, {examples.examples, affordablePasses(model, preprocessing)},
                          std::move(training));
  for (examples.batches->seek(0, 0); examples.batches->hasNext();) {
    const data::MultiDataSet batch = examples.batches->next();
    const data::BatchOutputs evaluated = preprocessing.forEvaluation(batch, forward(batch));
    report.eval(evaluated);
    assessor.eval(batch, evaluated);
  }
  report.assessment = assessor.finish(report.outputs().at(0), examples.trainedOn);
  return report;
}

bool embeds(const nn::ComputationGraph& network) {
  return std::ranges::any_of(network.layers(),
                             [](const nn::LayerInfo& layer) { return layer.loss && (*layer.loss)->embeds(); });
}

data::Part wholeOf(const data::Part& part, const TrainConfig& config) {
  return part.batches ? part.rebatch({.batchSize = config.batchSize}, {}) : data::Part();
}

TrainConfig forScoring(TrainConfig config, const data::Splits& data) {
  if (gainsByLength(data.preprocessing.signature())) config.batchSize = kTextsSorted;
  return config;
}

nd::Tensors outputsOf(const nn::ComputationGraph& network, const data::Signature& signature,
                      const data::MultiDataSet& batch) {
  const auto inOnePass = [&](const data::MultiDataSet& set) { return outputsInOnePass(network, signature, set); };
  return gainsByLength(signature) ? forwardByLength(batch, inOnePass) : inOnePass(batch);
}

eval::EvaluationSuite suiteOn(const nn::ComputationGraph& network, const data::Part& examples) {
  const data::Preprocessing& preprocessing = network.preprocessing().value();
  eval::EvaluationSuite suite = eval::suiteFor(preprocessing);
  for (examples.batches->seek(0, 0); examples.batches->hasNext();) {
    data::MultiDataSet batch = examples.batches->next();
    const nd::Tensors outputs = outputsOf(network, preprocessing.signature(), batch);
    eval::Scored::of(preprocessing, preprocessing.forEvaluation(std::move(batch), outputs)).addTo(suite);
  }
  return suite;
}

}  // namespace dl4cpp::run
