#pragma once

#include "dl4cpp/nn/computation_graph.h"
#include "dl4cpp/run/config.h"
#include "dl4cpp/run/model.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

/// How a run that version 0.1 began has read its data. Its config alone would now give another split.
struct Version1Data {
  void fields(Fields& f);

  data::Signature signature;
  int64_t examples = 0;
};

/// The network and the data that a config describes, ready to train.
struct Experiment {
  enum class Data : uint8_t {
    Whole,
    ShardOfRank,  ///< Under MPI, batches hold only this rank's examples.
    IfNeeded,     ///< The data are read only if sizes were left for them to tell.
  };

  static Experiment open(const Config& config, Data data, Observer& observer,
                         const std::optional<Version1Data>& resumed = {});

  /// Throws if the network does not suit its data or the config, so that a run fails before it touches a folder.
  void requireTrainable() const;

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
