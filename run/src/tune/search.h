#pragma once

#include "tune/study.h"
#include "tune/workers.h"

namespace dl4cpp::run {

/// Proposes trials and runs them, until a limit of the options is near.
class Search {
 public:
  /// `first` is the experiment of the config itself, and `clock` has run since tuning began.
  Search(const Space& space, const Experiment& first, eval::Metric metric, const TuneOptions& options,
         const Stopwatch& clock, SharedData& data, Study& study);

  /// Returns false if it was stopped.
  bool run();

  /// Trains each of the `configs` on all its data, as far as time is left. `seconds` is about what each will take.
  /// Returns those that ended, numbered by their config, or nothing if it was stopped.
  std::optional<std::vector<Attempt>> refit(const std::vector<Config>& configs, const std::vector<double>& seconds);

  /// Returns about how long the refit of an attempt takes.
  double refitSeconds(const Attempt& attempt) const;
  /// Counts the search before a resume too.
  double elapsed() const { return study_.earlierSeconds() + clock_.seconds(); }

 private:
  /// Returns the attempt with its values, or nothing if all have been tried. It goes by the trials below `seen`.
  std::optional<Attempt> proposal(int64_t number, int64_t seen) const;
  Workers::Job jobFor(Attempt attempt, int64_t seen);
  Workers::Job nextJob(int64_t end);
  void record(Attempt attempt);
  /// Returns the time that is to be left for all that follows the search.
  double reserve() const;
  bool tick(bool refitting, double deadline);

  const Space& space_;
  const Config config_;
  eval::Metric metric_;
  const TuneOptions& options_;
  const Stopwatch& clock_;
  SharedData& data_;
  Study& study_;
  Workers workers_;
  double refitGrowth_ = 0;  ///< A refit has so many times the examples of a trial.
  double finalPasses_ = 0;  ///< The examples that each member is run on at the end are so many validation sets.
  double readingSeconds_;
  int64_t guidedTrials_;
  std::optional<size_t> heldOutRows_;  ///< This is set if trials read the data in ways of their own.

  int64_t next_ = 0;
  bool exhausted_ = false;
  double reserve_ = 0;
  std::map<int64_t, Named<Node>> proposed_;
};

}  // namespace dl4cpp::run
