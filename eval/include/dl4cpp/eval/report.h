#pragma once

#include <filesystem>
#include <map>

#include "dl4cpp/data/dataset.h"
#include "dl4cpp/data/preprocessing.h"
#include "dl4cpp/eval/assessment.h"
#include "dl4cpp/eval/cross_validation.h"
#include "dl4cpp/eval/diagram.h"
#include "dl4cpp/eval/forecast.h"
#include "dl4cpp/eval/table.h"

namespace dl4cpp::eval {

/// Describes a plot of training's progress, such as the score by epoch with a line for training and one for validation.
struct Curves {
  struct Line {
    std::string name;
    std::vector<double> x;
    std::vector<double> y;  ///< A line with very many points is averaged down.
  };

  std::string yLabel;
  std::string xLabel;
  std::vector<Line> lines;
};

/// Evaluates all of a model's outputs, and presents the result as text, JSON and one offline HTML page.
///
///     eval::Report report(preprocessing);
///     report.eval(batch, outputs);  // for each batch
///     std::cout << report.stats();
///     report.write("runs/iris");
class Report {
 public:
  /// `preprocessing` tells each output's task and names, and how to get back to the user's units.
  explicit Report(data::Preprocessing preprocessing);

  /// Counts a batch as the network saw it, with the network's outputs in order. A sequence without a labels mask takes
  /// the first features mask of its length.
  void eval(const data::MultiDataSet& batch, const nd::Tensors& outputs);
  /// Counts what `Preprocessing::forEvaluation` gives, which a model with logits, a temperature or quantiles needs.
  void eval(const data::BatchOutputs& evaluated);

  /// Returns how many examples have been counted.
  int64_t examples() const { return examples_; }
  /// Has a suite of metrics for each output.
  const std::vector<EvaluationSuite>& outputs() const { return outputs_; }
  /// Has an entry for each output that forecasts or has quantiles, by its index.
  const std::map<size_t, ForecastEvaluation>& forecasts() const { return forecasts_; }

  std::string stats() const;
  /// Returns the cross-validation and the verdict, each after a blank line, as far as there are any.
  std::string conclusion() const;
  /// Returns the first output's metrics. Where there are several, "outputs" also has each one's by name.
  Node metrics() const;
  /// Quotes the worst mistakes. Where the signature lists columns it quotes those alone, and otherwise it reads whole
  /// lines from the files, if it still can.
  std::string html() const;
  /// Writes evaluation.json, report.html and, with an assessment, outcomes.json, each atomically.
  void write(const std::filesystem::path& folder) const;

  /// The model was trained on so many of the examples, or on copies of them. Unless it is 0, `metrics` has it too.
  int64_t trainedOn = 0;

  // The page and evaluation.json have these too.

  std::optional<Assessment> assessment;
  std::optional<CrossValidation> crossValidation;
  Node provenance;  ///< This says what the result came from, such as the data's checksums and the config.

  // The page also shows these, any of which may be left empty.

  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;  ///< These stand under the title.
  std::vector<std::string> warnings;
  std::vector<Curves> curves;
  std::string modelSummary;
  Diagram modelDiagram;
  std::optional<Table> trials;  ///< These are the best of the trials that tuning ran.
  bool inProgress = false;      ///< The page then shows no metrics, and reloads itself.

 private:
  std::string outputName(size_t output) const;
  /// Returns the counts of an output that gives each pixel a class, or null.
  const Evaluation* segmentation(size_t output) const;
  std::string statsOf(size_t output) const;
  Node metricsOf(size_t output) const;
  void keepExamples(const data::MultiDataSet& batch, const data::Metadata& metadata);

  data::Preprocessing preprocessing_;
  std::vector<EvaluationSuite> outputs_;
  std::map<size_t, ForecastEvaluation> forecasts_;
  // These show the worst mistakes so far.
  std::map<std::string, nd::Tensor> pictures_;
  std::map<std::string, std::string> rows_;
  int64_t examples_ = 0;
};

}  // namespace dl4cpp::eval
