#include "dl4cpp/eval/regression.h"

#include <bit>
#include <tuple>

#include "metrics/arithmetic.h"
#include "metrics/options.h"
#include "metrics/rows.h"
#include "metrics/saving.h"
#include "metrics/top_k.h"

namespace dl4cpp::eval {
namespace {

using Pair = std::pair<double, double>;

auto largestError(const Residual& r) {
  return std::tuple_cat(std::tuple(-std::abs(r.predicted - r.actual)),
                        std::tie(r.source.file, r.source.line, r.source.index, r.step, r.actual, r.predicted));
}

/// SplitMix64's finaliser.
uint64_t scrambled(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// The pairs with the smallest hashes are a random sample that any order of batches and merges agrees on.
std::vector<Pair> sampleOf(std::vector<Pair> pairs, int64_t size) {
  pairs = topK(std::move(pairs), kUnlimited, [](const Pair& p) {
    return std::pair(scrambled(scrambled(std::bit_cast<uint64_t>(p.first)) + std::bit_cast<uint64_t>(p.second)), p);
  });
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  if (std::ssize(pairs) > size) pairs.resize(size);
  return pairs;
}

void offer(std::vector<Pair>& sample, Pair pair, int64_t size) {
  sample.push_back(pair);
  if (std::ssize(sample) / 2 >= size) sample = sampleOf(std::move(sample), size);
}

}  // namespace

// Chan, Golub and LeVeque's update for the union of two samples.
void RegressionEvaluation::Moments::add(const Moments& other) {
  if (other.count == 0) return;
  const double otherShare = share(other.count, count + other.count);
  const double weight = count * otherShare;
  const double actualGap = other.actualMean - actualMean;
  const double predictedGap = other.predictedMean - predictedMean;
  count += other.count;
  actualMean += actualGap * otherShare;
  predictedMean += predictedGap * otherShare;
  actualSpread += other.actualSpread + weight * actualGap * actualGap;
  predictedSpread += other.predictedSpread + weight * predictedGap * predictedGap;
  jointSpread += other.jointSpread + weight * actualGap * predictedGap;
  squaredError += other.squaredError;
  absoluteError += other.absoluteError;
}

bool RegressionEvaluation::Moments::matches(const Moments& other) const {
  // Rounding errors grow with the size of the values as well as with their spread.
  const double size = std::abs(actualMean) + std::abs(predictedMean);
  const double deviation = std::sqrt(share(actualSpread + predictedSpread, count));
  const double spreadScale = count * deviation * (size + deviation);
  return count == other.count && sameSum(actualMean, other.actualMean, size + deviation) &&
         sameSum(predictedMean, other.predictedMean, size + deviation) &&
         sameSum(actualSpread, other.actualSpread, spreadScale) &&
         sameSum(predictedSpread, other.predictedSpread, spreadScale) &&
         sameSum(jointSpread, other.jointSpread, spreadScale) && sameSum(squaredError, other.squaredError) &&
         sameSum(absoluteError, other.absoluteError);
}

RegressionEvaluation::RegressionEvaluation(std::vector<std::string> columns, RegressionOptions options)
    : Evaluator(Reading::Values, std::move(columns)), options_(options), columns_(names().size()) {
  requireAtLeast("maxMistakes", options.maxMistakes, 0);
  requireAtLeast("sampleSize", options.sampleSize, 0);
}

double RegressionEvaluation::measure(Column column, double (*metric)(const Moments&)) const {
  if (column) return metric(columns_[checked(*column)].moments);
  return meanOfDefined(std::ssize(columns_), [&](int64_t i) { return metric(columns_[i].moments); });
}

double RegressionEvaluation::meanSquaredError(Column column) const {
  return measure(column, [](const Moments& m) { return ratio(m.squaredError, m.count); });
}

double RegressionEvaluation::rootMeanSquaredError(Column column) const {
  return measure(column, [](const Moments& m) { return std::sqrt(ratio(m.squaredError, m.count)); });
}

double RegressionEvaluation::meanAbsoluteError(Column column) const {
  return measure(column, [](const Moments& m) { return ratio(m.absoluteError, m.count); });
}

double RegressionEvaluation::relativeSquaredError(Column column) const {
  return measure(column, [](const Moments& m) { return ratio(m.squaredError, m.actualSpread); });
}

double RegressionEvaluation::pearsonCorrelation(Column column) const {
  return measure(column, [](const Moments& m) {
    return ratio(m.jointSpread, std::sqrt(m.actualSpread) * std::sqrt(m.predictedSpread));
  });
}

std::vector<Residual> RegressionEvaluation::mistakes(int64_t column) const {
  return topK(columns_[checked(column)].mistakes, options_.maxMistakes, largestError);
}

std::vector<Pair> RegressionEvaluation::sample(int64_t column) const {
  return sampleOf(columns_[checked(column)].sample, options_.sampleSize);
}

void RegressionEvaluation::add(const Row& row) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (row.mask[i] == 0) continue;
    const double actual = row.labels[i] + 0.0;  // The sum turns -0 into 0.
    const double predicted = row.predictions[i] + 0.0;
    const double error = predicted - actual;
    Totals& totals = columns_[i];
    totals.moments.add({.count = 1,
                        .actualMean = actual,
                        .predictedMean = predicted,
                        .squaredError = error * error,
                        .absoluteError = std::abs(error)});
    offer(totals.sample, {actual, predicted}, options_.sampleSize);
    if (row.metadata && error != 0) {
      pushTopK(totals.mistakes, {sourceOf(row), row.step, actual, predicted}, options_.maxMistakes, largestError);
    }
  }
}

