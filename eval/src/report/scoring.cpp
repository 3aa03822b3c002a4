#include "dl4cpp/eval/internal/scoring.h"

namespace dl4cpp::eval {
namespace {

nd::Tensor maskFor(const data::MultiDataSet& batch, size_t output, const nd::Tensor& predictions) {
  if (batch.labelsMask(output).defined() || predictions.rank() != 3) return batch.labelsMask(output);
  for (const nd::Tensor& mask : batch.featuresMasks) {
    if (mask.defined() && mask.shape() == nd::Shape{predictions.dim(0), predictions.dim(2)}) return mask;
  }
  return {};
}

}  // namespace

Scored Scored::of(const data::Preprocessing& preprocessing, const data::BatchOutputs& evaluated, size_t output) {
  const auto inUsersUnits = [&](const nd::Tensor& values) {
    if (preprocessing.outputs().at(output).task != data::Task::Regression) return values;
    return preprocessing.revertLabels(values.castTo(nd::DataType::Float64), output);
  };
  const nd::Tensor& predictions = evaluated.outputs.at(output);
  return {inUsersUnits(evaluated.batch.labels.at(output)), inUsersUnits(predictions),
          maskFor(evaluated.batch, output, predictions), evaluated.batch.metadata};
}

Decision decisionOf(const data::Preprocessing& preprocessing, size_t output) {
  const data::OutputSignature& stated = preprocessing.signature().outputs.at(output);
  const std::vector<std::string>& names = preprocessing.outputs().at(output).names;
  Decision decision;
  if (stated.threshold) decision.threshold = *stated.threshold;
  if (!names.empty() && stated.positive == names[0]) decision.positive = 0;
  return decision;
}

EvaluationSuite suiteFor(const data::Preprocessing& preprocessing, size_t output) {
  const data::OutputInfo& info = preprocessing.outputs().at(output);
  // Two classes that share one unit have two names even so, and a lone name says nothing about the other class.
  const bool named = info.task != data::Task::Classification || info.names.size() > 1;
  return EvaluationSuite(info.task, named ? info.names : std::vector<std::string>(), decisionOf(preprocessing, output));
}

}  // namespace dl4cpp::eval
