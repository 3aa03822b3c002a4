#pragma once

#include <memory>
#include <stop_token>

#include "dl4cpp/eval/report.h"
#include "dl4cpp/run/config.h"
#include "train/checkpoint.h"
#include "train/course.h"

namespace dl4cpp::run {

/// Returns the metric that early stopping follows, unless the epochs record that anyway.
std::optional<eval::Metric> monitoredBy(const TrainConfig& config, const data::Preprocessing& preprocessing);

/// Pretrains each autoencoder. Training then counts its iterations and fills its updater state as if it came first.
void pretrain(nn::ComputationGraph& network, const data::Part& examples, int64_t epochs, const std::stop_token& stop);

/// A run in progress: all that changes as it trains.
struct Run {
  Run(Checkpoint checkpoint, const TrainConfig& config);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  bool isFinished() const { return epochsLeft() == 0; }
  int64_t epochsLeft() const;
  /// The model that early stopping has kept, or null.
  nn::ComputationGraph* best() const;
  std::optional<eval::Metric> monitored() const { return monitoredBy(config, network.preprocessing().value()); }
  Course course() const;
  /// Returns a copy of the best or else the latest network, with its averaged parameters if it has any.
  nn::ComputationGraph result() const;
  /// Writes a checkpoint, and the best model if that is not on disk yet.
  void save(const RunFolder& folder);

  const TrainConfig& config;
  nn::ComputationGraph network;
  RunState state;
  std::shared_ptr<nn::EarlyStoppingListener> earlyStopping;  ///< Is null unless the config asks for it.
  eval::Curves::Line scores{.name = "training"};             ///< By iteration.
};

}  // namespace dl4cpp::run
