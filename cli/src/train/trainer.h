#pragma once

#include "config/run_config.h"
#include "train/history.h"
#include "train/progress.h"
#include "train/run_state.h"

namespace dl4cpp::cli {

/// Takes a run from a checkpoint, or from its beginning, to its end: epochs, validation, history and checkpoints.
class Trainer : private nn::TrainingListener {
 public:
  /// `start` is where the network stood when the run first began, which is not zero for a model trained before.
  Trainer(Checkpoint& run, const nn::Progress& start, const TrainConfig& config, data::Splits& data,
          const RunFolder& folder, Console& console);

  /// False if a signal stopped it first. Either way a checkpoint holds all that was done.
  bool train();

 private:
  void iterationDone(nn::ComputationGraph& net, const nn::Step& step) override;
  void endEpoch();
  void checkpoint();

  bool finished() const;
  int64_t epochsDone() const { return run_.network.progress().epoch - start_.epoch; }
  double position() const;

  Checkpoint& run_;
  nn::Progress start_;
  const TrainConfig& config_;
  std::optional<nn::EarlyStopping> rule_;
  data::Splits& data_;
  const RunFolder& folder_;
  Console& console_;
  int64_t batchesPerEpoch_;
  History history_;
  ProgressDisplay display_;
  nn::Progress saved_;
  Stopwatch sinceSaved_;
  Stopwatch sinceFlushed_;
};

}  // namespace dl4cpp::cli
