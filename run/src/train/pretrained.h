#pragma once

#include "dl4cpp/nn/computation_graph.h"
#include "dl4cpp/run/config.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

/// The model in `from` as a network that can be trained.
struct Start {
  nn::ComputationGraph network;
  /// These are the config's, with what is left to do. A graph of ops has been cut and frozen already.
  Pretrained settings;
  std::vector<std::string> added;  ///< These layers are not the file's.
};

/// Opens the model, cuts it and adds the config's layers. An output that the data are to size has a provisional size. A
/// graph of ops gets a loss, if it is `toTrain`.
Start openPretrained(const Config& config, bool toTrain, Observer& observer);

/// Applies the config's updater, freezing and LoRA, and with new outputs sizes those for the data.
nn::ComputationGraph adapted(Start start, const Config& config, const data::Preprocessing& preprocessing);

}  // namespace dl4cpp::run
