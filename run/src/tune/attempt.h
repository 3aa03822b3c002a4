#pragma once

#include <array>

#include "dl4cpp/run/tune.h"
#include "train/experiment.h"
#include "tune/space.h"

namespace dl4cpp::run {

/// A trial is ranked after an eighth, a quarter and a half of its length, and goes on only in the better half. This is
/// successive halving in its asynchronous form (Li et al., 2020).
inline constexpr size_t kRungs = 3;

/// A trial with all that a search needs of it.
struct Attempt {
  /// These leave out the tensors.
  void fields(Fields& f);
  /// Returns the epochs that gave its model.
  int64_t epochsKept() const { return bestEpoch.value_or(std::max<int64_t>(1, trial.epochs)); }

  Trial trial;
  Point point;
  std::vector<double> rungs;  ///< It had these errors at the rungs that it reached.
  std::optional<int64_t> bestEpoch;
  double scoringSeconds = 0;  ///< One pass through the validation set took so long.

  // Only the best attempts keep these.
  std::vector<EpochResult> epochs;
  nd::Tensor parameters;
  nd::Tensor steps;  ///< Each step has a row with its iteration, its epoch and its score.
};

/// What an attempt is measured by. A refit has no `validation`.
struct Objective {
  eval::Metric metric;
  data::Part validation;
  std::array<std::optional<double>, kRungs> bars;  ///< A greater error at a rung ends the attempt.
};

/// Trains until the experiment is finished or pruned, or a stop is requested. It shares nothing with other threads.
Attempt runAttempt(Attempt attempt, Experiment& experiment, const Objective& objective, const std::stop_token& stop);

/// Gives every rank the attempts of all ranks.
std::vector<Attempt> gathered(std::vector<Attempt> own);

}  // namespace dl4cpp::run
