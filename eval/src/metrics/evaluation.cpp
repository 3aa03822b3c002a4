#include "dl4cpp/eval/classification.h"
#include "metrics/arithmetic.h"
#include "metrics/rows.h"
#include "metrics/saving.h"

namespace dl4cpp::eval {
namespace {

/// How many classes come before `index` in order of score.
int64_t rankOf(const Row& row, int64_t index, int64_t classes) {
  const double own = classScore(row, index);
  int64_t rank = 0;
  for (int64_t i = 0; i < classes; ++i) rank += i < index ? classScore(row, i) >= own : classScore(row, i) > own;
  return rank;
}

}  // namespace

Evaluation::Evaluation(std::vector<std::string> classes, ClassificationOptions options)
    : ClassEvaluator(Reading::Classes, std::move(classes), options) {
  Evaluation::resize(names().size());
}

double Evaluation::accuracy() const {
  int64_t correct = 0;
  for (int64_t i = 0; i < numClasses(); ++i) correct += count(i, i);
  return share(correct, numExamples());
}

double Evaluation::topNAccuracy() const { return share(topNCorrect_, numExamples()); }

double Evaluation::matthewsCorrelation() const {
  // The correlation of the one-hot labels with the one-hot predictions; each term is n^2 times a covariance.
  const double n = numExamples();
  double joint = 0;
  double actual = 0;
  double predicted = 0;
  for (int64_t i = 0; i < numClasses(); ++i) {
    const double actualTotal = actualTotals_[i];
    const double predictedTotal = predictedTotals_[i];
    joint += n * count(i, i) - actualTotal * predictedTotal;
    actual += actualTotal * (n - actualTotal);
    predicted += predictedTotal * (n - predictedTotal);
  }
  return share(joint, std::sqrt(actual * predicted));
}

Counts Evaluation::counts(int64_t index) const {
  const int64_t both = count(index, index);
  const int64_t either = actualTotals_[index] + predictedTotals_[index] - both;
  return {.truePositives = both,
          .falsePositives = predictedTotals_[index] - both,
          .falseNegatives = actualTotals_[index] - both,
          .trueNegatives = numExamples() - either};
}

int64_t Evaluation::count(int64_t actual, int64_t predicted) const {
  const auto cell = cells_.find({checked(actual), checked(predicted)});
  return cell == cells_.end() ? 0 : cell->second;
}

std::vector<std::vector<int64_t>> Evaluation::confusionMatrix() const {
  std::vector matrix(numClasses(), std::vector<int64_t>(numClasses()));
  for (const auto& [cell, count] : cells_) matrix[cell.first][cell.second] = count;
  return matrix;
}

void Evaluation::resize(size_t count) {
  actualTotals_.resize(count);
  predictedTotals_.resize(count);
}

void Evaluation::addCell(int64_t actual, int64_t predicted, int64_t count) {
  cells_[{actual, predicted}] += count;
  actualTotals_[actual] += count;
  predictedTotals_[predicted] += count;
}

void Evaluation::add(const Row& row) {
  const int64_t actual = actualClass(row);
  const int64_t predicted = predictedClass(row, options().threshold, options().positive);
  addCell(actual, predicted, 1);
  topNCorrect_ += actual == predicted || (options().topN > 1 && rankOf(row, actual, numClasses()) < options().topN);
  if (actual != predicted && row.metadata) {
    keep({.source = sourceOf(row),
          .step = row.step,
          .actual = actual,
          .predicted = predicted,
          .confidence = classScore(row, predicted)});
  }
}

void Evaluation::addAll(const Evaluator& other) {
  const auto& from = static_cast<const Evaluation&>(other);
  for (const auto& [cell, count] : from.cells_) addCell(cell.first, cell.second, count);
  topNCorrect_ += from.topNCorrect_;
  for (const Mistake& mistake : from.mistakes()) keep(mistake);
}

Node Evaluation::settings() const { return writeSettings("classification", options()); }

Node Evaluation::save() const {
  std::string cells;
  for (const auto& [cell, count] : cells_) pack(cells, cell.first, cell.second, count);
  return Node::map({{"cells", cells}, {"top_n_correct", topNCorrect_}, {"mistakes", writeMistakes(mistakes())}});
}

void Evaluation::load(const Node& counts) {
  int64_t remaining = numExamples();
  for (Unpacker cells(counts.at("cells")); !cells.done();) {
    const int64_t actual = cells.count(numClasses() - 1);
    const int64_t predicted = cells.count(numClasses() - 1);
    const int64_t count = cells.count(remaining);
    if (count > 0) addCell(actual, predicted, count);
    remaining -= count;
  }
  if (remaining != 0) counts.at("cells").fail(str("the cells do not add up to the ", numExamples(), " examples"));
  topNCorrect_ = readCount(counts.at("top_n_correct"), numExamples());
  for (const Node& mistake : counts.at("mistakes").items()) keep(readMistake(mistake, numClasses(), 0));
}

}  // namespace dl4cpp::eval
