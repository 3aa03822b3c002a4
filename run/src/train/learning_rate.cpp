#include "train/learning_rate.h"

#include "dl4cpp/nn/learning_rate.h"
#include "dl4cpp/nn/transfer_learning.h"

namespace dl4cpp::run {
namespace {

bool isSpent(const nn::ComputationGraph& network, int64_t epochs, int64_t examples, int64_t batchSize) {
  return nn::ratesAreSpent(network, epochs, ((examples - 1) / batchSize) + 1);
}

bool isOwnModel(const std::filesystem::path& from) {
  return std::filesystem::is_directory(Model::fileOf(from)) || std::filesystem::is_directory(from) ||
         nn::ComputationGraph::isModelFile(from);
}

}  // namespace

void startSchedule(Experiment& experiment, Observer& observer) {
  const Config& config = experiment.config;
  nn::ComputationGraph& network = experiment.network;
  const auto spent = [&] {
    return isSpent(network, config.train.epochs, experiment.data.train.examples, config.train.batchSize);
  };
  // Another framework's checkpoint has no run here to resume, so it goes on with what is left of its schedule.
  if (config.model.pretrained && nn::hasRateSchedule(network) &&
      (isOwnModel(config.model.pretrained->from) || spent())) {
    network = nn::TransferLearning(network).seed(config.seed).build();
  }
  if (!spent() || config.train.pretrainEpochs) return;
  const std::string finding = "the learning rate is 0 in every step of this run, so nothing is learnt.";
  // A constant that the config itself states is a way to save a network's first parameters.
  if (config.train.updater && !nn::hasRateSchedule(network)) return observer.onWarning(finding);
  config.fail("train.updater", finding + " Set `train.updater.learning_rate`.");
}

void requireScheduleLeft(const Checkpoint& latest, const Node& config) {
  const int64_t epochs = config.at("train").at("epochs").asInt();
  const int64_t done = std::ssize(latest.state.epochs);
  if (epochs <= latest.state.config.at("train").at("epochs").asInt() ||
      !isSpent(latest.network, epochs - done, latest.state.examples, config.at("train").at("batch_size").asInt())) {
    return;
  }
  throw InputError({.name = "train.epochs"},
                   str("the learning rate has fallen to 0 by the end of epoch ", done,
                       ", so more epochs would change nothing. To train further, start a new run whose `model.from` "
                       "names this one: that starts the schedule anew."));
}

}  // namespace dl4cpp::run
