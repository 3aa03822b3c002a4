#pragma once

#include <functional>
#include <optional>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {

/// When to stop training, going by a score that is taken after each epoch.
struct EarlyStopping {
  void fields(Fields& f);

  int64_t patience = 5;       ///< Epochs in a row without an improvement.
  double minImprovement = 0;  ///< A smaller gain gives a new best model, but does not renew the patience.
  bool maximize = false;      ///< For a score such as accuracy.
};

/// What an `EarlyStopping` rule has seen, for loops of your own.
struct EarlyStoppingState {
  void fields(Fields& f);

  /// Takes in the score of `epoch`, and says whether it is the best so far.
  bool record(const EarlyStopping& rule, int64_t epoch, double score);
  bool shouldStop(const EarlyStopping& rule) const { return epochsWaited >= rule.patience; }

  std::optional<double> bestScore;
  int64_t bestEpoch = 0;
  std::optional<double> scoreToBeat;  ///< That of the last improvement.
  int64_t epochsWaited = 0;
};

struct EarlyStoppingResult {
  /// `Stopped` is by a listener's `stopFitting`.
  enum class Reason : uint8_t { NoImprovement, MaxEpochs, MaxTime, NotFinite, Stopped };

  ComputationGraph bestModel;
  double bestScore = 0;
  int64_t bestEpoch = 0;
  Reason reason = Reason::MaxEpochs;
  std::vector<double> scores;  ///< One for each epoch.
};

struct TrainingLimits {
  int64_t epochs = 1000;
  std::optional<double> seconds;  ///< Looked at after each epoch.
};

/// Such as `[&](const auto& net) { return net.score(validation); }`.
using ScoreCalculator = std::function<double(const ComputationGraph&)>;

/// Trains `net` epoch by epoch and keeps a copy of the best. A NumericError is passed on only if there is none yet.
EarlyStoppingResult fitWithEarlyStopping(ComputationGraph& net, data::MultiDataSetIterator& train,
                                         const ScoreCalculator& calculator, const EarlyStopping& rule = {},
                                         const TrainingLimits& limits = {});
EarlyStoppingResult fitWithEarlyStopping(ComputationGraph& net, data::DataSetIterator& train,
                                         const ScoreCalculator& calculator, const EarlyStopping& rule = {},
                                         const TrainingLimits& limits = {});

}  // namespace dl4cpp::nn
