#pragma once

#include "cluster/process_group.h"
#include "inference/inference.h"
#include "network/network.h"
#include "training/manual_step.h"
#include "training/trainer.h"

namespace dl4cpp::nn {

/// What the model file keeps besides the network.
struct Attachments {
  std::optional<data::Preprocessing> preprocessing;
  Node extras;
};

/// `ComputationGraph` is a facade over these parts.
struct ComputationGraph::Impl {
  explicit Impl(Topology topology) : network(std::move(topology)) {}

  Network network;
  ProcessGroup ranks;
  Inference inference{network};
  Trainer trainer{network, ranks};
  ManualStep manualStep{network};
  Attachments attachments;
};

}  // namespace dl4cpp::nn
