#pragma once

#include "cluster/process_group.h"
#include "network/network.h"
#include "training/accumulated_step.h"

namespace dl4cpp::nn {

/// What the steps on a batch train, and where they are counted.
struct StepMode {
  std::optional<size_t> pretrained;  ///< This vertex learns alone, from its own loss.
  Progress* position = nullptr;      ///< The batch is counted here, if it belongs to an epoch.
};

/// Turns batches into the steps of a network, and tells the listeners of them. `graph` is what they are handed.
class Trainer {
 public:
  Trainer(Network& net, const ProcessGroup& ranks);

  /// On a cluster, a batch is this rank's share.
  void fitBatch(ComputationGraph& graph, const data::MultiDataSet& batch, const StepMode& mode = {});
  /// Call it once the progress has moved on to the next epoch.
  void finishEpoch(ComputationGraph& graph);
  void fit(ComputationGraph& graph, data::MultiDataSetIterator& batches, int64_t epochs);
  /// Pretraining counts iterations but not epochs, so listeners hear only of its steps.
  void pretrain(ComputationGraph& graph, size_t vertex, data::MultiDataSetIterator& batches, int64_t epochs);
  bool canPretrain(size_t vertex) const { return steps_.contains(vertex); }

  /// Counts an iteration whose update has been made, and tells the listeners.
  void finishStep(ComputationGraph& graph, int64_t examples, const StepMode& mode = {}, bool endsBatch = true,
                  double earlierLosses = 0);

  int64_t workingBytes(const data::MultiDataSet& batch);
  /// Discards the compiled steps, as a change of settings or of ranks requires.
  void recompile();

  int64_t microBatches = 1;
  std::vector<std::shared_ptr<TrainingListener>> listeners;
  bool stopRequested = false;
  double score = 0;  ///< This is the score of the last step.

 private:
  bool isAccumulated() const { return ranks_.isDistributed() || microBatches > 1; }
  ForwardMode forwardMode(std::optional<size_t> pretrained) const;
  AccumulatedStep& accumulatedStep(std::optional<size_t> pretrained);

  void setArguments(const data::MultiDataSet& batch, const StepMode& mode);
  bool trainInEpoch(ComputationGraph& graph, const std::optional<data::MultiDataSet>& batch, const StepMode& mode);
  void trainWhole(ComputationGraph& graph, const StepMode& mode);
  bool trainAccumulated(ComputationGraph& graph, const StepMode& mode, bool hasBatch, bool stop);

  Network& net_;
  const ProcessGroup& ranks_;
  bool stoppedInEpoch_ = false;

  // Steps are keyed by the vertex that they pretrain, if any.
  std::map<std::optional<size_t>, nd::Function> steps_;
  std::map<std::optional<size_t>, AccumulatedStep> accumulatedSteps_;

  // These are kept from step to step, so that a step allocates no tensor.
  nd::Tensors arguments_;
  nd::Tensors outputs_;
  nd::Tensors previousOutputs_;
};

}  // namespace dl4cpp::nn
