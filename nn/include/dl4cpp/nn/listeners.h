#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <vector>

namespace dl4cpp::nn {

class ComputationGraph;

/// One finished training step.
struct Step {
  int64_t iteration = 0;  ///< Steps are numbered from 0.
  int64_t epoch = 0;
  int64_t examples = 0;
  double score = 0;  ///< The score is taken before the update.
  /// This is false while truncated BPTT has segments of the batch left. A model saved when it is true resumes exactly.
  bool endsBatch = true;
  /// This is `score`, plus under truncated BPTT the losses of the batch's earlier segments.
  double batchScore = score;
};

/// A listener is called on the thread of `fit`, on every rank. An exception thrown here ends `fit` on all ranks, with
/// the network intact.
class TrainingListener {
 public:
  virtual ~TrainingListener() = default;

  virtual void onEpochStart(ComputationGraph& /*net*/) {}
  virtual void iterationDone(ComputationGraph& /*net*/, const Step& /*step*/) {}
  /// This is called once for each epoch, however often `fit` is stopped. The epoch count has already gone up.
  virtual void onEpochEnd(ComputationGraph& /*net*/) {}
};

/// Writes the score every so many iterations.
class ScoreIterationListener : public TrainingListener {
 public:
  explicit ScoreIterationListener(std::ostream& out, int64_t every = 10);
  void iterationDone(ComputationGraph& net, const Step& step) override;

 private:
  std::ostream& out_;
  int64_t every_;
};

/// Writes the examples a second, with the score, every so many iterations.
class PerformanceListener : public TrainingListener {
 public:
  explicit PerformanceListener(std::ostream& out, int64_t every = 100);
  void iterationDone(ComputationGraph& net, const Step& step) override;

 private:
  std::ostream& out_;
  int64_t every_;
  int64_t examples_ = 0;
  std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
};

/// Keeps every step.
class CollectScoresListener : public TrainingListener {
 public:
  void iterationDone(ComputationGraph& /*net*/, const Step& step) override { steps_.push_back(step); }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<Step> steps_;
};

/// Calls a function after every step.
class StepListener final : public TrainingListener {
 public:
  explicit StepListener(std::function<void(ComputationGraph&, const Step&)> onStep) : onStep_(std::move(onStep)) {}
  void iterationDone(ComputationGraph& net, const Step& step) override { onStep_(net, step); }

 private:
  std::function<void(ComputationGraph&, const Step&)> onStep_;
};

/// Calls a function after every so many epochs, to evaluate or to save the network.
class EpochListener : public TrainingListener {
 public:
  explicit EpochListener(std::function<void(ComputationGraph&)> action, int64_t every = 1);
  void onEpochEnd(ComputationGraph& net) override;

 private:
  std::function<void(ComputationGraph&)> action_;
  int64_t every_;
};

}  // namespace dl4cpp::nn
