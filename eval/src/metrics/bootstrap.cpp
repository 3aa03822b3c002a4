#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <unordered_map>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/eval/outcomes.h"
#include "metrics/arithmetic.h"

// A resample is a weight for each example: how often it was drawn.
namespace dl4cpp::eval {
namespace {

using Drawn = Outcomes::Example;
using Weights = std::span<const double>;

constexpr int64_t kResamples = 1000;
constexpr double kTail = 0.025;
/// The normal distribution has `kTail` beyond this.
constexpr double kZ = 1.959963984540054;
/// Labels that were scaled in float32 and back differ by less than this share of the largest.
constexpr double kLabelRounding = 1e-4;

Estimate percentiles(double value, std::vector<double> draws) {
  std::erase_if(draws, [](double draw) { return std::isnan(draw); });
  if (draws.empty()) return {value, kUndefined, kUndefined};
  std::ranges::sort(draws);
  const auto skipped = static_cast<size_t>(kTail * static_cast<double>(draws.size()));
  return {value, draws[skipped], draws[draws.size() - 1 - skipped]};
}

Estimate wilson(double p, double n) {
  const double centre = (p + kZ * kZ / (2 * n)) / (1 + kZ * kZ / n);
  const double reach = kZ * std::sqrt(p * (1 - p) / n + kZ * kZ / (4 * n * n)) / (1 + kZ * kZ / n);
  return {p, centre - reach, centre + reach};
}

}  // namespace

/// Computes one metric under any weights.
class Outcomes::Measure {
 public:
  Measure(const Outcomes& outcomes, Metric metric) : own_(outcomes), examples_(outcomes.examples_), metric_(metric) {
    using enum Metric;
    const bool single = own_.task_ == data::Task::Classification && own_.hasSingleAnswers();
    const bool sums = metric == Accuracy || metric == LogLoss || metric == Rmse || metric == Mae;
    defined_ =
        suits(metric, own_.task_) && (sums || (single && (metric == F1 || (metric == Auc && own_.names_.size() == 2))));
    if (metric != Auc) return;
    byScore_.resize(examples_.size());
    std::iota(byScore_.begin(), byScore_.end(), 0);
    std::ranges::sort(byScore_, {}, [&](size_t i) { return examples_[i].score; });
  }

  double operator()() const { return (*this)(std::vector<double>(examples_.size(), 1)); }

  double operator()(Weights weights) const {
    if (!defined_) return kUndefined;
    if (metric_ == Metric::Auc) return auc(weights);
    if (metric_ == Metric::F1) return f1(weights);
    const auto term = metric_ == Metric::Accuracy || metric_ == Metric::Mae ? &Drawn::right : &Drawn::loss;
    double sum = 0;
    double answers = 0;
    for (size_t i = 0; i < examples_.size(); ++i) {
      sum += weights[i] * examples_[i].*term;
      answers += weights[i] * examples_[i].answers;
    }
    return metric_ == Metric::Rmse ? std::sqrt(ratio(sum, answers)) : ratio(sum, answers);
  }

 private:
  /// This is the chance that a positive example outscores a negative one, with ties counting half.
  double auc(Weights weights) const {
    double wins = 0;
    double positives = 0;
    double negatives = 0;
    for (size_t i = 0; i < byScore_.size();) {
      double tied = 0;
      const double below = negatives;
      for (const size_t first = i; i < byScore_.size() && (i == first || scoreAt(i) == scoreAt(first)); ++i) {
        const Drawn& example = examples_[byScore_[i]];
        const bool positive = example.actual == static_cast<double>(own_.decision_.positive);
        (positive ? tied : negatives) += weights[byScore_[i]] * example.answers;
      }
      wins += tied * (below + negatives) / 2;
      positives += tied;
    }
    return ratio(wins, positives * negatives);
  }

  double scoreAt(size_t rank) const { return examples_[byScore_[rank]].score; }

  /// A class's F1 is twice its right answers over how often it is present or predicted.
  double f1(Weights weights) const {
    std::vector<double> right(own_.names_.size());
    std::vector<double> either(right.size());
    for (size_t i = 0; i < examples_.size(); ++i) {
      const Drawn& example = examples_[i];
      right[static_cast<size_t>(example.actual)] += 2 * weights[i] * example.right;
      either[static_cast<size_t>(example.actual)] += weights[i] * example.answers;
      either[static_cast<size_t>(example.predicted)] += weights[i] * example.answers;
    }
    if (right.size() == 2) return share(right[own_.decision_.positive], either[own_.decision_.positive]);
    return meanOfDefined(std::ssize(right), [&](int64_t i) { return ratio(right[i], either[i]); });
  }

