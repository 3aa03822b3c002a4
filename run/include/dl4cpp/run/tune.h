#pragma once

#include "dl4cpp/run/train.h"

namespace dl4cpp::run {

/// The first four members mean what they do in TrainOptions. Tuning ends at whichever limit comes first, and needs one.
struct TuneOptions {
  std::filesystem::path folder;
  IfExists ifExists = IfExists::Fail;
  std::stop_token stop;
  Observer* observer = nullptr;
  std::optional<double> seconds;  ///< This is for the whole call, and counts the search before a resume.
  std::optional<int64_t> trials;  ///< With this alone, the result repeats exactly.
};

/// One set of values for the keys that are tuned, and what became of it.
struct Trial {
  enum class Status : uint8_t {
    Finished,
    Pruned,     ///< It was in the worse half of the trials part way through, and was stopped.
    OutOfTime,  ///< It counts with what it had learnt by then.
    Diverged,
    Failed,  ///< Its values make no config that trains.
  };

  void fields(Fields& f);

  int64_t number = 0;
  Named<Node> settings;  ///< These are empty for the config as it was given.
  Status status = Status::Finished;
  std::optional<double> value;  ///< This is the metric on the validation set.
  int64_t epochs = 0;
  double seconds = 0;
  std::string error;
};

std::vector<std::string> enumNames(Trial::Status);

struct TuneResult {
  /// The model averages the `members`. The epochs and the curves are the best trial's.
  TrainResult run;
  Config config;  ///< This is the best trial's.
  eval::Metric metric;
  std::vector<Trial> trials;
  std::vector<int64_t> members;  ///< These are numbers of trials, the best first.
};

/// Searches the config's `tune` section, or else values around its own, by the validation set. The test set is scored
/// once, at the end. Under an MPI launcher every rank must make this call, and they share out the trials.
TuneResult tune(const Config& config, const TuneOptions& options);

}  // namespace dl4cpp::run
