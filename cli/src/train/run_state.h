#pragma once

#include <optional>
#include <vector>

#include "console.h"
#include "dl4cpp/nn/early_stopping.h"
#include "train/run_folder.h"

namespace dl4cpp::cli {

/// What an epoch came to.
struct EpochResult {
  void fields(Fields& f);

  int64_t epoch = 0;
  double score = 0;
  std::optional<double> validationScore;
  std::optional<double> validationAccuracy;
};

/// All that a run needs, beside its network, to go on as if it had never stopped.
struct RunState {
  /// Raise it with any change that an earlier program would misread or refuse, a new key included.
  static constexpr int64_t kVersion = 1;

  void fields(Fields& f);

  int64_t version = kVersion;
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
  /// The newest one that can be read, with a warning for each that cannot.
  static std::optional<Checkpoint> loadLatest(const RunFolder& folder, Console& console);
  void save(const RunFolder& folder);

  nn::ComputationGraph network;
  RunState state;
  std::optional<nn::ComputationGraph> best;
  bool bestIsSaved = false;
};

/// Throws, showing what differs, unless a run with the config `before` may go on with `after`.
void requireResumable(const Node& before, const Node& after);
/// Throws unless both began with the same data and the same model in `from`.
void requireSameStart(const Checkpoint& before, const Checkpoint& after);

}  // namespace dl4cpp::cli
