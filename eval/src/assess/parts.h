#pragma once

#include <map>
#include <tuple>

#include "dl4cpp/eval/assessment.h"
#include "dl4cpp/eval/forecast.h"
#include "dl4cpp/eval/internal/scoring.h"

// The steps that fill in an Assessment.
namespace dl4cpp::eval {

inline constexpr int64_t kRowsAtOnce = 256;

/// A model as the steps below use it.
struct Subject {
  /// Returns outcomes that have counted nothing yet.
  Outcomes blank() const;
  Outcomes outcomesOn(const std::vector<data::MultiDataSet>& batches) const;
  Outcomes outcomesOn(const data::MultiDataSet& rows) const;

  data::Preprocessing preprocessing;
  Assessor::Forward forward;
  std::vector<std::string> names;  ///< These are the classes or the amounts, once a batch has shown them.
};

/// These two do nothing unless the model reads named columns. `sample` is laid out as the model takes it.
void addImportance(Assessment& assessment, const Subject& subject, const data::MultiDataSet& sample, int64_t passes);
/// `outcomes` are the model's on the `sample`.
void addSlices(Assessment& assessment, const Subject& subject, const data::MultiDataSet& sample,
               const Outcomes& outcomes);

/// Adds the findings and the sentences, once all else is there. `examples` were scored in all.
void addVerdict(Assessment& assessment, const Subject& subject, const Assessor::Training& training, int64_t examples,
                int64_t trainedOn);

/// Returns a baseline's name for people, as it stands inside a sentence.
std::string titleOf(Assessment::Baseline::Kind kind);

/// Keeps a few examples to show.
class Exhibits {
 public:
  explicit Exhibits(const data::Preprocessing& preprocessing) : preprocessing_(preprocessing) {}

  void add(const data::BatchOutputs& evaluated, const Scored& scored,
           const std::optional<ForecastEvaluation>& forecast);
  void addTo(Assessment& assessment) const;

 private:
  void addCells(const data::MultiDataSet& batch, const Scored& scored);
  void addForecasts(const data::BatchOutputs& evaluated, const Scored& scored, const ForecastEvaluation& forecast);
  void addOverlays(const data::MultiDataSet& batch, const Scored& scored);

  const data::Preprocessing& preprocessing_;
  std::map<std::tuple<int64_t, int64_t, int64_t>, int64_t> kept_;  ///< These go by cell, and by tenth of the score.
  std::vector<Assessment::Example> examples_;
  std::vector<Assessment::Forecast> forecasts_;
  std::vector<Assessment::Overlay> overlays_;
};

}  // namespace dl4cpp::eval
