#pragma once

#include <functional>
#include <memory>

#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/eval/outcomes.h"

namespace dl4cpp::eval {

/// Whether a model's first output is any good, and where it is weak. docs/reports.md has the methods.
struct Assessment {
  enum class Finding : uint8_t {
    NoBetterThanTrivial,
    NoBetterThanLinear,
    Overfitted,
    Unfinished,
    FewExamples,
    NotHeldOut
  };

  struct Baseline {
    enum class Kind : uint8_t { CommonestClass, Mean, Naive, SeasonalNaive, Linear };

    Kind kind;
    std::vector<double> values;  ///< These go by `metrics`.
    Difference lead;             ///< This is the model's first metric less the baseline's.
    bool beaten = false;
  };

  struct Importance {
    std::string column;
    double increase;  ///< `errorMetric` grows by this when the column is shuffled.
  };

  struct Slice {
    std::string column;
    std::string values;
    int64_t examples;
    double error;  ///< This is the slice's `errorMetric`.
  };

  /// An example in a cell of the confusion matrix.
  struct Example {
    data::Provenance source;
    int64_t actual;
    int64_t predicted;
    double score;  ///< This is the probability of the positive class of two, and otherwise of the predicted one.
    std::string row;
    nd::Tensor picture;
  };

  /// One window of one series. `low` and `high` are empty without quantiles.
  struct Forecast {
    data::Provenance source;
    std::vector<double> history, actual, predicted, low, high;
  };

  /// An image under its actual and its predicted mask.
  struct Overlay {
    data::Provenance source;
    nd::Tensor actual;
    nd::Tensor predicted;
  };

  bool has(Finding finding) const;
  Node toNode() const;

  Outcomes outcomes;                 ///< These are of an even sample, if there were very many examples.
  std::vector<std::string> verdict;  ///< These are sentences in plain words.
  std::vector<Finding> findings;
  std::vector<Metric> metrics;    ///< The verdict goes by the first.
  std::vector<Estimate> results;  ///< These go by `metrics`.
  std::vector<Baseline> baselines;

  Metric errorMetric = Metric::LogLoss;
  double error = 0;                    ///< This is `errorMetric` on the examples that the next two come from.
  std::vector<Importance> importance;  ///< The most important column comes first.
  std::vector<Slice> slices;           ///< These are clearly weaker than the rest, and the weakest comes first.

  std::vector<Example> examples;
  std::vector<Forecast> forecasts;
  std::vector<Overlay> overlays;
};

std::vector<std::string> enumNames(Assessment::Finding);
std::vector<std::string> enumNames(Assessment::Baseline::Kind);

/// Gathers an Assessment from the batches that a Report counts, in bounded memory.
class Assessor {
 public:
  /// This gives a model's outputs for a batch.
  using Forward = std::function<nd::Tensors(const data::MultiDataSet&)>;

  /// What is known of how the model was trained. Any member may be empty.
  struct Training {
    std::vector<data::MultiDataSet> examples;  ///< These are a few of the batches that it was trained on.
    std::vector<double> scores;                ///< These go by epoch, and are those of validation if there was any.
    bool validated = false;
    bool crossValidated = false;
    bool keptBest = false;  ///< The model is that of the best epoch, and not of the last.
    /// This gives the first output of a linear model that was fitted to the same data, as probabilities or scaled
    /// amounts.
    std::function<nd::Tensor(const data::MultiDataSet&)> linear;
  };

  struct Sizes {
    int64_t examples;  ///< So many are going to be given. Of very many, every so many are kept.
    int64_t passes;    ///< Shuffling the columns passes about so many examples through the model.
  };

  Assessor(data::Preprocessing preprocessing, Forward forward, Sizes sizes, Training training);
  ~Assessor();
  Assessor(const Assessor&) = delete;
  Assessor& operator=(const Assessor&) = delete;

  /// Takes a batch, and what `Preprocessing::forEvaluation` made of it and of the model's outputs.
  void eval(const data::MultiDataSet& batch, const data::BatchOutputs& evaluated);

  /// `suite` has counted the same batches, and the model was trained on `trainedOn` of their examples.
  std::optional<Assessment> finish(const EvaluationSuite& suite, int64_t trainedOn = 0) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace dl4cpp::eval
