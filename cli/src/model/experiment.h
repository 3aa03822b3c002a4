#pragma once

#include "config/run_config.h"
#include "console.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::cli {

/// What a config describes, made real: a network that is ready to train, and its data.
struct Experiment {
  enum class Data : uint8_t {
    Always,
    IfNeeded,  ///< Only where sizes were left for the data to tell.
  };

  static Experiment open(const RunConfig& config, Data data, Console& console);

  /// Throws if the network does not suit its data or the config, so that a run fails before it touches a folder.
  void requireTrainable() const;

  /// The config with every default and every inferred size filled in.
  Node fullConfig() const;

  RunConfig config;
  nn::ComputationGraph network;
  data::Splits data;
};

/// A config that `fullConfig` once gave, with the defaults of any keys that have been added since.
Node withNewDefaults(const Node& fullConfig);

/// How to run training steps. Warns and gives float32 where bfloat16 is asked for and cannot be had.
nd::ExecutionConfig executionFor(nd::Precision precision, Console& console);

/// The dtype that a network's batches come in. Halves cannot hold indices or class numbers, so they take float32.
nd::DataType batchTypeFor(nd::DataType network);

}  // namespace dl4cpp::cli
