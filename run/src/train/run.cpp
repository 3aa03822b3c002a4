#include "train/run.h"

namespace dl4cpp::run {
namespace {

nn::EarlyStopping ruleOf(const EarlyStoppingConfig& config) {
  return {config.patience, config.minImprovement, /*maximize=*/config.monitor == Monitor::Accuracy};
}

}  // namespace

Run::Run(Checkpoint checkpoint, const TrainConfig& config)
    : config(config), network(std::move(checkpoint.network)), state(std::move(checkpoint.state)) {
  if (!config.earlyStopping) return;
  const auto monitored = [this](const nn::ComputationGraph& /*net*/) {
    const EpochResult& last = state.epochs.back();
    const bool byAccuracy = this->config.earlyStopping->monitor == Monitor::Accuracy;
    return (byAccuracy ? last.validationAccuracy : last.validationScore).value();
  };
  earlyStopping = std::make_shared<nn::EarlyStoppingListener>(ruleOf(*config.earlyStopping), monitored,
                                                              state.earlyStopping, std::move(checkpoint.best));
}

int64_t Run::epochsLeft() const {
  if (earlyStopping && earlyStopping->state().shouldStop(ruleOf(*config.earlyStopping))) return 0;
  return std::max<int64_t>(0, config.epochs - std::ssize(state.epochs));
}

nn::ComputationGraph* Run::best() const {
  return earlyStopping && earlyStopping->best() ? &*earlyStopping->best() : nullptr;
}

void Run::save(const RunFolder& folder) {
  if (earlyStopping) state.earlyStopping = earlyStopping->state();
  if (const nn::ComputationGraph* kept = best(); kept != nullptr && kept->progress().iteration != state.bestIteration) {
    kept->save(folder.best(kept->progress().iteration));
    state.bestIteration = kept->progress().iteration;
  }
  network.extras() = toNode(state);
  network.save(folder.checkpoint(network.progress().iteration));
  network.extras() = {};
}

}  // namespace dl4cpp::run
