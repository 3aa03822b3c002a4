#pragma once

#include <functional>

#include "dl4cpp/eval/metric.h"
#include "dl4cpp/eval/suite.h"

namespace dl4cpp::eval {

/// A value and its 95% confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// One model's metric less another's, on the examples that both were scored on.
struct Difference : Estimate {
  double pValue = 1;  ///< This is two-sided.
  int64_t examples = 0;
};

/// How a model did on each example, from which intervals and comparisons follow by the bootstrap. The steps or pixels
/// of one example are drawn together. Draws are seeded, so the same examples always give the same result.
class Outcomes {
 public:
  /// The sums are over an example's answers, of which it has one for each step and for each label or amount.
  struct Example {
    double key = 0;  ///< This is a hash of where it came from.
    double answers = 0;
    double right = 0;  ///< This counts the right answers, or for amounts sums the absolute errors.
    double loss = 0;   ///< This sums the log losses, or the squared errors.
    // These are of its last answer.
    double actual = 0;
    double predicted = 0;
    double score = 0;  ///< This is the probability of the positive class.
  };

  /// With a `horizon`, the examples are forecasts in the order of time, and are drawn in runs, since neighbours err
  /// alike.
  Outcomes(data::Task task, std::vector<std::string> names, Decision decision = {}, int64_t horizon = 0);

  /// Takes what `Evaluator::eval` does. Without metadata, examples are told by their order.
  void eval(const nd::Tensor& labels, const nd::Tensor& predictions, const nd::Tensor& mask = {},
            const data::Metadata& metadata = {});

  /// Has an entry for each example that was given, even a wholly masked one.
  const std::vector<Example>& examples() const { return examples_; }
  /// Returns the metrics that these can give. The first is the one to judge by.
  std::vector<Metric> metrics() const;

  double value(Metric metric) const;
  /// An accuracy of single answers has Wilson's interval, and all else a percentile interval.
  Estimate estimate(Metric metric) const;
  /// Pairs the examples by where they came from. Returns nothing if under two pairs have the same labels.
  std::optional<Difference> minus(const Outcomes& other, Metric metric) const;

  std::string toJson() const;
  static Outcomes fromJson(std::string_view json, const std::string& source = "<outcomes>");

 private:
  class Measure;

  Outcomes with(std::vector<Example> examples) const;
  /// Calls `draw` with each example's weight in each resample.
  void resample(const std::function<void(std::span<const double>)>& draw) const;
  bool hasSingleAnswers() const;

  data::Task task_;
  std::vector<std::string> names_;
  Decision decision_;
  int64_t horizon_;
  std::vector<Example> examples_;
};

}  // namespace dl4cpp::eval
