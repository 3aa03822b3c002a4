#pragma once

#include "dl4cpp/run/config.h"
#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

/// What the validation set decides about a trained network's answers.
struct Calibration {
  /// Fits what the config asks for. Each rank goes through all of the validation set.
  static Calibration fit(const nn::ComputationGraph& network, const data::Splits& data, const TrainConfig& config,
                         Observer& observer);

  /// Returns the model, with these facts in its signature.
  Model applyTo(nn::ComputationGraph network) const;
  data::Preprocessing applyTo(const data::Preprocessing& preprocessing) const;

  /// Each output of one class or a few for an example has the divisor of its logits that gives the least log loss.
  std::vector<std::optional<double>> temperatures;
  std::optional<double> threshold;  ///< This is for the first output.
};

}  // namespace dl4cpp::run
