#include <tuple>

#include "dl4cpp/eval/classification.h"
#include "metrics/arithmetic.h"
#include "metrics/options.h"
#include "metrics/top_k.h"

namespace dl4cpp::eval {
namespace {

struct ClassMetric {
  double (Counts::*value)() const;
  bool needsPredictions;
  bool needsExamples;

  bool omits(const Counts& counts, Undefined undefined) const {
    const bool predicted = counts.truePositives + counts.falsePositives > 0;
    const bool present = counts.support() > 0;
    if (undefined == Undefined::Omit) return (needsPredictions && !predicted) || (needsExamples && !present);
    return undefined == Undefined::ZeroUnlessAbsent && !predicted && !present;
  }
};

const char* ruleOf(Undefined undefined) {
  if (undefined == Undefined::Omit) return "omit those whose precision or recall is 0/0.";
  return undefined == Undefined::Zero ? "take 0/0 as 0." : "take 0/0 as 0, and omit those that are neither.";
}

constexpr ClassMetric kPrecision{&Counts::precision, true, false};
constexpr ClassMetric kRecall{&Counts::recall, false, true};
constexpr ClassMetric kF1{&Counts::f1, true, true};
constexpr ClassMetric kMatthews{&Counts::matthewsCorrelation, false, false};

double average(const ClassEvaluator& evaluation, const ClassMetric& metric, Averaging averaging) {
  Counts pooled;
  double sum = 0;
  double weights = 0;
  for (int64_t i = 0; i < std::ssize(evaluation.names()); ++i) {
    const Counts counts = evaluation.counts(i);
    pooled += counts;
    if (metric.omits(counts, evaluation.options().undefined)) continue;
    const double weight = averaging == Averaging::Weighted ? counts.support() : 1;
    sum += weight * (counts.*metric.value)();
    weights += weight;
  }
  return averaging == Averaging::Micro ? (pooled.*metric.value)() : share(sum, weights);
}

auto mostConfident(const Mistake& m) {
  return std::tuple_cat(std::tuple(-m.confidence),
                        std::tie(m.source.file, m.source.line, m.source.index, m.step, m.label, m.actual, m.predicted));
}

}  // namespace

ClassEvaluator::ClassEvaluator(Reading reading, std::vector<std::string> names, ClassificationOptions options)
    : Evaluator(reading, std::move(names)), options_(options) {
  requireAtLeast("topN", options.topN, 1);
  requireAtLeast("maxMistakes", options.maxMistakes, 0);
  requirePositiveClass(options.positive);
  if (std::isnan(options.threshold)) throw InputError("evaluation: threshold must be a number");
}

double ClassEvaluator::precision(Averaging averaging) const { return average(*this, kPrecision, averaging); }

double ClassEvaluator::recall(Averaging averaging) const { return average(*this, kRecall, averaging); }

double ClassEvaluator::f1(Averaging averaging) const { return average(*this, kF1, averaging); }

double ClassEvaluator::matthewsCorrelation(Averaging averaging) const { return average(*this, kMatthews, averaging); }

std::string ClassEvaluator::convention() const {
  const char* kind = reading() == Reading::Classes ? "classes" : "labels";
  std::string text =
      twoClasses()
          ? str("Precision, recall and F1 are those of the positive class, ", quote(names()[options_.positive]), '.')
          : str("Precision, recall and F1 are macro averages: plain means over the ", kind, '.');
  const auto undefined = [&](const ClassMetric& metric) {
    int64_t count = 0;
    for (int64_t i = 0; i < std::ssize(names()); ++i) count += metric.omits(counts(i), Undefined::Omit);
    return count;
  };
  if (undefined(kF1) == 0) return text;
  return str(text, " Of the ", names().size(), ' ', kind, ", never predicted: ", undefined(kPrecision),
             "; never present: ", undefined(kRecall), ". Averages ", ruleOf(options_.undefined));
}

std::vector<Mistake> ClassEvaluator::mistakes() const { return topK(mistakes_, options_.maxMistakes, mostConfident); }

void ClassEvaluator::keep(Mistake mistake) {
  pushTopK(mistakes_, std::move(mistake), options_.maxMistakes, mostConfident);
}

double ClassEvaluator::overlap(double weight, std::optional<int64_t> index) const {
  double sum = 0;
  int64_t classes = 0;
  for (int64_t i = index.value_or(0); i < (index ? *index + 1 : std::ssize(names())); ++i) {
    const Counts own = counts(i);
    const double hits = weight * static_cast<double>(own.truePositives);
    const double all = hits + static_cast<double>(own.falsePositives + own.falseNegatives);
    if (all == 0) continue;
    sum += hits / all;
    ++classes;
  }
  return classes > 0 ? sum / static_cast<double>(classes) : kUndefined;
}

}  // namespace dl4cpp::eval
