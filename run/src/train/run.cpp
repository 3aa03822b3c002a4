#include "train/run.h"

#include <cmath>

namespace dl4cpp::run {
namespace {

nn::EarlyStopping ruleOf(const EarlyStoppingConfig& config) {
  return {config.patience, config.minImprovement,
          /*maximize=*/config.monitor.metric && isMaximized(*config.monitor.metric)};
}

}  // namespace

std::optional<eval::Metric> monitoredBy(const TrainConfig& config, const data::Preprocessing& preprocessing) {
  const std::optional<eval::Metric> metric = config.earlyStopping ? config.earlyStopping->monitor.metric : std::nullopt;
  return metric == eval::Metric::Accuracy && preprocessing.outputs().at(0).task == data::Task::Classification
             ? std::nullopt
             : metric;
}

void pretrain(nn::ComputationGraph& network, const data::Part& examples, int64_t epochs, const std::stop_token& stop) {
  struct Stopper : nn::TrainingListener {
    void iterationDone(nn::ComputationGraph& net, const nn::Step& /*step*/) override {
      if (stop.stop_requested()) net.stopFitting();
    }
    std::stop_token stop;
  };
  const auto stopper = std::make_shared<Stopper>();
  stopper->stop = stop;

  const nn::Progress progress = network.progress();
  const nn::NamedTensors updaterState = network.updaterStateTable();
  network.addListener(stopper);
  network.pretrain(*examples.batches, epochs);
  network.clearListeners();
  network.setProgress(progress);
  network.setUpdaterStateTable(updaterState);
}

Run::Run(Checkpoint checkpoint, const TrainConfig& config)
    : config(config), network(std::move(checkpoint.network)), state(std::move(checkpoint.state)) {
  if (!config.earlyStopping) return;
  const auto followed = [this](const nn::ComputationGraph& /*net*/) {
    const EpochResult& last = state.epochs.back();
    if (!this->config.earlyStopping.value().monitor.metric) return last.validationScore.value();
    return last.validationMetric.value_or(last.validationAccuracy.value_or(NAN));
  };
  earlyStopping = std::make_shared<nn::EarlyStoppingListener>(ruleOf(*config.earlyStopping), followed,
                                                              state.earlyStopping, std::move(checkpoint.best));
}

int64_t Run::epochsLeft() const {
  if (earlyStopping && earlyStopping->state().shouldStop(ruleOf(*config.earlyStopping))) return 0;
  return std::max<int64_t>(0, config.epochs - std::ssize(state.epochs));
}

nn::ComputationGraph* Run::best() const {
  return earlyStopping && earlyStopping->best() ? &*earlyStopping->best() : nullptr;
}

Course Run::course() const {
  Course course{.epochs = state.epochs, .monitored = monitored(), .steps = scores};
  if (best() != nullptr) course.bestEpoch = earlyStopping->state().bestEpoch - state.epochs.front().epoch + 1;
  return course;
}

nn::ComputationGraph Run::result() const {
  nn::ComputationGraph kept = (best() != nullptr ? *best() : network).clone();
  if (kept.hasAveragedParams()) kept.setParams(kept.averagedParams());
  return kept;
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
