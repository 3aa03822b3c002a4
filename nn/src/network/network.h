#pragma once

#include "dl4cpp/nn/computation_graph.h"
#include "network/feed.h"
#include "network/programs.h"
#include "network/topology.h"
#include "training/optimizer.h"
#include "training/pooled_step.h"

namespace dl4cpp::nn {

/// Its members refer to one another, so it stays where it was made.
struct ComputationGraph::Impl {
  /// The parameters are allocated but not yet set.
  explicit Impl(Topology described);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() = default;

  void drawParameters(const NamedTensors& except) const;
  size_t slotNamed(const std::string& name) const;

  /// Brings the key and the scheduled numbers into line with `progress`. Call it whenever that changes.
  void tick();

  Parts parts() const { return {topology, parameters, key, optimizer, revision}; }

  Topology topology;
  Feed feed{topology};
  std::vector<LayerInfo> layers;
  nd::Tensors parameters;
  Optimizer optimizer{topology, parameters};
  nd::Tensor key;  ///< (seed, iteration)
  Revision revision;
  Programs programs{parts()};

  Progress progress;
  double score = 0;
  bool stopRequested = false;
  std::vector<std::shared_ptr<TrainingListener>> listeners;

  Cluster* cluster = nullptr;  ///< Null for one process.
  int64_t accumulation = 1;
  /// By the vertex that they pretrain, if any. Each is made when it is first needed.
  std::map<std::optional<size_t>, PooledStep> pooledSteps;

  /// What a step is fed and gives, kept so that it allocates nothing.
  nd::Tensors stepInputs = feed.empty();
  nd::Tensors stepOutputs;
  nd::Tensors spareOutputs;
  nd::Tensors gradientOutputs;

  nd::Tensors given = feed.empty();  ///< By setInputs and setLabels.
  /// For each slot, what computeGradientAndScore found: its gradient, a statistic's next value, or absent.
  nd::Tensors pending;
  nd::Tensors rnnState;

  std::optional<data::Preprocessing> preprocessing;
  Node extras;
};

}  // namespace dl4cpp::nn
