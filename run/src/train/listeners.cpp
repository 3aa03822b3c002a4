#include "train/listeners.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/nd/ops.h"
#include "model/by_length.h"
#include "model/evaluation.h"

namespace dl4cpp::run {
namespace {

constexpr double kSecondsBetweenFlushes = 1;

/// A step checks its score before the update, so the last update is not checked by any.
void requireFiniteParameters(const nn::ComputationGraph& net) {
  if (nd::all(nd::isFinite(net.params())).item() != 0) return;
  throw NumericError(str("the parameters are not finite after iteration ", net.progress().iteration - 1,
                         ". Lower the learning rate, or normalize the data."));
}

}  // namespace

void Scorer::iterationDone(nn::ComputationGraph& net, const nn::Step& step) {
  // Like the validation score, the epoch's is that of one whole example.
  if (step.endsBatch) {
    run_.state.scoreSum += step.batchScore * static_cast<double>(net.config().model.miniBatch ? step.examples : 1);
    run_.state.scoredExamples += step.examples;
  }
  run_.scores.x.push_back(static_cast<double>(step.iteration));
  run_.scores.y.push_back(step.score);
}

void Scorer::onEpochEnd(nn::ComputationGraph& net) {
  requireFiniteParameters(net);
  EpochResult& result = run_.state.epochs.emplace_back();
  result.epoch = net.progress().epoch - 1;
  result.score =
      std::exchange(run_.state.scoreSum, 0) / static_cast<double>(std::exchange(run_.state.scoredExamples, 0));
  if (!data_.validation.batches) return;

  const nd::ExecutionScope scope(execution_);
  if (net.hasAveragedParams()) {
    if (!averaged_) averaged_ = net.clone();
    averaged_->setParams(net.averagedParams());
  }
  const nn::ComputationGraph& scored = averaged_ ? *averaged_ : net;
  std::optional<ByLength> texts;
  if (data_.validation.rebatch && gainsByLength(data_.preprocessing.signature()))
    texts.emplace(data_.validation.rebatch({.batchSize = kTextsSorted}, {}).batches);
  data::MultiDataSetIterator& batches = texts ? *texts : *data_.validation.batches;
  const bool classifies = data_.preprocessing.outputs().front().task == data::Task::Classification && !embeds(net);
  auto [score, evaluation] =
      classifies ? scored.scoreAndEvaluate(batches) : std::pair(scored.score(batches), eval::Evaluation());
  // The best score so far of a run of version 1 has the penalties in it.
  if (run_.state.version == 1) score += net.penalty();
  if (std::isnan(score)) {
    throw NumericError(str("the validation score is NaN after iteration ", net.progress().iteration - 1,
                           ". Lower the learning rate, normalize the data, or look for NaN in it."));
  }
  result.validationScore = score;
  net.setEpochScore(score);
  if (classifies) result.validationAccuracy = evaluation.accuracy();
  if (const std::optional<eval::Metric> metric = run_.monitored()) {
    result.validationMetric = suiteOn(scored, wholeOf(data_.validation, forScoring(run_.config, data_))).value(*metric);
    if (!std::isnan(*result.validationMetric)) return;
    throw InputError({.name = "train.early_stopping.monitor"},
                     str("the validation set has no ", titleOf(*metric),
                         ", as when it lacks a class or its labels are all alike. Monitor another metric."));
  }
}

Checkpointer::Checkpointer(Run& run, const nn::Progress& start, const RunFolder& folder, Observer& observer)
    : run_(run),
      config_(run.config.checkpoint),
      folder_(folder),
      history_(folder / kHistoryFile, run.network.progress().iteration),
      saved_(run.network.progress()) {
  run.scores = History::read(folder / kHistoryFile);
  if (const int64_t lost = saved_.iteration - start.iteration - history_.rows(); lost > 0) {
    observer.onWarning(str(folder / kHistoryFile, " has lost ", counted(lost, "row"), ". The model is not affected."));
  }
}

void Checkpointer::iterationDone(nn::ComputationGraph& net, const nn::Step& step) {
  history_.add(step);
  if (!step.endsBatch) return;
  const std::optional<int64_t>& every = config_.everyIterations;
  const bool due = every && net.progress().iteration / *every > saved_.iteration / *every;
  if (due || sinceSaved_.seconds() >= config_.everySeconds) {
    save();
  } else if (sinceFlushed_.seconds() >= kSecondsBetweenFlushes) {
    history_.flush();
    sinceFlushed_.restart();
  }
}

void Checkpointer::onEpochEnd(nn::ComputationGraph& net) {
  const EpochResult& last = run_.state.epochs.back();
  const double score = last.validationScore.value_or(last.score);
  if (!run_.earlyStopping && (!best_ || score < best_->score)) best_ = {score, net.averagedParams(), net.progress()};
  if (config_.everyEpochs && std::ssize(run_.state.epochs) % *config_.everyEpochs == 0) save();
}

void Checkpointer::save() {
  const nn::Progress& now = run_.network.progress();
  if (now == saved_) return;
  requireFiniteParameters(run_.network);
  // The checkpoint comes last, so that all that it refers to is on disk before it.
  writeHistory();
  run_.save(folder_);
  folder_.prune(now.iteration, config_.keep);
  saved_ = now;
  sinceSaved_.restart();
}

std::optional<int64_t> Checkpointer::saveBest() {
  writeHistory();
  const std::filesystem::path file = folder_ / kModelFile;
  const nn::ComputationGraph* best = run_.best();
  if (best != nullptr) {
    run_.result().save(file);
  } else if (best_ && !std::filesystem::exists(file)) {
    best = &run_.network;
    run_.network.setParams(best_->parameters);
    run_.network.setProgress(best_->progress);
    run_.network.save(file, /*withUpdaterState=*/false);
  }
  return best != nullptr ? std::optional(best->progress().epoch - run_.state.epochs.front().epoch) : std::nullopt;
}

void Checkpointer::writeHistory() {
  history_.sync();
  writeFile(folder_ / kEpochsFile, Course{run_.state.epochs, run_.monitored()}.csv());
}

void LiveReport::onEpochEnd(nn::ComputationGraph& /*net*/) {
  constexpr double kMaxShareOfTime = 0.02;
  if (kMaxShareOfTime * sinceWritten_.seconds() < cost_ || run_.isFinished()) return;
  sinceWritten_.restart();
  page_.facts = {{"Epochs so far", str(run_.state.epochs.size(), " of ", run_.config.epochs)}};
  page_.curves = run_.course().curves();
  page_.inProgress = true;
  writeFile(file_, page_.html());
  cost_ = sinceWritten_.seconds();
}

Reporter::Reporter(const Run& run, const data::Part& examples, Observer& observer, std::stop_token stop)
    : run_(run),
      batchesPerEpoch_(examples.batches->numBatches().value_or(((examples.examples - 1) / run.config.batchSize) + 1)),
      observer_(observer),
      stop_(std::move(stop)) {}

Progress Reporter::progress() const {
  const RunState& state = run_.state;
  const double fraction = static_cast<double>(run_.network.progress().batch) / static_cast<double>(batchesPerEpoch_);
  return {.epochsDone = static_cast<double>(state.epochs.size()) + std::min(fraction, 1.0),
          .epochs = run_.config.epochs,
          .score = state.scoreSum / static_cast<double>(std::max<int64_t>(state.scoredExamples, 1))};
}

void Reporter::iterationDone(nn::ComputationGraph& net, const nn::Step& step) {
  observer_.onStep(step, progress());
  if (stop_.stop_requested()) net.stopFitting();
}

void Reporter::onEpochEnd(nn::ComputationGraph& net) {
  observer_.onEpochEnd(run_.state.epochs.back(), progress(), run_.isFinished());
  if (stop_.stop_requested()) net.stopFitting();
}

}  // namespace dl4cpp::run
