#pragma once

#include "dl4cpp/eval/diagram.h"
#include "dl4cpp/eval/report.h"
#include "page/html.h"

// The parts of report.html. Each is empty where it has nothing to show.
namespace dl4cpp::eval {

inline constexpr int64_t kMistakesShown = 24;
inline constexpr int64_t kMaxClassesAtAGlance = 24;
inline constexpr size_t kLongestQuote = 300;

/// These hold images as [channels, height, width] from 0 to 255, and rows as text, by `ShownMistake::key`.
using Pictures = std::map<std::string, nd::Tensor>;
using Quotes = std::map<std::string, std::string>;

/// A mistake of any kind of output, in words.
struct ShownMistake {
  std::string key() const { return str(source, ' ', step); }

  data::Provenance source;
  int64_t step;
  std::string subject;  ///< The label or column, where the output has several.
  std::string actual;
  std::string predicted;
  std::string figure;  ///< The confidence or the error.
};

/// The `kMistakesShown` worst.
std::vector<ShownMistake> shownMistakes(const EvaluationSuite& suite);
Html mistakesCard(const EvaluationSuite& suite, const Pictures& pictures, const Quotes& quotes);

/// With the `roc` of two classes, a slider moves the threshold.
Html confusionCard(const Evaluation& evaluation, const ROC* roc);
/// This is hidden until a cell of the confusion matrix is chosen.
Html cellExamplesCard(const Assessment& assessment, const std::vector<std::string>& names);

Html verdictCard(const Assessment& assessment);
Html assessmentCards(const Assessment& assessment);
Html provenanceCard(const Node& provenance);

Html trainingCards(const std::vector<Curves>& curves);
Html rocCards(const ROC& roc, bool twoClasses);
Html calibrationCard(const EvaluationCalibration& calibration, bool multiLabel);
Html residualCards(const RegressionEvaluation& evaluation, int64_t column);

/// It is empty for a network of over 200 layers.
Html diagramCard(const Diagram& diagram);

}  // namespace dl4cpp::eval
