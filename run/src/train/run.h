#pragma once

#include <memory>

#include "dl4cpp/eval/report.h"
#include "dl4cpp/run/config.h"
#include "train/checkpoint.h"

namespace dl4cpp::run {

/// A run in progress: all that changes as it trains.
struct Run {
  Run(Checkpoint checkpoint, const TrainConfig& config);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  bool isFinished() const { return epochsLeft() == 0; }
  int64_t epochsLeft() const;
  /// The model that early stopping has kept, or null.
  nn::ComputationGraph* best() const;
  /// Writes a checkpoint, and the best model if that is not on disk yet.
  void save(const RunFolder& folder);

  const TrainConfig& config;
  nn::ComputationGraph network;
  RunState state;
  std::shared_ptr<nn::EarlyStoppingListener> earlyStopping;  ///< Is null unless the config asks for it.
  eval::Curves::Line scores{.name = "training"};             ///< By iteration.
};

}  // namespace dl4cpp::run
