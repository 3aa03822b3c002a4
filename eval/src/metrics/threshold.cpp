#include "dl4cpp/eval/threshold.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/eval/classification.h"

namespace dl4cpp::eval {
namespace {

/// More is better, and a threshold that the rule forbids has minus infinity.
double meritOf(const Counts& counts, const ThresholdRule& rule, size_t yes) {
  if (rule.minPrecision) return counts.precision() >= *rule.minPrecision ? counts.recall() : -HUGE_VAL;
  if (rule.minRecall) return counts.recall() >= *rule.minRecall ? counts.precision() : -HUGE_VAL;
  if (!rule.costs) return counts.f1();
  const auto cost = [&](size_t actual, size_t predicted, int64_t count) {
    return rule.costs->at(actual).at(predicted) * static_cast<double>(count);
  };
  const size_t no = 1 - yes;
  return -(cost(yes, yes, counts.truePositives) + cost(yes, no, counts.falseNegatives) +
           cost(no, yes, counts.falsePositives) + cost(no, no, counts.trueNegatives));
}

/// Returns the middle of two numbers, in as few digits as keep it well between them.
double roundBetween(double low, double high) {
  const double scale = std::pow(10, std::ceil(-std::log10((high - low) / 2)));
  const double rounded = std::round((low + high) / 2 * scale) / scale;
  return rounded > low && rounded < high ? rounded : low;
}

}  // namespace

void ThresholdRule::fields(Fields& f) {
  f("min_precision", minPrecision, "The best recall at this precision or more.").above(0).atMost(1);
  f("min_recall", minRecall, "The best precision at this recall or more.").above(0).atMost(1);
  f("costs", costs, "The least total cost, with a row for each actual class and a column for each predicted one.");
}

void ThresholdRule::check() const {
  if ((minPrecision ? 1 : 0) + (minRecall ? 1 : 0) + (costs ? 1 : 0) > 1) {
    throw InputError("a threshold is chosen by one of `min_precision`, `min_recall` and `costs`, not by several.");
  }
  if (costs && !((*costs)[0][1] > (*costs)[0][0] && (*costs)[1][0] > (*costs)[1][1])) {
    throw InputError({.name = "costs"}, "in each row of `costs`, the mistake must cost more, as in [[0, 1], [5, 0]].");
  }
}

std::optional<double> chooseThreshold(std::vector<ScoredAnswer> answers, const ThresholdRule& rule, size_t positive) {
  std::ranges::sort(answers, std::greater(), &ScoredAnswer::probability);
  const int64_t positives = std::ranges::count(answers, true, &ScoredAnswer::positive);
  const int64_t count = std::ssize(answers);
  if (positives == 0 || positives == count) return std::nullopt;

  std::optional<double> threshold;
  double best = -HUGE_VAL;
  for (int64_t yeses = 0, right = 0; yeses <= count; ++yeses) {
    right += yeses > 0 && answers[yeses - 1].positive ? 1 : 0;
    const double above = yeses > 0 ? answers[yeses - 1].probability : 1;
    const double below = yeses < count ? answers[yeses].probability : 0;
    if (above <= below) continue;
    const Counts counts{right, yeses - right, positives - right, count - yeses - (positives - right)};
    if (const double merit = meritOf(counts, rule, positive); merit > best) {
      best = merit;
      threshold = roundBetween(below, above);
    }
  }
  return threshold;
}

}  // namespace dl4cpp::eval

namespace dl4cpp {

void Codec<eval::ThresholdRule>::read(const Node& node, eval::ThresholdRule& rule) {
  rule = {};
  if (node.isMap()) return Fields::read(node, rule);
  if (node != "f1") node.expected("f1, or a map with `min_precision`, `min_recall` or `costs`");
}

Node Codec<eval::ThresholdRule>::write(const eval::ThresholdRule& rule) {
  const Node node = Fields::of(rule).write();
  return node.size() > 0 ? node : "f1";
}

Node Codec<eval::ThresholdRule>::schema() {
  return Node::map({{"title", "threshold"},
                    {"oneOf", Node::list({detail::enumSchema({"f1"}), Fields::of(eval::ThresholdRule()).schema()})}});
}

}  // namespace dl4cpp
