#include "train/results.h"

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/nn/cluster.h"
#include "model/evaluation.h"
#include "train/ranks.h"

namespace dl4cpp::run {
namespace {

std::vector<eval::Curves> curvesOf(const Run& run) {
  const auto line = [&](const char* name, auto member) {
    eval::Curves::Line result{.name = name};
    for (size_t i = 0; i < run.state.epochs.size(); ++i) {
      if (const std::optional<double> value = run.state.epochs[i].*member) {
        result.x.push_back(static_cast<double>(i + 1));
        result.y.push_back(*value);
      }
    }
    return result;
  };
  std::vector<eval::Curves> curves = {
      {"Score", "epoch", {line("training", &EpochResult::score), line("validation", &EpochResult::validationScore)}},
      {"Accuracy", "epoch", {line("validation", &EpochResult::validationAccuracy)}},
      {"Score", "iteration", {run.scores}},
  };
  for (eval::Curves& plot : curves) std::erase_if(plot.lines, [](const auto& one) { return one.x.empty(); });
  std::erase_if(curves, [](const eval::Curves& plot) { return plot.lines.empty(); });
  return curves;
}

/// Adds what the other ranks have counted.
void mergeRanks(eval::Report& report) {
  if (ranks::count() == 1) return;
  nn::Cluster& world = nn::Cluster::world();
  const std::vector<std::string> counts = world.gather(report.counts());
  for (int64_t rank = 0; rank < world.size(); ++rank) {
    if (rank != world.rank()) report.merge(counts[rank]);
  }
}

}  // namespace

Model takeModel(Run& run, const data::Splits& data, const Temperatures& temperatures) {
  nn::ComputationGraph network = std::move(run.best() != nullptr ? *run.best() : run.network);
  if (network.hasAveragedParams()) network.setParams(network.averagedParams());
  if (run.config.calibrate || !temperatures.empty()) {
    network.setPreprocessing(withTemperatures(
        data.preprocessing,
        temperatures.empty() ? fitTemperatures(network, data.preprocessing, data.validation) : temperatures));
  }
  return Model(std::move(network));
}

TrainResult resultOf(const Model& model, const Run& run, const data::Splits& data, const Heading& heading,
                     Observer& observer) {
  const data::Part& heldOut = data.test.batches ? data.test : data.validation;
  TrainResult result{.finished = true,
                     .model = model,
                     .epochs = run.state.epochs,
                     .report = reportOn(model, model.network()->preprocessing().value(), heldOut)};
  eval::Report& report = result.report;
  mergeRanks(report);
  report.title = heading.title;
  report.warnings = heading.warnings;
  report.curves = curvesOf(run);
  report.facts.emplace_back("Trained on", counted(data.train.examples, "example"));
  report.facts.emplace_back("Epochs", grouped(std::ssize(result.epochs)));
  if (run.best() != nullptr) {
    const int64_t epoch = run.earlyStopping->state().bestEpoch - result.epochs.front().epoch + 1;
    report.facts.emplace_back("Best epoch", grouped(epoch));
    observer.onNote(str("The model is that of epoch ", epoch, ", the best on the validation set."));
  }
  if (!heldOut.batches) {
    observer.onNote("Nothing was held out to evaluate on. To do so, add `test: {split: 0.2}` to `data`.");
    return result;
  }
  result.evaluatedOn = data.test.batches ? HeldOut::Test : HeldOut::Validation;
  const char* noun = data.test.batches ? "test example" : "validation example";
  report.facts.emplace_back("Evaluated on", counted(heldOut.examples, noun));
  return result;
}

void writeReport(const TrainResult& result, const RunFolder& folder) {
  if (result.evaluatedOn != HeldOut::None) return result.report.write(folder.path());
  writeFile(folder / kReportFile, result.report.html());
}

}  // namespace dl4cpp::run
