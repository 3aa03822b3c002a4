#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "assess/parts.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

using Baseline = Assessment::Baseline;
using enum Assessment::Finding;

constexpr int64_t kEnoughExamples = 100;
constexpr int64_t kEnoughOfAClass = 10;
/// A score that moves by less than this share has levelled off.
constexpr double kLevel = 0.05;
/// A gap between training and held-out error matters from this share of the trivial baseline's error on.
constexpr double kWideGap = 0.25;

class Judge {
 public:
  explicit Judge(Assessment& assessment) : assessment_(assessment), metric_(assessment.metrics[0]) {}

  void tellResult(int64_t examples, int64_t trainedOn) {
    const Estimate& result = assessment_.results[0];
    say("On ", counted(examples, "example"), ", the model's ", titleOf(metric_), " is ", text(result.value),
        ", with a 95% interval from ", text(result.low), " to ", text(result.high), '.');
    if (trainedOn > 0) find(NotHeldOut, "It was trained on ", grouped(trainedOn), " of them, so that flatters it.");
  }

  void tellBaselines() {
    // Of the baselines that learn nothing, one that is not beaten counts, and else the strongest.
    for (const Baseline& own : assessment_.baselines) {
      const auto rank = [&](const Baseline& one) { return std::pair(one.beaten, errorOf(metric_, one.values[0])); };
      if (own.kind != Baseline::Kind::Linear && (trivial_ == nullptr || rank(own) < rank(*trivial_))) trivial_ = &own;
    }
    if (trivial_ == nullptr) return;
    if (!trivial_->beaten) {
      const bool isAhead = errorOf(metric_, assessment_.results[0].value) < errorOf(metric_, trivial_->values[0]);
      return find(NoBetterThanTrivial, isAhead ? "That is not clearly better than " : "That is no better than ",
                  named(*trivial_), isAhead ? ": the lead may be luck." : ".");
    }
    const auto linear = std::ranges::find(assessment_.baselines, Baseline::Kind::Linear, &Baseline::kind);
    if (linear == assessment_.baselines.end()) return say("That is better than ", named(*trivial_), '.');
    if (linear->beaten) return say("That is better than ", named(*trivial_), " and than ", named(*linear), '.');
    find(NoBetterThanLinear, "That is better than ", named(*trivial_), ", but not clearly better than ", named(*linear),
         '.');
  }

  void tellTraining(const Subject& subject, const Assessor::Training& training) {
    const std::vector<double>& scores = training.scores;
    const int64_t best = std::ranges::min_element(scores) - scores.begin();
    const auto exceeds = [&](double a, double b) {
      return a - b > std::max(kLevel * std::abs(b), kLevel / 5 * std::abs(scores[0]));
    };
    // One bad epoch at the end is the jitter of training, and no trend.
    const auto bestOfLastQuarter = [&] { return std::ranges::min(std::span(scores).subspan(scores.size() * 3 / 4)); };
    const double onTraining = subject.outcomesOn(training.examples).value(metric_);
    const Estimate& result = assessment_.results[0];
    const double gap =
        std::min(errorOf(metric_, result.low), errorOf(metric_, result.high)) - errorOf(metric_, onTraining);

    // A series may simply have changed since its training rows.
    if (trivial_ != nullptr && !subject.preprocessing.signature().window &&
        gap > kWideGap * errorOf(metric_, trivial_->values[0])) {
      find(Overfitted, "It has overfitted: on its training examples the ", titleOf(metric_), " is ", text(onTraining),
           ". Try more data, dropout or weight decay.");
    } else if (training.validated && !training.keptBest && !scores.empty() &&
               exceeds(bestOfLastQuarter(), (1 + kLevel) * scores[best])) {
      find(Overfitted, "It has overfitted: validation was best after epoch ", best + 1, " of ", scores.size(),
           ". Try `early_stopping`.");
    } else if (const int64_t last = std::ssize(scores) - 1;
               last > 0 && best >= last - last / 10 && exceeds(scores[last * 3 / 4], scores[best])) {
      find(Unfinished, "It had not finished learning: its score was still falling at the end. Try more epochs.");
    }
  }

  void tellSize(const Subject& subject, int64_t examples, bool hasFolds) {
    if (examples < kEnoughExamples) {
      return find(FewExamples, "That is too few examples for a firm result. ",
                  hasFolds ? "Go by the cross-validation." : "Hold out more, or cross-validate with `data.folds`.");
    }
    const std::vector<Outcomes::Example>& all = assessment_.outcomes.examples();
    if (std::ranges::count(assessment_.metrics, Metric::Auc) == 0 || std::ssize(all) < examples) return;
    for (size_t i = 0; i < 2; ++i) {
      const int64_t count = std::ranges::count(all, static_cast<double>(i), &Outcomes::Example::actual);
      if (count >= kEnoughOfAClass) continue;
      find(FewExamples, "With ", counted(count, "example"), " of the class ", displayName(subject.names[i], 60),
           ", there are too few for a firm result.");
    }
  }

 private:
  std::string text(double value) const { return textOf(metric_, value); }
  std::string named(const Baseline& own) const { return str(titleOf(own.kind), " (", text(own.values[0]), ')'); }

  void say(const auto&... parts) { assessment_.verdict.push_back(str(parts...)); }
  void find(Assessment::Finding finding, const auto&... parts) {
    assessment_.findings.push_back(finding);
    say(parts...);
  }

  Assessment& assessment_;
  Metric metric_;
  const Baseline* trivial_ = nullptr;
};

}  // namespace

std::string titleOf(Baseline::Kind kind) {
  static constexpr std::array kTitles{"always answering the commonest class", "always answering the mean",
                                      "repeating the last value", "repeating the last season", "a linear model"};
  return kTitles.at(static_cast<size_t>(kind));
}

void addVerdict(Assessment& assessment, const Subject& subject, const Assessor::Training& training, int64_t examples,
                int64_t trainedOn) {
  Judge judge(assessment);
  judge.tellResult(examples, trainedOn);
  judge.tellBaselines();
  judge.tellSize(subject, examples, training.crossValidated);
  judge.tellTraining(subject, training);
}

}  // namespace dl4cpp::eval
