#pragma once

#include <stop_token>

#include "dl4cpp/core/internal/stopwatch.h"
#include "dl4cpp/nd/execution.h"
#include "train/history.h"
#include "train/run.h"

// What a run adds to `ComputationGraph::fit`. They listen in this order, with early stopping after the first.
namespace dl4cpp::run {

/// Records the scores of steps and epochs in the run, and scores the validation set at its end.
class Scorer : public nn::TrainingListener {
 public:
  /// Validation runs under the execution config that is in force here, and so in float32 whatever training uses.
  Scorer(Run& run, const data::Splits& data) : run_(run), data_(data) {}

  void iterationDone(nn::ComputationGraph& net, const nn::Step& step) override;
  void onEpochEnd(nn::ComputationGraph& net) override;

 private:
  Run& run_;
  const data::Splits& data_;
  std::optional<nn::ComputationGraph> averaged_;  ///< This is kept, so that it is compiled once.
  nd::ExecutionConfig execution_ = nd::executionConfig();
};

/// Writes the history and the checkpoints of a run to its folder.
class Checkpointer : public nn::TrainingListener {
 public:
  /// `start` is where the network stood when the run first began, which is not zero for a model trained before.
  Checkpointer(Run& run, const nn::Progress& start, const RunFolder& folder, Observer& observer);

  void iterationDone(nn::ComputationGraph& net, const nn::Step& step) override;
  void onEpochEnd(nn::ComputationGraph& net) override;
  /// Does nothing if the last checkpoint is current.
  void save();
  /// After training has diverged, writes the history and the model of the best epoch. Returns that epoch, counted from
  /// 1, unless there is none or the folder has a finished model that may be better.
  std::optional<int64_t> saveBest();

 private:
  /// Without early stopping, this is all that is kept of the best epoch.
  struct Snapshot {
    double score;
    nd::Tensor parameters;
    nn::Progress progress;
  };

  void writeHistory();

  Run& run_;
  const CheckpointConfig& config_;
  const RunFolder& folder_;
  History history_;
  nn::Progress saved_;
  std::optional<Snapshot> best_;
  Stopwatch sinceSaved_;
  Stopwatch sinceFlushed_;
};

/// Writes the report anew after each epoch, or after every few if they are so quick that this would slow them.
class LiveReport : public nn::TrainingListener {
 public:
  /// `page` has all but the curves.
  LiveReport(const Run& run, eval::Report page, std::filesystem::path file)
      : run_(run), page_(std::move(page)), file_(std::move(file)) {}

  void onEpochEnd(nn::ComputationGraph& net) override;

 private:
  const Run& run_;
  eval::Report page_;
  std::filesystem::path file_;
  Stopwatch sinceWritten_;
  double cost_ = 0;  ///< The last writing took so many seconds.
};

/// Tells the observer how the run goes, and stops it on request.
class Reporter : public nn::TrainingListener {
 public:
  Reporter(const Run& run, const data::Part& examples, Observer& observer, std::stop_token stop);

  void iterationDone(nn::ComputationGraph& net, const nn::Step& step) override;
  void onEpochEnd(nn::ComputationGraph& net) override;
  Progress progress() const;

 private:
  const Run& run_;
  int64_t batchesPerEpoch_;
  Observer& observer_;
  std::stop_token stop_;
};

}  // namespace dl4cpp::run
