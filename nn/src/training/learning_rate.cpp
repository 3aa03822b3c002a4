#include "dl4cpp/nn/learning_rate.h"

#include <algorithm>
#include <set>

#include "network/graph_impl.h"

namespace dl4cpp::nn {
namespace {

constexpr double kSpentShare = 1e-6;
/// Under truncated BPTT the data decide how many steps a batch makes, so the search allows for this many.
constexpr int64_t kMaxSegments = 1000;

std::set<const Updater*> updatersOf(const ComputationGraph& net) {
  std::set<const Updater*> updaters;
  for (const Slot& slot : net.impl().network.topology.slots) {
    if (slot.isTrained() && !slot.parameter.pretrainOnly) updaters.insert(&*slot.updater());
  }
  return updaters;
}

bool isSpent(const Schedule& rate, const Progress& start, int64_t epochs, int64_t steps) {
  if (const std::optional<double> constant = rate.constant()) return *constant == 0;
  const double negligible = rate.at({}) * kSpentShare;
  Clock clock{start.iteration, start.epoch};
  for (int64_t done = 0; done < epochs; ++done, ++clock.epoch) {
    for (int64_t step = 0; step < steps; ++step, ++clock.iteration) {
      if (rate.at(clock) > negligible) return false;
    }
  }
  return true;
}

}  // namespace

bool hasRateSchedule(const ComputationGraph& net) {
  return std::ranges::any_of(updatersOf(net), [](const Updater* updater) {
    return updater->hasLearningRate() && !updater->learningRate().constant();
  });
}

bool ratesAreSpent(const ComputationGraph& net, int64_t epochs, int64_t batches) {
  const std::set<const Updater*> updaters = updatersOf(net);
  const int64_t steps = batches * (net.config().model.tbpttLength ? kMaxSegments : 1);
  return !updaters.empty() && epochs > 0 && std::ranges::all_of(updaters, [&](const Updater* updater) {
    return updater->hasLearningRate() && isSpent(updater->learningRate(), net.progress(), epochs, steps);
  });
}

}  // namespace dl4cpp::nn
