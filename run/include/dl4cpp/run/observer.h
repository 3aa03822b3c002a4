#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/nn/listeners.h"

namespace dl4cpp::run {

/// The scores of one epoch.
struct EpochResult {
  void fields(Fields& f);

  int64_t epoch = 0;  ///< Counted from 0, and from the first training of a model that was trained before.
  double score = 0;   ///< The mean over the epoch's steps, weighted by their examples.
  std::optional<double> validationScore;
  std::optional<double> validationAccuracy;  ///< Of the first output, if that is a class.
  std::optional<double> validationMetric;    ///< This is any other metric that early stopping follows.
};

/// How far a run has come.
struct Progress {
  double epochsDone = 0;  ///< Includes the finished fraction of the present epoch.
  int64_t epochs = 0;     ///< Early stopping may end the run before this many.
  double score = 0;       ///< The mean so far in the present epoch.
};

/// How far tuning has come.
struct TuningProgress {
  int64_t trials = 0;  ///< So many have ended.
  double seconds = 0;
  bool refitting = false;  ///< The search is over, and the best trials are learning from all rows.
};

/// Hears what the library has to say, since the library prints nothing. It is called on the calling thread, and under
/// MPI on every rank. An exception thrown here ends the call and leaves the checkpoints intact.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Receives a sentence about what is being done, such as that a run resumes.
  virtual void onNote(const std::string& /*message*/) {}
  /// Receives a sentence about something that the user may not expect, such as rows that were left out.
  virtual void onWarning(const std::string& /*message*/) {}

  /// Is called once the data have been read and checked, before the first step.
  virtual void onTrainingStart(const nn::ComputationGraph& /*network*/, int64_t /*examples*/,
                               const Progress& /*progress*/) {}
  virtual void onStep(const nn::Step& /*step*/, const Progress& /*progress*/) {}
  /// `last` says whether the run ends with this epoch.
  virtual void onEpochEnd(const EpochResult& /*result*/, const Progress& /*progress*/, bool /*last*/) {}

  /// Is called several times a second while trials run, in place of the three above.
  virtual void onTuning(const TuningProgress& /*progress*/) {}
};

}  // namespace dl4cpp::run
