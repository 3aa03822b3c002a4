#pragma once

#include <map>

#include "network/revision.h"
#include "network/topology.h"
#include "training/optimizer.h"

namespace dl4cpp::nn {

/// What the traces read and write.
struct Parts {
  const Topology& topology;
  const nd::Tensors& parameters;
  const nd::Tensor& key;
  const Optimizer& optimizer;
  const Revision& revision;
};

/// All that a network computes, each compiled when it is first called. Unless noted, each takes a `Feed`. Where there
/// are two, the second is in training mode. Scores are in the compute dtype.
struct Programs {
  explicit Programs(const Parts& parts);

  nd::Function output;
  nd::Function timeStep;                    ///< The outputs, then the state.
  std::array<nd::Function, 2> activations;  ///< Every value.
  std::array<nd::Function, 2> score;
  nd::Function scoreExamples;  ///< Without the penalty, and with it.

  nd::Function step;                        ///< The score, then under truncated BPTT the state.
  std::map<size_t, nd::Function> pretrain;  ///< The same for each vertex that can be pretrained.
  nd::Function gradients;                   ///< The score, then `ComputationGraph::Impl::pending`.
  nd::Function applyGradients;              ///< Takes `pending`.
};

}  // namespace dl4cpp::nn
