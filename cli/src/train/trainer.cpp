#include "train/trainer.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/file.h"
#include "model/experiment.h"
#include "train/ranks.h"
#include "train/stop_signals.h"

namespace dl4cpp::cli {
namespace {

constexpr double kSecondsBetweenFlushes = 1;

std::string epochsCsv(const std::vector<EpochResult>& epochs) {
  const auto cell = [](std::optional<double> value) { return value ? significant(*value, kScoreDigits) : ""; };
  std::string csv = "epoch,score,validation_score,validation_accuracy\n";
  for (const EpochResult& row : epochs) {
    csv +=
        str(row.epoch, ',', cell(row.score), ',', cell(row.validationScore), ',', cell(row.validationAccuracy), '\n');
  }
  return csv;
}

}  // namespace

Trainer::Trainer(Checkpoint& run, const nn::Progress& start, const TrainConfig& config, data::Splits& data,
                 const RunFolder& folder, Console& console)
    : run_(run),
      start_(start),
      config_(config),
      data_(data),
      folder_(folder),
      console_(console),
      batchesPerEpoch_(data.train.batches->numBatches().value_or(((data.train.examples - 1) / config.batchSize) + 1)),
      history_(folder / RunFolder::kHistory, run.network.progress().iteration),
      display_(console, config.epochs, position()),
      saved_(run.network.progress()) {
  if (const auto& stopping = config.earlyStopping) {
    rule_ = {stopping->patience, stopping->minImprovement, stopping->monitor == Monitor::Accuracy};
  }
  if (const int64_t lost = saved_.iteration - start.iteration - history_.rows(); lost > 0) {
    console.warn(str(folder / RunFolder::kHistory, " has lost ", counted(lost, "row"), ". The model is not affected."));
  }
}

double Trainer::position() const {
  const double share = static_cast<double>(run_.network.progress().batch) / static_cast<double>(batchesPerEpoch_);
  return static_cast<double>(epochsDone()) + std::min(share, 1.0);
}

bool Trainer::finished() const {
  return epochsDone() >= config_.epochs || (rule_ && run_.state.earlyStopping.shouldStop(*rule_));
}

bool Trainer::train() {
  const StopSignals signals;
  const nd::ExecutionConfig execution = executionFor(config_.precision, console_);
  nn::ComputationGraph& network = run_.network;
  network.setAccumulation(config_.accumulate);
  ranks::share(network);
  network.addListener({static_cast<nn::TrainingListener*>(this), [](auto* /*borrowed*/) {}});
  while (!finished() && !StopSignals::received()) {
    const int64_t before = epochsDone();
    {
      const nd::ExecutionScope scope(execution);
      ranks::ask(ranks::Task::Fit);
      network.fit(*data_.train.batches);
    }
    if (epochsDone() > before) endEpoch();
  }
  network.clearListeners();
  checkpoint();
  return finished();
}

void Trainer::iterationDone(nn::ComputationGraph& net, const nn::Step& step) {
  RunState& state = run_.state;
  history_.add(step);
  state.scoreSum += step.score * static_cast<double>(step.examples);
  state.scoredExamples += step.examples;
  if (!step.endsBatch) return;

  display_.batchDone(position(), step.examples, state.scoreSum / static_cast<double>(state.scoredExamples));
  const std::optional<int64_t>& every = config_.checkpoint.everyIterations;
  if ((every && net.progress().iteration / *every > saved_.iteration / *every) ||
      sinceSaved_.seconds() >= config_.checkpoint.everySeconds) {
    checkpoint();
  } else if (sinceFlushed_.seconds() >= kSecondsBetweenFlushes) {
    history_.flush();
    sinceFlushed_.restart();
  }
  if (StopSignals::received()) net.stopFitting();
}

void Trainer::endEpoch() {
  RunState& state = run_.state;
  const nn::ComputationGraph& network = run_.network;
  EpochResult& result = state.epochs.emplace_back();
  result.epoch = network.progress().epoch - 1;
  result.score = std::exchange(state.scoreSum, 0) / static_cast<double>(std::exchange(state.scoredExamples, 0));
  if (data_.validation.batches) {
    ranks::ask(ranks::Task::Score);
    result.validationScore = network.score(*data_.validation.batches);
    if (std::isnan(*result.validationScore)) {
      throw NumericError(str("the validation score is nan after iteration ", network.progress().iteration - 1,
                             ". Lower the learning rate, normalize the data, or look for NaN in it."));
    }
    if (data_.preprocessing.outputs().front().task == data::Task::Classification) {
      ranks::ask(ranks::Task::Evaluate);
      result.validationAccuracy = network.evaluate(*data_.validation.batches).accuracy();
    }
  }
  if (rule_) {
    const std::optional<double> measured = rule_->maximize ? result.validationAccuracy : result.validationScore;
    if (measured && state.earlyStopping.record(*rule_, result.epoch, *measured)) {
      run_.best = network.clone();
      run_.bestIsSaved = false;
      state.bestIteration = network.progress().iteration;
    }
  }
  display_.epochDone(epochsDone(), result, finished());
  const std::optional<int64_t>& every = config_.checkpoint.everyEpochs;
  if (every && epochsDone() % *every == 0) checkpoint();
}

void Trainer::checkpoint() {
  const nn::Progress& now = run_.network.progress();
  if (now == saved_) return;
  // The checkpoint comes last, so that all that it refers to is on disk before it.
  history_.sync();
  writeFile(folder_ / RunFolder::kEpochs, epochsCsv(run_.state.epochs));
  run_.save(folder_);
  folder_.prune(now.iteration, config_.checkpoint.keep);
  saved_ = now;
  sinceSaved_.restart();
}

}  // namespace dl4cpp::cli
