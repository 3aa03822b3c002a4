#pragma once

#include <array>
#include <atomic>

#include "dl4cpp/nn/computation_graph.h"
#include "network/argument_layout.h"
#include "network/revision.h"
#include "network/topology.h"
#include "optimizer/optimizer.h"
#include "training/epoch_scores.h"

namespace dl4cpp::nn {

/// The calls that run in training mode without making a step.
enum class TrainingCall : uint8_t { FeedForward, Score, Gradients };

/// Gives the seed of one of several passes at an iteration. Pass 0 has the network's own.
int64_t seedOfPass(uint64_t seed, uint64_t pass);

/// How long the `fit` that is under way runs. What is not known is 0.
struct FitLength {
  int64_t lastEpoch = 0;  ///< It ends once the network has had so many epochs.
  double batches = 0;     ///< An epoch has so many.
};

/// A topology with all the tensors that its compiled functions read and write. Those functions and its own members
/// refer to it, so it never moves.
struct Network {
  /// The parameters are allocated but not yet set.
  explicit Network(Topology described);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network() = default;

  void drawParameters(const NamedTensors& except) const;
  size_t slotNamed(const std::string& name) const;

  /// Takes a config that differs only in its training settings. Functions that were traced before must be discarded.
  void reconfigure(const GraphConfig& config);

  /// Brings the random key and the scheduled numbers into line with `progress`. Call it whenever that changes.
  void syncClock();
  Clock clock() const;

  /// Appends a key that `call` has not had at this iteration. The first is the step's own.
  nd::Tensors withNewKey(nd::Tensors arguments, TrainingCall call) const;
  /// Appends the key that `call` had last, or else the step's own.
  nd::Tensors withLastKey(nd::Tensors arguments, TrainingCall call) const;

  Topology topology;
  ArgumentLayout layout{topology};
  std::vector<LayerInfo> layers;
  nd::Tensors parameters;  ///< There is one for each slot, and the optimizer lists them in the same order.
  Optimizer optimizer;
  nd::Tensor key;  ///< Random draws depend on this pair of the seed and the iteration.
  Revision revision;
  Progress progress;
  EpochScores epochScores;
  /// This is replaced when plans that others compiled from the network no longer hold.
  std::shared_ptr<const int> token = std::make_shared<int>();
  FitLength fitLength;
  mutable std::array<std::atomic<uint64_t>, 3> calls{};  ///< These count each TrainingCall since `syncClock`.
};

}  // namespace dl4cpp::nn
