#pragma once

#include "dl4cpp/run/train.h"
#include "observing.h"

// A refit is a second run, from the start, on all rows of the training source. It keeps to what validation chose.
namespace dl4cpp::run {

/// Returns whether the config asks for a refit, and has split off rows that it would add.
bool refits(const Config& config);

/// Returns the config of a refit of so many epochs.
Config refitConfig(Config config, int64_t epochs);

/// Passes on the progress of a refit or of a fold, and not what its data were already said to hold.
class InnerObserver : public Observer {
 public:
  explicit InnerObserver(Observer& next) : next_(next) {}

  void onTrainingStart(const nn::ComputationGraph& network, int64_t examples, const Progress& progress) override {
    trainedOn = examples;
    next_.onTrainingStart(network, examples, progress);
  }
  void onStep(const nn::Step& step, const Progress& progress) override { next_.onStep(step, progress); }
  void onEpochEnd(const EpochResult& result, const Progress& progress, bool last) override {
    next_.onEpochEnd(result, progress, last);
  }

  int64_t trainedOn = 0;

 private:
  Observer& next_;
};

/// Returns the first run's result with the refit's model. A test file is still held out from that, so it has the
/// refit's scores. Otherwise they stay those of the first model.
TrainResult withRefit(TrainResult first, TrainResult refit, int64_t trainedOn);

}  // namespace dl4cpp::run
