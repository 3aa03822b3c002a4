#pragma once

#include <functional>
#include <optional>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {

/// What the epoch loop calls on whatever it trains: a network, one layer of it, or a graph of ops.
struct EpochHooks {
  /// Trains on a batch, and counts it in the position before any listener hears of it. Without a batch, this process
  /// has run out or is stopping, though other ranks may still need it. Gives false once the epoch is over or stopped.
  std::function<bool(std::optional<data::MultiDataSet> batch)> train;
  std::function<bool()> isStopped = [] { return false; };
  /// This is asked after a stop. If no rank has a batch left, the epoch ends all the same.
  std::function<bool()> hasBatchesLeft = [] { return true; };
  std::function<void()> onEpochStart = [] {};
  /// The position has already moved on to the next epoch.
  std::function<void()> onEpochEnd = [] {};
};

/// Goes on from the epoch and batch of `position` until `epochs` more epochs have ended, or the hooks are stopped. A
/// position that was saved after an epoch's last batch has no batch left, so that epoch ends at once.
void runEpochs(Progress& position, data::MultiDataSetIterator& batches, int64_t epochs, const EpochHooks& hooks);

}  // namespace dl4cpp::nn
