#include "tune/attempt.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nn/cluster.h"
#include "model/evaluation.h"
#include "observing.h"
#include "train/calibration.h"
#include "train/listeners.h"
#include "train/ranks.h"

namespace dl4cpp::run {
namespace {

using Status = Trial::Status;

/// Early stopping seldom lets a run last longer than so many times its patience.
constexpr int64_t kPatiences = 4;

/// Stops a run that is in the worse half at a rung, or on request. It listens after early stopping.
class Pruner : public nn::TrainingListener {
 public:
  Pruner(const Run& run, const data::Splits& data, const Objective& objective, std::stop_token stop, Attempt& attempt)
      : run_(run), data_(data), objective_(objective), stop_(std::move(stop)), attempt_(attempt) {}

  /// Scores the model that the run would end with now.
  double measure() {
    const Stopwatch clock;
    const nn::ComputationGraph& kept = run_.best() != nullptr ? *run_.best() : run_.network;
    if (!scored_) scored_ = kept.clone();
    scored_->setParams(kept.averagedParams());
    // The model that is shipped decides by its threshold, so a trial does too.
    if (run_.config.threshold)
      scored_->setPreprocessing(
          Calibration::fit(*scored_, data_, run_.config, orSilent(nullptr)).applyTo(data_.preprocessing));
    const double value = suiteOn(*scored_, objective_.validation).value(objective_.metric);
    attempt_.scoringSeconds = clock.seconds();
    if (std::isfinite(value)) return value;
    throw InputError(str("the validation set has no ", titleOf(objective_.metric), ". Set `tune.metric` to another."));
  }

  void iterationDone(nn::ComputationGraph& net, const nn::Step& step) override {
    steps.insert(steps.end(), {static_cast<double>(step.iteration), static_cast<double>(step.epoch), step.score});
    if (stop_.stop_requested()) net.stopFitting();
  }

  void onEpochEnd(nn::ComputationGraph& net) override {
    const TrainConfig& config = run_.config;
    const int64_t length =
        std::min(config.epochs, config.earlyStopping ? kPatiences * config.earlyStopping->patience : config.epochs);
    std::vector<double>& rungs = attempt_.rungs;
    std::optional<double> error;
    while (objective_.validation.batches && !run_.isFinished() && !pruned && rungs.size() < kRungs &&
           std::ssize(run_.state.epochs) << (kRungs - rungs.size()) >= length) {
      if (!error) error = errorOf(objective_.metric, measure());
      pruned = *error > objective_.bars.at(rungs.size()).value_or(HUGE_VAL);
      rungs.push_back(*error);
    }
    if (pruned) net.stopFitting();
  }

  bool pruned = false;
  std::vector<double> steps;

 private:
  const Run& run_;
  const data::Splits& data_;
  const Objective& objective_;
  std::stop_token stop_;
  Attempt& attempt_;
  std::optional<nn::ComputationGraph> scored_;  ///< This is kept, so that it is compiled once.
};

void fit(Attempt& attempt, Experiment& experiment, const Objective& objective, const std::stop_token& stop) {
  const TrainConfig& config = experiment.config.train;
  Run run({std::move(experiment.network)}, config);
  if (config.pretrainEpochs) pretrain(run.network, experiment.data.train, *config.pretrainEpochs, stop);
  const auto pruner = std::make_shared<Pruner>(run, experiment.data, objective, stop, attempt);
  run.network.addListener(std::make_shared<Scorer>(run, experiment.data));
  if (run.earlyStopping) run.network.addListener(run.earlyStopping);
  run.network.addListener(pruner);
  run.network.setAccumulation(config.accumulate);
  {
    const nd::ExecutionScope scope(executionFor(config.precision, orSilent(nullptr)));
    run.network.fit(*experiment.data.train.batches, run.epochsLeft());
  }

  Trial& trial = attempt.trial;
  trial.status = pruner->pruned ? Status::Pruned : run.isFinished() ? Status::Finished : Status::OutOfTime;
  trial.epochs = std::ssize(run.state.epochs);
  if (objective.validation.batches) trial.value = pruner->measure();
  if (trial.value && trial.status == Status::Finished)
    attempt.rungs.resize(kRungs, errorOf(objective.metric, *trial.value));
  attempt.bestEpoch = run.course().bestEpoch;
  attempt.epochs = run.state.epochs;
  attempt.parameters = (run.best() != nullptr ? *run.best() : run.network).averagedParams();
  attempt.steps = nd::array(pruner->steps, {std::ssize(pruner->steps) / 3, 3});
}

}  // namespace

std::vector<std::string> enumNames(Trial::Status) {
  return {"finished", "pruned", "out_of_time", "diverged", "failed"};
}

void Trial::fields(Fields& f) {
  f("number", number, "From 0.").atLeast(0);
  f("settings", settings, "The values that it gave to keys.");
  f("status", status, "How it ended.");
  f("value", value, "The metric on the validation set.");
  f("epochs", epochs, "How many it ended.");
  f("seconds", seconds, "How long it took.");
  f("error", error, "Why it diverged or failed.");
}

void Attempt::fields(Fields& f) {
  f("trial", trial, "What its user is told.");
  f("point", point, "Where it lies in the space.");
  f("rungs", rungs, "Its errors at the rungs that it reached.");
  f("best_epoch", bestEpoch, "That of its model, from 1.");
  f("scoring_seconds", scoringSeconds, "For one pass through the validation set.");
  f("epochs", epochs, "Their scores.");
}

Attempt runAttempt(Attempt attempt, Experiment& experiment, const Objective& objective, const std::stop_token& stop) {
  const Stopwatch clock;
  try {
    fit(attempt, experiment, objective, stop);
  } catch (const NumericError& error) {
    attempt.trial.status = Status::Diverged;
    attempt.trial.error = error.message();
  } catch (const InputError& error) {
    attempt.trial.status = Status::Failed;
    attempt.trial.error = error.message();
  }
  attempt.trial.seconds = clock.seconds();
  return attempt;
}

std::vector<Attempt> gathered(std::vector<Attempt> own) {
  if (ranks::count() == 1) return own;
  nn::Cluster& world = nn::Cluster::world();
  const std::vector<std::string> lists = world.gather(toJsonLine(toNode(own)));
  std::vector<Attempt> all;
  for (int64_t rank = 0; rank < world.size(); ++rank) {
    size_t index = 0;
    for (Attempt& attempt : fromNode<std::vector<Attempt>>(parseSavedJson(lists[rank]))) {
      for (const auto member : {&Attempt::parameters, &Attempt::steps}) {
        const nd::Tensor sent = rank == world.rank() ? own[index].*member : nd::Tensor();
        const std::string bytes = world.gather(sent.defined() ? nd::encodeNpy(sent) : "")[rank];
        if (!bytes.empty()) attempt.*member = nd::decodeNpy(bytes);
      }
      all.push_back(std::move(attempt));
      ++index;
    }
  }
  return all;
}

}  // namespace dl4cpp::run
