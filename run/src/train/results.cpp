#include "train/results.h"

#include <cmath>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/nn/model_data.h"
#include "model/evaluation.h"
#include "report/linear_baseline.h"

namespace dl4cpp::run {
namespace {

/// So many training examples, or values in them, show whether the model does far better there.
constexpr int64_t kTrainingExamples = 1024;
constexpr int64_t kTrainingCells = 1 << 20;

eval::Assessor::Training trainingOf(const nn::ComputationGraph& network, const Config& config, const Course& course,
                                    const data::Splits& data) {
  eval::Assessor::Training training{
      .examples = sampleOf(data.train, forScoring(config.train, data).batchSize, kTrainingExamples, kTrainingCells),
      .validated = !course.epochs.empty() && course.epochs[0].validationScore,
      .crossValidated = config.data.value().folds.has_value(),
      .keptBest = course.bestEpoch.has_value(),
      .linear = linearBaseline(data.preprocessing, nn::modelHints(network.config()), data.train)};
  for (const EpochResult& epoch : course.epochs) training.scores.push_back(epoch.validationScore.value_or(epoch.score));
  return training;
}

}  // namespace

TrainResult resultOf(const Model& model, const Config& config, const Course& course, const data::Splits& data,
                     Observer& observer) {
  const nn::ComputationGraph& network = *model.network();
  const bool hasLabels = !embeds(network);
  const data::Part heldOut =
      hasLabels ? wholeOf(data.test.batches ? data.test : data.validation, forScoring(config.train, data))
                : data::Part();
  TrainResult result{
      .finished = true,
      .model = model,
      .epochs = course.epochs,
      .report = reportOn(model, network.preprocessing().value(), heldOut,
                         heldOut.batches ? trainingOf(network, config, course, data) : eval::Assessor::Training())};
  eval::Report& report = result.report;
  report.title = config.name;
  report.curves = course.curves();
  report.facts.emplace_back("Trained on", counted(data.train.examples, "example"));
  report.facts.emplace_back("Epochs", grouped(std::ssize(result.epochs)));
  if (course.bestEpoch) report.facts.emplace_back("Best epoch", grouped(*course.bestEpoch));
  if (!heldOut.batches) {
    if (hasLabels && !config.data.value().folds)
      observer.onNote("Nothing was held out to evaluate on. To do so, add `test: {split: 0.2}` to `data`.");
    return result;
  }
  result.evaluatedOn = data.test.batches ? HeldOut::Test : HeldOut::Validation;
  const char* noun = data.test.batches ? "test example" : "validation example";
  report.facts.emplace_back("Evaluated on", counted(heldOut.examples, noun));
  return result;
}

void writeReport(TrainResult& result, double seconds, const RunFolder* folder) {
  result.report.provenance.set("seconds", std::round(100 * seconds) / 100);
  if (folder == nullptr) return;
  if (result.evaluatedOn != HeldOut::None || result.report.crossValidation) return result.report.write(folder->path());
  writeFile(*folder / kReportFile, result.report.html());
}

}  // namespace dl4cpp::run
