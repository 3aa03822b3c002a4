#include <algorithm>
#include <cmath>

#include "assess/parts.h"
#include "metrics/arithmetic.h"
#include "metrics/batch.h"
#include "metrics/rows.h"
#include "report/quotes.h"

namespace dl4cpp::eval {
namespace {

using Kind = Assessment::Baseline::Kind;

/// More examples than this narrow an interval by less than anyone needs.
constexpr int64_t kMaxExamples = 20'480;
constexpr int64_t kMaxCells = 1 << 22;
/// A lead over a baseline must be this unlikely to be luck, so that noise seldom passes for a result.
constexpr double kMaxPValue = 0.01;

/// Chooses every so many examples, whatever the batches are, so that two models are sampled alike.
class EvenSample {
 public:
  explicit EvenSample(int64_t examples) : examples_(examples) {}

  /// Returns which of the next `count` examples to keep. They have so many `cells` in all.
  std::vector<int64_t> choose(int64_t count, int64_t cells) {
    if (stride_ == 0) {
      const int64_t limit = std::clamp<int64_t>(kMaxCells * count / std::max<int64_t>(1, cells), 2, kMaxExamples);
      stride_ = std::max<int64_t>(1, (examples_ + limit - 1) / limit);
    }
    std::vector<int64_t> chosen;
    for (int64_t i = 0; i < count; ++i) {
      if (seen_++ % stride_ == 0) chosen.push_back(i);
    }
    return chosen;
  }

 private:
  int64_t examples_;
  int64_t seen_ = 0;
  int64_t stride_ = 0;
};

/// The model's answers for a batch, and the predictions of those baselines that need its features.
struct Answers {
  Scored model;
  std::map<Kind, nd::Tensor> baselines;
};

/// Returns the best answer that ignores the features: the mean of the labels, or the shares of the classes.
nd::Tensor meanLabel(const std::vector<Answers>& batches, data::Task task) {
  const bool classes = task == data::Task::Classification;
  const int64_t columns = batches.at(0).model.predictions.dim(1);
  std::vector<double> sums(columns);
  std::vector<double> counts(columns);
  for (const auto& [scored, baselines] : batches) {
    const Batch batch(scored.labels, scored.predictions, scored.mask, {});
    for (const Row& row : batch.rows()) {
      if (classes && marksNoClass(row)) continue;
      const int64_t actual = classes && columns > 1 ? actualClass(row) : -1;
      for (int64_t i = 0; i < columns; ++i) {
        if (row.mask[i] == 0) continue;
        const bool yes = actual < 0 ? isYes(row.labels[i]) : actual == i;
        sums[i] += task == data::Task::Regression ? row.labels[i] : yes ? 1 : 0;
        ++counts[i];
      }
    }
  }
  std::ranges::transform(sums, counts, sums.begin(), share);
  return nd::array(sums);
}

nd::Tensor spreadOver(const nd::Tensor& columns, const nd::Shape& shape) {
  nd::Shape own(shape.size(), 1);
  own[1] = -1;
  return columns.reshape(own).broadcastTo(shape);
}

/// An interval from a sample is narrowed to what all the examples would give, and laid around their value.
Estimate resultOf(const Outcomes& sample, Metric metric, double value, double share) {
  const Estimate own = sample.estimate(metric);
  if (share >= 1 || std::isnan(value)) return own;
  return {value, value + (own.low - own.value) * std::sqrt(share), value + (own.high - own.value) * std::sqrt(share)};
}

}  // namespace

Outcomes Subject::blank() const {
  const data::OutputInfo& output = preprocessing.outputs().at(0);
  const std::optional<data::Window>& window = preprocessing.signature().window;
  return {output.task, names, decisionOf(preprocessing), window ? window->horizon : 0};
}

Outcomes Subject::outcomesOn(const data::MultiDataSet& rows) const {
  const int64_t count = rows.numExamples();
  std::vector<data::MultiDataSet> batches;
  for (int64_t start = 0; start < count; start += kRowsAtOnce)
    batches.push_back(rows.getRange(start, std::min(count, start + kRowsAtOnce)));
  return outcomesOn(batches);
}

Outcomes Subject::outcomesOn(const std::vector<data::MultiDataSet>& batches) const {
  Outcomes outcomes = blank();
  for (const data::MultiDataSet& batch : batches) {
    Scored scored = Scored::of(preprocessing, preprocessing.forEvaluation(batch, forward(batch)));
    scored.metadata = {};
    scored.addTo(outcomes);
  }
  return outcomes;
}

struct Assessor::Impl {
  Outcomes outcomesOf(const Subject& named, const std::function<nd::Tensor(const Answers&)>& predict) const {
    Outcomes outcomes = named.blank();
    for (const Answers& batch : answers) {
      outcomes.eval(batch.model.labels, predict(batch), batch.model.mask, batch.model.metadata);
    }
    return outcomes;
  }

