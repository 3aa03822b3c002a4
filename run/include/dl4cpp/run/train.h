#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <vector>

#include "dl4cpp/run/config.h"
#include "dl4cpp/run/model.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

/// What to do when the folder already holds a run.
enum class IfExists : uint8_t {
  Fail,
  Resume,     ///< Goes on from the last checkpoint, or from the beginning if there is none.
  Overwrite,  ///< Removes the files of that run, and no others.
};

struct TrainOptions {
  /// Receives the model, checkpoints, history and report. If it is empty, nothing is written.
  std::filesystem::path folder;
  IfExists ifExists = IfExists::Fail;
  /// Asks the run to finish its batch, save a checkpoint and return. Under MPI, a request on any rank stops all.
  std::stop_token stop;
  Observer* observer = nullptr;
};

/// The set that a run was evaluated on.
enum class HeldOut : uint8_t { None, Validation, Test };

struct TrainResult {
  /// Is false if the run was stopped. The model is then as training left it, and nothing has been evaluated.
  bool finished = false;
  /// With early stopping, this is the model of the best epoch.
  Model model;
  /// Includes the epochs before a resume.
  std::vector<EpochResult> epochs;
  HeldOut evaluatedOn = HeldOut::None;
  eval::Report report;
  /// With `data.folds`, each example has its answer here from the model that did not see it. The fold's number is
  /// `kept`.
  data::Predictions outOfFold;
};

/// Reads the config's data, trains its model and evaluates it on the test set, or else the validation set.
/// Under an MPI launcher every rank must make this call. All get the result, and only rank 0 uses the folder.
TrainResult train(const Config& config, const TrainOptions& options = {});

}  // namespace dl4cpp::run
