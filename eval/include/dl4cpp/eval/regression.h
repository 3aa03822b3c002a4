#pragma once

#include <optional>

#include "dl4cpp/eval/evaluator.h"

namespace dl4cpp::eval {

/// The largest errors are kept, if their batches have metadata.
struct Residual {
  data::Provenance source;
  int64_t step = -1;  ///< This is -1 unless the output is a sequence.
  double actual = 0;
  double predicted = 0;

  bool operator==(const Residual&) const = default;
};

struct RegressionOptions {
  int64_t maxMistakes = 100;  ///< So many of each column's largest errors are kept.
  int64_t sampleSize = 1000;  ///< So many of each column's predictions are kept to plot.
};

/// Evaluates regression. A metric is of one column, or else the mean over the columns for which it is defined. What is
/// undefined is NaN: anything without examples, and what divides by the spread of a constant column.
class RegressionEvaluation final : public Evaluator {
 public:
  using Column = std::optional<int64_t>;

  explicit RegressionEvaluation(std::vector<std::string> columns = {}, RegressionOptions options = {});

  double meanSquaredError(Column column = {}) const;
  double rootMeanSquaredError(Column column = {}) const;
  double meanAbsoluteError(Column column = {}) const;
  /// Returns the squared error over that of always predicting the labels' mean.
  double relativeSquaredError(Column column = {}) const;
  double rSquared(Column column = {}) const { return 1 - relativeSquaredError(column); }
  double pearsonCorrelation(Column column = {}) const;

  /// Returns a column's mistakes, the largest error first.
  std::vector<Residual> mistakes(int64_t column) const;
  /// Returns distinct (actual, predicted) pairs to plot, picked without regard to their size or order.
  std::vector<std::pair<double, double>> sample(int64_t column) const;

  std::string stats() const override;
  Node metrics() const override;

 private:
  /// Spreads are sums of products of deviations from the means, which stay accurate far from zero.
  struct Moments {
    int64_t count = 0;
    double actualMean = 0;
    double predictedMean = 0;
    double actualSpread = 0;
    double predictedSpread = 0;
    double jointSpread = 0;
    double squaredError = 0;
    double absoluteError = 0;

    void add(const Moments& other);
    bool matches(const Moments& other) const;
  };

  struct Totals {
    Moments moments;
    std::vector<Residual> mistakes;
    std::vector<std::pair<double, double>> sample;
  };

  void resize(size_t count) override { columns_.resize(count); }
  void add(const Row& row) override;
  void addAll(const Evaluator& other) override;
  bool countsEqual(const Evaluator& other) const override;
  Node settings() const override;
  Node save() const override;
  void load(const Node& counts) override;

  double measure(Column column, double (*metric)(const Moments&)) const;

  RegressionOptions options_;
  std::vector<Totals> columns_;
};

}  // namespace dl4cpp::eval
