#pragma once

#include <string>
#include <vector>

#include "dl4cpp/data/config.h"

namespace dl4cpp::eval {

/// One number by which models can be ranked. Each means what it does in docs/evaluation.md.
enum class Metric : uint8_t {
  Accuracy,
  Precision,
  Recall,
  F1,
  Mcc,
  Auc,
  AveragePrecision,
  LogLoss,
  BrierScore,
  Rmse,
  Mae,
  R2,
};

std::vector<std::string> enumNames(Metric);

/// Returns whether more of it is better.
bool isMaximized(Metric metric);
/// Returns how far a value is from a perfect one, so that less is better.
inline double errorOf(Metric metric, double value) { return isMaximized(metric) ? 1 - value : value; }
/// Returns whether an output with that task has it.
bool suits(Metric metric, data::Task task);

/// Returns its name for people, as it stands inside a sentence.
std::string titleOf(Metric metric);
/// Returns a value for people, such as `86.1%`.
std::string textOf(Metric metric, double value);

}  // namespace dl4cpp::eval
