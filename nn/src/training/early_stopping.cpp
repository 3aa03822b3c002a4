#include "dl4cpp/nn/early_stopping.h"

#include <chrono>
#include <cmath>

#include "cluster/cluster.h"
#include "network/network.h"

namespace dl4cpp::nn {
namespace {

/// What rank 0 measures. All go by that, and so stop together.
double measured(const ComputationGraph& net, const std::function<double()>& measure) {
  Cluster* cluster = net.impl().cluster;
  if (cluster == nullptr) return measure();
  const nd::Tensor value = nd::empty({}, nd::DataType::Float64);
  cluster->guard([&] { value.assign(measure()); });
  cluster->broadcast(value);
  return value.item();
}

}  // namespace

void EarlyStopping::fields(Fields& f) {
  f("patience", patience, "Training stops after this many epochs in a row without an improvement.")
      .atLeast(1)
      .shorthand();
  f("min_improvement", minImprovement, "A gain must be larger than this to count as one.").atLeast(0);
  f("maximize", maximize, "Whether a higher score is better.");
}

void EarlyStoppingState::fields(Fields& f) {
  f("best_score", bestScore, "The best so far.");
  f("best_epoch", bestEpoch, "When that was.");
  f("score_to_beat", scoreToBeat, "That of the last improvement.");
  f("epochs_waited", epochsWaited, "Since the last improvement.");
}

bool EarlyStoppingState::record(const EarlyStopping& rule, int64_t epoch, double score) {
  const auto beats = [&](const std::optional<double>& other, double margin) {
    return std::isfinite(score) && (!other || (rule.maximize ? score - *other : *other - score) > margin);
  };
  ++epochsWaited;
  if (beats(scoreToBeat, rule.minImprovement)) {
    scoreToBeat = score;
    epochsWaited = 0;
  }
  if (!beats(bestScore, 0)) return false;
  bestScore = score;
  bestEpoch = epoch;
  return true;
}

EarlyStoppingResult fitWithEarlyStopping(ComputationGraph& net, data::MultiDataSetIterator& train,
                                         const ScoreCalculator& calculator, const EarlyStopping& rule,
                                         const TrainingLimits& limits) {
  using Reason = EarlyStoppingResult::Reason;
  validate(rule);
  if (limits.epochs < 1) throw InputError("early stopping needs at least one epoch.");
  const auto start = std::chrono::steady_clock::now();
  EarlyStoppingState state;
  std::optional<ComputationGraph> best;
  std::vector<double> scores;

  const auto runEpoch = [&]() -> std::optional<Reason> {
    const int64_t epoch = net.progress().epoch;
    try {
      net.fit(train);
    } catch (const NumericError&) {
      if (!best) throw;
      return Reason::NotFinite;
    }
    scores.push_back(measured(net, [&] { return calculator(net); }));
    if (state.record(rule, epoch, scores.back())) best = net.clone();
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    if (net.impl().stopRequested) return Reason::Stopped;
    if (state.shouldStop(rule)) return Reason::NoImprovement;
    if (std::ssize(scores) == limits.epochs) return Reason::MaxEpochs;
    if (limits.seconds && measured(net, [&] { return spent.count(); }) >= *limits.seconds) return Reason::MaxTime;
    return std::nullopt;
  };
  std::optional<Reason> reason;
  while (!reason) reason = runEpoch();

  if (!best) throw NumericError("early stopping found no epoch with a finite score.");
  return {std::move(*best), state.bestScore.value_or(0), state.bestEpoch, *reason, std::move(scores)};
}

EarlyStoppingResult fitWithEarlyStopping(ComputationGraph& net, data::DataSetIterator& train,
                                         const ScoreCalculator& calculator, const EarlyStopping& rule,
                                         const TrainingLimits& limits) {
  data::MultiDataSetIteratorAdapter multi(train);
  return fitWithEarlyStopping(net, multi, calculator, rule, limits);
}

}  // namespace dl4cpp::nn
