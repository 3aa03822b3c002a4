#pragma once

#include "dl4cpp/nn/computation_graph.h"
#include "network/argument_layout.h"
#include "network/revision.h"
#include "network/topology.h"
#include "optimizer/optimizer.h"

namespace dl4cpp::nn {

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
  Clock clock() const { return {progress.iteration, progress.epoch}; }

  Topology topology;
  ArgumentLayout layout{topology};
  std::vector<LayerInfo> layers;
  nd::Tensors parameters;  ///< There is one for each slot, and the optimizer lists them in the same order.
  Optimizer optimizer;
  nd::Tensor key;  ///< Random draws depend on this pair of the seed and the iteration.
  Revision revision;
  Progress progress;
};

}  // namespace dl4cpp::nn
