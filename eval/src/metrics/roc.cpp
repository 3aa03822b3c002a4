#include "dl4cpp/eval/roc.h"

#include <bit>

#include "metrics/arithmetic.h"
#include "metrics/options.h"
#include "metrics/rows.h"
#include "metrics/saving.h"

namespace dl4cpp::eval {
namespace {

constexpr int kMantissaBits = std::numeric_limits<double>::digits - 1;
constexpr size_t kMinToSort = 1024;

double withoutLowBits(double value, int bits) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) >> bits << bits);
}

/// Keeps the order of scores, and as much detail near 1 as near 0. Rounding twice is the same as rounding once to the
/// coarser size, so the result does not depend on how the examples were batched or merged.
double rounded(double score, int bits) {
  return score > 0.5 && score <= 1 ? 1 - withoutLowBits(1 - score, bits) : withoutLowBits(score, bits);
}

}  // namespace

void ROC::Scores::compact(int64_t maxScores) {
  std::sort(tallies.begin(), tallies.end(), [](const Tally& a, const Tally& b) { return a.score > b.score; });
  while (true) {
    sorted = 0;
    for (Tally tally : tallies) {
      tally.score = rounded(tally.score, droppedBits) + 0.0;  // The sum turns -0 into 0.
      if (sorted > 0 && tallies[sorted - 1].score == tally.score) {
        tallies[sorted - 1].positives += tally.positives;
        tallies[sorted - 1].negatives += tally.negatives;
      } else {
        tallies[sorted++] = tally;
      }
    }
    tallies.resize(sorted);
    if (std::ssize(tallies) <= maxScores || droppedBits == kMantissaBits) return;
    ++droppedBits;
  }
}

ROC::ROC(std::vector<std::string> names, RocOptions options)
    : Evaluator(options.multiLabel ? Reading::Labels : Reading::Classes, std::move(names)),
      options_(options),
      scores_(this->names().size()) {
  requireAtLeast("maxScores", options.maxScores, 1);
  requirePositiveClass(options.positive);
}

ROC::Scores ROC::compacted(int64_t index) const {
  Scores scores = scores_[checked(index)];
  scores.compact(options_.maxScores);
  return scores;
}

std::vector<OperatingPoint> ROC::curve(int64_t index) const {
  const Scores scores = compacted(index);
  double positives = 0;
  double negatives = 0;
  for (const Tally& tally : scores.tallies) {
    positives += tally.positives;
    negatives += tally.negatives;
  }
  std::vector<OperatingPoint> points{{std::numeric_limits<double>::infinity(), 0, 0, 1}};
  double tp = 0;
  double fp = 0;
  for (const Tally& tally : scores.tallies) {
    tp += tally.positives;
    fp += tally.negatives;
    points.push_back({tally.score, ratio(fp, negatives), ratio(tp, positives), ratio(tp, tp + fp)});
  }
  return points;
}

double ROC::auc(int64_t index) const {
  const auto points = curve(index);
  double area = points.size() > 1 ? 0 : kUndefined;
  for (size_t i = 1; i < points.size(); ++i) {
    const double width = points[i].falsePositiveRate - points[i - 1].falsePositiveRate;
    area += width * (points[i].recall + points[i - 1].recall) / 2;
  }
  return area;
}

double ROC::averagePrecision(int64_t index) const {
  const auto points = curve(index);
  double area = points.size() > 1 ? 0 : kUndefined;
  for (size_t i = 1; i < points.size(); ++i) area += (points[i].recall - points[i - 1].recall) * points[i].precision;
  return area;
}

double ROC::overall(double (ROC::*area)(int64_t) const) const {
  if (twoClasses()) return (this->*area)(options_.positive);
  return meanOfDefined(std::ssize(scores_), [&](int64_t i) { return (this->*area)(i); });
}

double ROC::auc() const { return overall(&ROC::auc); }

double ROC::averagePrecision() const { return overall(&ROC::averagePrecision); }

bool ROC::exact() const {
  for (size_t i = 0; i < scores_.size(); ++i) {
    if (scores_[i].droppedBits > 0) return false;
    if (std::ssize(scores_[i].tallies) > options_.maxScores && compacted(i).droppedBits > 0) return false;
  }
  return true;
}

void ROC::add(const Row& row) {
  forEachAnswer(row, options_.multiLabel, [&](int64_t index, double score, bool positive) {
    Scores& scores = scores_[index];
    scores.tallies.push_back({score, positive, !positive});
    if (scores.tallies.size() >= 2 * scores.sorted + kMinToSort) scores.compact(options_.maxScores);
  });
}

void ROC::addAll(const Evaluator& other) {
  for (size_t i = 0; i < scores_.size(); ++i) {
    const Scores& from = static_cast<const ROC&>(other).scores_[i];
    scores_[i].tallies.insert(scores_[i].tallies.end(), from.tallies.begin(), from.tallies.end());
    scores_[i].droppedBits = std::max(scores_[i].droppedBits, from.droppedBits);
    scores_[i].compact(options_.maxScores);
  }
}

Node ROC::settings() const {
  return Node::map({{"type", "roc"},
                    {"multi_label", options_.multiLabel},
                    {"most_scores", options_.maxScores},
                    {"positive", options_.positive}});
}

Node ROC::save() const {
  Node list = Node::list();
  for (size_t i = 0; i < scores_.size(); ++i) {
    const Scores scores = compacted(i);
    std::string table;
    for (const Tally& tally : scores.tallies) pack(table, tally.score, tally.positives, tally.negatives);
    list.push(Node::map({{"dropped_bits", scores.droppedBits}, {"tallies", std::move(table)}}));
  }
  return list;
}

void ROC::load(const Node& counts) {
  const auto& items = readItems(counts, scores_.size());
  for (size_t i = 0; i < items.size(); ++i) {
    scores_[i].droppedBits = readCount(items[i].at("dropped_bits"), kMantissaBits);
    int64_t remaining = numExamples();
    for (Unpacker table(items[i].at("tallies")); !table.done();) {
      const Tally tally{table.number(), table.count(remaining), table.count(remaining)};
      remaining -= tally.positives + tally.negatives;
      scores_[i].tallies.push_back(tally);
    }
  }
}

}  // namespace dl4cpp::eval
