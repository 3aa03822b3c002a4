#pragma once

#include <optional>
#include <vector>

#include "dl4cpp/nn/early_stopping.h"
#include "dl4cpp/run/observer.h"
#include "train/experiment.h"
#include "train/run_folder.h"

namespace dl4cpp::run {

/// All that a run needs, beside its network, to go on as if it had never stopped.
struct RunState {
  /// Raise it with any change that an earlier program would misread or refuse, a new key included.
  static constexpr int64_t kVersion = 2;

  void fields(Fields& f);

  int64_t version = kVersion;  ///< A run keeps the version that it began with, and scores by its rules.
  Node config;
  int64_t examples = 0;
  uint32_t checksum = 0;
  std::vector<EpochResult> epochs;
  double scoreSum = 0;
  int64_t scoredExamples = 0;
  nn::EarlyStoppingState earlyStopping;
  std::optional<int64_t> bestIteration;
};

/// A run at one moment. On disk it is an ordinary model file with the state in its extras, and a file for `best`.
struct Checkpoint {
  nn::ComputationGraph network;
  RunState state;
  std::optional<nn::ComputationGraph> best;
};

/// How a run that version 0.1 began has read its data. Its config alone would now give another split.
struct Version1Data {
  void fields(Fields& f);
  /// This is an `Experiment::Opener`.
  data::Splits operator()(const data::DataConfig& config, data::OpenOptions options) const;

  data::Signature signature;
  int64_t examples = 0;
};

/// Returns how the run in a folder has read its data, if its state has version 1.
std::optional<Version1Data> version1Data(const RunFolder& folder);

/// The folder's newest checkpoint that can be read, with a warning for each that cannot. Throws unless it belongs to
/// the run that begins with `fresh`: one with the same data, and a config that differs only where it may.
std::optional<Checkpoint> checkpointToResume(const Checkpoint& fresh, const RunFolder& folder, Observer& observer);

/// Tells a `RunState` from what a program may keep among a network's extras.
bool isRunState(const Node& extras);

}  // namespace dl4cpp::run
