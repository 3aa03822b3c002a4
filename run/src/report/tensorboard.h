#pragma once

#include <fstream>

#include "train/run.h"

namespace dl4cpp::run {

/// Writes the scores of a run's steps and epochs as TensorBoard's events. It listens after the Scorer.
class EventWriter : public nn::TrainingListener {
 public:
  /// Each start or resume has a file of its own in `folder`, which overrules what earlier ones say of later steps.
  EventWriter(const Run& run, const std::filesystem::path& folder);

  void iterationDone(nn::ComputationGraph& net, const nn::Step& step) override;
  void onEpochEnd(nn::ComputationGraph& net) override;

 private:
  void writeScalar(int64_t step, const std::string& tag, double value);
  void writeEvent(int64_t step, const std::string& what);

  const Run& run_;
  std::filesystem::path file_;
  std::ofstream stream_;
};

}  // namespace dl4cpp::run
