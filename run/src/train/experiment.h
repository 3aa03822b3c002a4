#pragma once

#include "dl4cpp/nn/computation_graph.h"
#include "dl4cpp/run/config.h"
#include "dl4cpp/run/model.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

/// The network and the data that a config describes, ready to train.
struct Experiment {
  enum class Data : uint8_t {
    Whole,
    ShardOfRank,  ///< Under MPI, batches hold only this rank's examples.
    IfNeeded,     ///< The data are read only if sizes were left for them to tell.
  };

  /// This stands in for `data::open`, if it is given.
  using Opener = std::function<data::Splits(const data::DataConfig&, data::OpenOptions)>;

  static Experiment open(const Config& config, Data data, Observer& observer, const Opener& opener = {});

  /// Throws if the network does not suit its data or the config, so that a run fails before it touches a folder.
  void requireTrainable() const;
  /// Throws at the config's `key` if the first output has no such metric.
  void requireMetric(std::optional<eval::Metric> metric, std::string_view key) const;

  /// Returns the config with every default and every inferred size filled in.
  Node fullConfig() const;

  Config config;
  nn::ComputationGraph network;
  data::Splits data;
};

/// Returns the parts of a config's data as they were when the model was trained, or else such that none of its training
/// examples is held out.
data::Splits splitsFor(const Model& model, const Config& config, Observer& observer);

/// Returns a config that `fullConfig` once gave, with the defaults of any keys that have been added since.
Node withNewDefaults(const Node& fullConfig);

/// Says how to run training steps. It warns and gives float32 where bfloat16 is asked for and cannot be had.
nd::ExecutionConfig executionFor(nd::Precision precision, Observer& observer);

}  // namespace dl4cpp::run
