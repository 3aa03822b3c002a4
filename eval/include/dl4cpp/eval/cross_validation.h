#pragma once

#include "dl4cpp/eval/suite.h"
#include "dl4cpp/eval/table.h"

namespace dl4cpp::eval {

/// The metrics of a first output on each fold.
struct CrossValidation {
  struct Scores {
    /// These two leave out the folds in which the metric is undefined. The deviation is that of a sample.
    double mean() const;
    double deviation() const;

    Metric metric;
    std::vector<double> folds;
  };

  /// Adds a fold's metrics.
  void add(const EvaluationSuite& fold);

  Table table() const;
  Node toNode() const;

  std::vector<int64_t> examples;  ///< Each fold scored so many.
  std::vector<Scores> scores;     ///< Each metric that suits the task has an entry.
};

}  // namespace dl4cpp::eval
