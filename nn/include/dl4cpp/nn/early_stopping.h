#pragma once

#include <functional>
#include <optional>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {

/// A rule for when to stop training, going by a score that is taken after each epoch.
struct EarlyStopping {
  void fields(Fields& f);

  int64_t patience = 5;       ///< Training stops after this many epochs in a row without an improvement.
  double minImprovement = 0;  ///< A smaller gain gives a new best model, but does not renew the patience.
  bool maximize = false;      ///< Set this for a score of which more is better, such as accuracy.
};

/// What an `EarlyStopping` rule has seen so far. Save it with a checkpoint to resume training.
struct EarlyStoppingState {
  void fields(Fields& f);

  /// Records the score of `epoch`, and tells whether it is the best so far. A score that is not finite never is.
  bool record(const EarlyStopping& rule, int64_t epoch, double score);
  bool shouldStop(const EarlyStopping& rule) const { return epochsWaited >= rule.patience; }

  std::optional<double> bestScore;
  int64_t bestEpoch = 0;
  std::optional<double> scoreToBeat;  ///< This is the score of the last epoch that counted as an improvement.
  int64_t epochsWaited = 0;
};

/// Scores a network, as `[&](const auto& net) { return net.score(validation); }` does.
using ScoreCalculator = std::function<double(const ComputationGraph&)>;

/// Scores the network at the end of each epoch, keeps a clone of the best, and stops `fit` once the patience has run
/// out. A further `fit` has the whole patience again.
///
/// On a distributed network, every rank needs one with the same rule and state. Each calls its calculator, and all go
/// by the score of rank 0.
class EarlyStoppingListener : public TrainingListener {
 public:
  /// To resume training, pass the `state` and the `best` network of an earlier listener.
  EarlyStoppingListener(EarlyStopping rule, ScoreCalculator calculator, EarlyStoppingState state = {},
                        std::optional<ComputationGraph> best = {});

  void onEpochStart(ComputationGraph& net) override;
  void onEpochEnd(ComputationGraph& net) override;

  /// Scores the network and records the result for `epoch`, as `onEpochEnd` does for the epoch that has just ended.
  void record(const ComputationGraph& net, int64_t epoch);

  const EarlyStoppingState& state() const { return state_; }
  /// Gives the network as it was after `state().bestEpoch`, or nothing until a score has been finite.
  const std::optional<ComputationGraph>& best() const { return best_; }
  std::optional<ComputationGraph>& best() { return best_; }
  /// Gives the scores that this listener has recorded, in order.
  const std::vector<double>& scores() const { return scores_; }

 private:
  EarlyStopping rule_;
  ScoreCalculator calculator_;
  EarlyStoppingState state_;
  std::optional<ComputationGraph> best_;
  std::vector<double> scores_;
};

struct EarlyStoppingResult {
  /// `Stopped` means that another listener called `stopFitting`.
  enum class Reason : uint8_t { NoImprovement, MaxEpochs, MaxTime, NotFinite, Stopped };

  ComputationGraph bestModel;
  double bestScore = 0;
  int64_t bestEpoch = 0;
  Reason reason = Reason::MaxEpochs;
  std::vector<double> scores;  ///< There is one for each epoch, including a last one that was stopped part way.
};

struct TrainingLimits {
  int64_t epochs = 1000;
  std::optional<double> seconds;  ///< The time is checked after each epoch.
};

/// Fits `net` with an `EarlyStoppingListener`, and gives the best network. A NumericError ends the training, and is
/// passed on only if there is no best network yet.
EarlyStoppingResult fitWithEarlyStopping(ComputationGraph& net, const IteratorRef& train,
                                         const ScoreCalculator& calculator, const EarlyStopping& rule = {},
                                         const TrainingLimits& limits = {});

}  // namespace dl4cpp::nn
