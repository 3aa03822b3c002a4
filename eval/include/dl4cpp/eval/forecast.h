#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/preprocessing.h"

namespace dl4cpp::eval {

/// Sets the errors of an output's amounts beside those of forecasts that need no model, and counts how often its
/// intervals hold. The naive forecast repeats a window's last value, and the seasonal one its last season.
class ForecastEvaluation {
 public:
  /// The means for one amount, such as one step of a horizon. What the output does not allow is NaN.
  struct Figures {
    double error;  ///< This and the next two are mean absolute errors.
    double naiveError;
    double seasonalError;
    double coverage;  ///< This share of the labels lay between the first quantile and the last.
    double width;     ///< Those were so far apart.
  };

  /// Returns nothing for an output that neither forecasts a column of its inputs nor has quantiles.
  static std::optional<ForecastEvaluation> of(const data::Preprocessing& preprocessing, size_t output);

  void eval(const data::BatchOutputs& evaluated);

  /// Without a `column`, these are the means over all.
  Figures figures(std::optional<int64_t> column = {}) const;
  const std::vector<std::string>& names() const { return preprocessing_.outputs()[output_].names; }
  /// Returns the steps of a season, or 1 if there is no seasonal forecast.
  int64_t season() const { return season_; }
  /// Returns the share of the labels that the intervals are meant to hold, or NaN.
  double nominalCoverage() const;

  std::string stats() const;
  Node metrics() const;

  /// Returns whether the windows hold the past of the labels, as the next two need.
  bool hasHistory() const { return !pasts_.empty(); }
  /// Returns the windows of one label column in the user's units, as [examples, length].
  nd::Tensor history(const data::MultiDataSet& batch, size_t label) const;
  /// Returns the forecast that repeats the last so many steps of each window, as [examples, amounts].
  nd::Tensor repeated(const data::MultiDataSet& batch, int64_t steps) const;

 private:
  /// Where the windows hold a label's past.
  struct Past {
    size_t input;
    int64_t feature;
  };

  ForecastEvaluation(data::Preprocessing preprocessing, size_t output);

  data::Preprocessing preprocessing_;
  size_t output_;
  std::vector<Past> pasts_;  ///< Each label column has one, or none has.
  int64_t season_ = 1;
  std::vector<double> sums_;  ///< Each amount has the sums of its Figures here, and the last entry counts the examples.
};

}  // namespace dl4cpp::eval