  const Outcomes& own_;
  const std::vector<Drawn>& examples_;
  Metric metric_;
  bool defined_;
  std::vector<size_t> byScore_;
};

void Outcomes::resample(const std::function<void(Weights)>& draw) const {
  // Forecasts take the circular block bootstrap, with runs long enough to span those that share labels.
  const int64_t count = std::ssize(examples_);
  const int64_t wanted = horizon_ > 0 ? std::max<int64_t>(horizon_, std::llround(std::cbrt(count))) : 1;
  const int64_t run = std::max<int64_t>(1, std::min(wanted, count / 4));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the draws must repeat.
  std::vector<double> weights(count);
  for (int64_t round = 0; round < kResamples; ++round) {
    std::ranges::fill(weights, 0);
    for (int64_t drawn = 0, at = 0, left = 0; drawn < count; ++drawn, --left) {
      at = left > 0 ? (at + 1) % count : static_cast<int64_t>(random() * static_cast<uint64_t>(count) >> 32);
      if (left == 0) left = run;
      ++weights[at];
    }
    draw(weights);
  }
}

double Outcomes::value(Metric metric) const { return Measure(*this, metric)(); }

Estimate Outcomes::estimate(Metric metric) const {
  const Measure measure(*this, metric);
  if (metric == Metric::Accuracy && horizon_ == 0 && hasSingleAnswers()) {
    return wilson(measure(), static_cast<double>(std::ranges::count(examples_, 1, &Drawn::answers)));
  }
  std::vector<double> draws;
  resample([&](Weights weights) { draws.push_back(measure(weights)); });
  return percentiles(measure(), std::move(draws));
}

std::optional<Difference> Outcomes::minus(const Outcomes& other, Metric metric) const {
  if (task_ != other.task_ || names_.size() != other.names_.size()) return std::nullopt;
  double largest = 0;
  for (const Drawn& example : examples_) largest = std::max(largest, std::abs(example.actual));
  const auto haveOneLabel = [&](const Drawn& a, const Drawn& b) {
    if (task_ != data::Task::Classification) return std::abs(a.actual - b.actual) <= kLabelRounding * largest;
    return names_[static_cast<size_t>(a.actual)] == other.names_[static_cast<size_t>(b.actual)];
  };

  // Several examples may come from one place, as from a line of a text, and are then paired in order.
  std::unordered_map<double, std::vector<const Drawn*>> unpaired;
  for (size_t i = other.examples_.size(); i-- > 0;) unpaired[other.examples_[i].key].push_back(&other.examples_[i]);
  std::vector<Drawn> ours;
  std::vector<Drawn> theirs;
  for (const Drawn& example : examples_) {
    std::vector<const Drawn*>& same = unpaired[example.key];
    if (same.empty()) continue;
    // One place with two labels means two files of one name, which have nothing to compare.
    if (!haveOneLabel(example, *same.back())) return std::nullopt;
    ours.push_back(example);
    theirs.push_back(*same.back());
    same.pop_back();
  }
  if (ours.size() < 2) return std::nullopt;

  const Outcomes first = with(std::move(ours));
  const Outcomes second = other.with(std::move(theirs));
  const Measure left(first, metric);
  const Measure right(second, metric);
  if (std::isnan(left() - right())) return std::nullopt;
  std::vector<double> draws;
  first.resample([&](Weights weights) { draws.push_back(left(weights) - right(weights)); });
  const auto notAbove = static_cast<double>(std::ranges::count_if(draws, [](double draw) { return !(draw > 0); }));
  const auto notBelow = static_cast<double>(std::ranges::count_if(draws, [](double draw) { return !(draw < 0); }));
  const double p = std::min(1.0, 2 * (std::min(notAbove, notBelow) + 1) / (kResamples + 1));
  return Difference{percentiles(left() - right(), std::move(draws)), p, std::ssize(first.examples_)};
}

}  // namespace dl4cpp::eval