  void addBaselines(Assessment& assessment, Subject plain) const {
    // A threshold is chosen for the model's probabilities, and suits no others.
    data::Signature signature = plain.preprocessing.signature();
    signature.outputs[0].threshold.reset();
    plain.preprocessing = data::Preprocessing(std::move(signature));

    const auto add = [&](Kind kind, const Outcomes& own) {
      const std::optional<Difference> lead = assessment.outcomes.minus(own, assessment.metrics[0]);
      if (!lead) return;
      Assessment::Baseline baseline{.kind = kind, .lead = *lead};
      for (const Metric metric : assessment.metrics) baseline.values.push_back(own.value(metric));
      baseline.beaten = lead->pValue < kMaxPValue && (lead->value > 0) == isMaximized(assessment.metrics[0]);
      assessment.baselines.push_back(std::move(baseline));
    };
    const data::Task task = plain.preprocessing.outputs()[0].task;
    const nd::Tensor mean = meanLabel(answers, task);
    add(task == data::Task::Regression ? Kind::Mean : Kind::CommonestClass,
        outcomesOf(plain, [&](const Answers& batch) { return spreadOver(mean, batch.model.predictions.shape()); }));
    for (const auto& entry : answers[0].baselines) {
      add(entry.first, outcomesOf(plain, [&](const Answers& batch) { return batch.baselines.at(entry.first); }));
    }
  }

  Subject subject;
  Sizes sizes;
  Training training;
  std::optional<ForecastEvaluation> forecast = ForecastEvaluation::of(subject.preprocessing, 0);
  Exhibits exhibits{subject.preprocessing};
  EvenSample ofAnswers{sizes.examples};
  EvenSample ofTables{sizes.examples};
  std::vector<Answers> answers;
  std::vector<data::MultiDataSet> tables;  ///< These have their features, if those are named columns.
  int64_t examples = 0;
};

Assessor::Assessor(data::Preprocessing preprocessing, Forward forward, Sizes sizes, Training training)
    : impl_(new Impl{{std::move(preprocessing), std::move(forward)}, sizes, std::move(training)}) {}

Assessor::~Assessor() = default;

void Assessor::eval(const data::MultiDataSet& batch, const data::BatchOutputs& evaluated) {
  Impl& self = *impl_;
  const data::Preprocessing& preprocessing = self.subject.preprocessing;
  const int64_t count = batch.numExamples();
  Scored scored = Scored::of(preprocessing, evaluated);
  if (scored.metadata.empty()) scored.metadata = data::Metadata::ofIndices("example", count, self.examples);
  self.examples += count;
  self.exhibits.add(evaluated, scored, self.forecast);

  if (namesColumns(preprocessing.signature())) {
    int64_t cells = scored.predictions.size();
    for (const nd::Tensor& features : batch.features) cells += features.size();
    const std::vector<int64_t> chosen = self.ofTables.choose(count, cells);
    if (!chosen.empty()) self.tables.push_back(batch.get(chosen));
  }

  const std::vector<int64_t> chosen = self.ofAnswers.choose(count, scored.predictions.size());
  if (chosen.empty()) return;
  const data::DataSet kept =
      data::DataSet{scored.predictions, scored.labels, {}, scored.mask, scored.metadata}.get(chosen);
  const data::MultiDataSet examples = evaluated.batch.get(chosen);
  Answers& answers = self.answers.emplace_back(Answers{{kept.labels, kept.features, kept.labelsMask, kept.metadata}});
  if (self.forecast && self.forecast->hasHistory()) {
    answers.baselines[Kind::Naive] = self.forecast->repeated(examples, 1);
    const int64_t season = self.forecast->season();
    if (season > 1) answers.baselines[Kind::SeasonalNaive] = self.forecast->repeated(examples, season);
  }
  if (self.training.linear) {
    answers.baselines[Kind::Linear] =
        Scored::of(preprocessing, {examples, {self.training.linear(examples)}}).predictions;
  }
}

std::optional<Assessment> Assessor::finish(const EvaluationSuite& suite, int64_t trainedOn) const {
  const Impl& self = *impl_;
  if (suite.numExamples() == 0) return std::nullopt;
  Subject subject = self.subject;
  subject.names = suite.names();
  Assessment assessment{self.outcomesOf(subject, [](const Answers& batch) { return batch.model.predictions; })};
  assessment.metrics = assessment.outcomes.metrics();
  if (assessment.metrics.empty()) return std::nullopt;

  const double share = static_cast<double>(assessment.outcomes.examples().size()) / static_cast<double>(self.examples);
  for (const Metric metric : assessment.metrics) {
    assessment.results.push_back(resultOf(assessment.outcomes, metric, suite.value(metric), share));
  }
  self.addBaselines(assessment, subject);
  self.exhibits.addTo(assessment);

  assessment.errorMetric = suite.task() == data::Task::Regression ? assessment.metrics[0] : Metric::LogLoss;
  if (!self.tables.empty() && std::ranges::count(assessment.metrics, assessment.errorMetric) > 0) {
    const data::MultiDataSet sample = data::MultiDataSet::merge(self.tables);
    const Outcomes outcomes = subject.outcomesOn(sample);
    assessment.error = outcomes.value(assessment.errorMetric);
    addImportance(assessment, subject, sample, self.sizes.passes);
    addSlices(assessment, subject, sample, outcomes);
  }
  addVerdict(assessment, subject, self.training, self.examples, trainedOn);
  return assessment;
}

}  // namespace dl4cpp::eval
