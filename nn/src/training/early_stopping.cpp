#include "dl4cpp/nn/early_stopping.h"

#include <chrono>
#include <cmath>

#include "network/graph_impl.h"

namespace dl4cpp::nn {

void EarlyStopping::fields(Fields& f) {
  f("patience", patience, "Training stops after this many epochs in a row without an improvement.")
      .atLeast(1)
      .shorthand();
  f("min_improvement", minImprovement, "A gain must be larger than this to count as one.").atLeast(0);
  f("maximize", maximize, "Whether a higher score is better.");
}

void EarlyStoppingState::fields(Fields& f) {
  f("best_score", bestScore, "The best score so far.");
  f("best_epoch", bestEpoch, "The epoch that had the best score.");
  f("score_to_beat", scoreToBeat, "The score of the last improvement.");
  f("epochs_waited", epochsWaited, "The number of epochs since the last improvement.");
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

EarlyStoppingListener::EarlyStoppingListener(EarlyStopping rule, ScoreCalculator calculator, EarlyStoppingState state,
                                             std::optional<ComputationGraph> best)
    : rule_(rule), calculator_(std::move(calculator)), state_(state), best_(std::move(best)) {
  validate(rule_);
  if (!calculator_) throw InputError("early stopping needs a score calculator.");
}

void EarlyStoppingListener::onEpochStart(ComputationGraph& /*net*/) {
  if (state_.shouldStop(rule_)) state_.epochsWaited = 0;
}

void EarlyStoppingListener::onEpochEnd(ComputationGraph& net) {
  record(net, net.progress().epoch - 1);
  if (state_.shouldStop(rule_)) net.stopFitting();
}

void EarlyStoppingListener::record(const ComputationGraph& net, int64_t epoch) {
  const ProcessGroup& ranks = net.impl().ranks;
  ranks.guard([&] { scores_.push_back(ranks.broadcast(calculator_(net))); });
  if (state_.record(rule_, epoch, scores_.back())) best_ = net.clone();
}

namespace {

using Reason = EarlyStoppingResult::Reason;

/// Stops `fit` at the end of an epoch once the time is up on rank 0.
class TimeLimit : public TrainingListener {
 public:
  explicit TimeLimit(std::optional<double> seconds) : seconds_(seconds) {}

  bool isReached() const { return isReached_; }

  void onEpochEnd(ComputationGraph& net) override {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    isReached_ = seconds_ && net.impl().ranks.broadcast(spent.count()) >= *seconds_;
    if (isReached_) net.stopFitting();
  }

 private:
  std::optional<double> seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool isReached_ = false;
};

/// Adds a listener to a network until the scope ends.
class ListenerScope {
 public:
  ListenerScope(ComputationGraph& net, std::shared_ptr<TrainingListener> listener)
      : net_(net), listener_(std::move(listener)) {
    net_.addListener(listener_);
  }
  ~ListenerScope() { net_.removeListener(*listener_); }
  ListenerScope(const ListenerScope&) = delete;
  ListenerScope& operator=(const ListenerScope&) = delete;

 private:
  ComputationGraph& net_;
  std::shared_ptr<TrainingListener> listener_;
};

}  // namespace

EarlyStoppingResult fitWithEarlyStopping(ComputationGraph& net, const IteratorRef& train,
                                         const ScoreCalculator& calculator, const EarlyStopping& rule,
                                         const TrainingLimits& limits) {
  if (limits.epochs < 1) throw InputError("early stopping needs at least one epoch.");
  const auto stopping = std::make_shared<EarlyStoppingListener>(rule, calculator);
  const auto timeLimit = std::make_shared<TimeLimit>(limits.seconds);
  const ListenerScope stoppingScope(net, stopping);
  const ListenerScope timeLimitScope(net, timeLimit);

  const auto fit = [&] {
    try {
      net.fit(train, limits.epochs);
    } catch (const NumericError&) {
      if (!stopping->best()) throw;
      return Reason::NotFinite;
    }
    if (stopping->state().shouldStop(rule)) return Reason::NoImprovement;
    if (std::ssize(stopping->scores()) == limits.epochs) return Reason::MaxEpochs;
    if (timeLimit->isReached()) return Reason::MaxTime;
    // The network of an epoch that was stopped part way may still be the best.
    if (net.progress().batch > 0 || stopping->scores().empty()) stopping->record(net, net.progress().epoch);
    return Reason::Stopped;
  };
  const Reason reason = fit();

  if (!stopping->best()) throw NumericError("early stopping found no epoch with a finite score.");
  const EarlyStoppingState& state = stopping->state();
  return {std::move(*stopping->best()), state.bestScore.value_or(0), state.bestEpoch, reason, stopping->scores()};
}

}  // namespace dl4cpp::nn
