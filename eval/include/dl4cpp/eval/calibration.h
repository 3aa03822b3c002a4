#pragma once

#include "dl4cpp/eval/evaluator.h"

namespace dl4cpp::eval {

/// A bin holds the predictions whose probability is above `lower` (or is 0) and at most `upper`.
struct ReliabilityBin {
  double lower = 0;
  double upper = 0;
  int64_t count = 0;
  double meanProbability = 0;
  double frequency = 0;  ///< This share of them came true.
};

struct CalibrationOptions {
  bool multiLabel = false;  ///< Each column is a yes or a no by itself.
  int64_t bins = 10;        ///< The bins are of equal width, and at most 1,000.
};

/// Measures whether probabilities mean what they say. Every metric is NaN if a prediction was outside [0, 1].
class EvaluationCalibration final : public Evaluator {
 public:
  explicit EvaluationCalibration(std::vector<std::string> names = {}, CalibrationOptions options = {});

  /// Returns the bins of one class's probability that are not empty.
  std::vector<ReliabilityBin> reliability(int64_t index) const;
  /// Returns the same for the predicted class's probability, or with `multiLabel` for all labels together.
  std::vector<ReliabilityBin> reliability() const;

  /// Returns the mean gap between probability and frequency in `reliability()`, weighted by the bins' counts.
  double expectedCalibrationError() const;
  /// Returns the mean squared error of the probabilities, which is summed over the classes if there are three or more.
  double brierScore() const;
  /// Returns the mean of -ln(probability of the truth), the probability being taken as at least 2^-52.
  double logLoss() const;

  std::string stats() const override;
  Node metrics() const override;

 private:
  struct Bin {
    int64_t count = 0;
    int64_t positives = 0;
    double probabilitySum = 0;

    void add(const Bin& other) {
      *this = {count + other.count, positives + other.positives, probabilitySum + other.probabilitySum};
    }
  };

  void resize(size_t count) override;
  void add(const Row& row) override;
  void addAll(const Evaluator& other) override;
  bool countsEqual(const Evaluator& other) const override;
  Node settings() const override;
  Node save() const override;
  void load(const Node& counts) override;

  void addTo(size_t diagram, double probability, bool positive);
  std::vector<ReliabilityBin> diagram(size_t index) const;
  double perAnswer(double sum) const;

  CalibrationOptions options_;
  std::vector<Bin> bins_;  ///< Each class has a diagram, and the overall one is last.
  double squaredError_ = 0;
  double surprise_ = 0;
  bool probabilities_ = true;
};

}  // namespace dl4cpp::eval