void RegressionEvaluation::addAll(const Evaluator& other) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Totals& from = static_cast<const RegressionEvaluation&>(other).columns_[i];
    columns_[i].moments.add(from.moments);
    for (const Pair& pair : from.sample) offer(columns_[i].sample, pair, options_.sampleSize);
    for (const Residual& r : from.mistakes) pushTopK(columns_[i].mistakes, r, options_.maxMistakes, largestError);
  }
}

bool RegressionEvaluation::countsEqual(const Evaluator& other) const {
  const auto& that = static_cast<const RegressionEvaluation&>(other);
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!columns_[i].moments.matches(that.columns_[i].moments)) return false;
    if (mistakes(i) != that.mistakes(i) || sample(i) != that.sample(i)) return false;
  }
  return true;
}

Node RegressionEvaluation::settings() const {
  return Node::map(
      {{"type", "regression"}, {"most_mistakes", options_.maxMistakes}, {"sample_size", options_.sampleSize}});
}

Node RegressionEvaluation::save() const {
  Node list = Node::list();
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Moments& m = columns_[i].moments;
    std::string moments;
    pack(moments, m.count, m.actualMean, m.predictedMean, m.actualSpread, m.predictedSpread, m.jointSpread,
         m.squaredError, m.absoluteError);
    std::string pairs;
    for (const auto& [actual, predicted] : sample(i)) pack(pairs, actual, predicted);
    list.push(Node::map({{"moments", moments}, {"sample", pairs}, {"mistakes", writeResiduals(mistakes(i))}}));
  }
  return list;
}

void RegressionEvaluation::load(const Node& counts) {
  const auto& items = readItems(counts, columns_.size());
  for (size_t i = 0; i < items.size(); ++i) {
    Totals& totals = columns_[i];
    Unpacker moments(items[i].at("moments"));
    const auto next = [&] { return moments.number(); };
    totals.moments = {moments.count(numExamples()), next(), next(), next(), next(), next(), next(), next()};
    for (Unpacker pairs(items[i].at("sample")); !pairs.done();) {
      const double actual = pairs.number();
      totals.sample.emplace_back(actual, pairs.number());
    }
    for (const Node& residual : items[i].at("mistakes").items()) totals.mistakes.push_back(readResidual(residual));
  }
}

}  // namespace dl4cpp::eval
