#pragma once

#include <algorithm>

#include "dl4cpp/eval/evaluator.h"

// Reads rows that Evaluator::eval has already checked.
namespace dl4cpp::eval {

/// `std::max_element` loads the best value again at each step, which makes it several times slower on long rows.
inline int64_t firstLargest(std::span<const double> values) {
  int64_t best = 0;
  for (auto at = values.begin(); at != values.end();) {
    best = at - values.begin();
    at = std::find_if(at + 1, values.end(), [largest = *at](double value) { return value > largest; });
  }
  return best;
}

/// Labels may be smoothed, or be -1 and 1.
inline bool isYes(double label) { return label > 0.5; }

inline int64_t actualClass(const Row& row) {
  if (row.predictions.size() == 1) return isYes(row.labels[0]);
  return row.labels.size() == 1 ? static_cast<int64_t>(row.labels[0]) : firstLargest(row.labels);
}

inline double classScore(const Row& row, int64_t index) {
  if (row.predictions.size() > 1) return row.predictions[index];
  return index == 1 ? row.predictions[0] : 1 - row.predictions[0];
}

/// A threshold other than 0.5 decides between two classes. Otherwise the larger output does, which need not be a
/// probability.
inline int64_t predictedClass(const Row& row, double threshold = 0.5, int64_t positive = 1) {
  if (threshold != 0.5 && row.predictions.size() <= 2) {
    return classScore(row, positive) > threshold ? positive : 1 - positive;
  }
  return row.predictions.size() == 1 ? row.predictions[0] > 0.5 : firstLargest(row.predictions);
}

/// Calls `answer(index, score, truth)` for each class against the rest, or for each label that is not masked.
template <class Answer>
void forEachAnswer(const Row& row, bool multiLabel, Answer answer) {
  const int64_t columns = std::ssize(row.predictions);
  if (multiLabel) {
    for (int64_t i = 0; i < columns; ++i) {
      if (row.mask[i] != 0) answer(i, row.predictions[i], isYes(row.labels[i]));
    }
  } else {
    const int64_t actual = actualClass(row);
    for (int64_t i = 0; i < std::max<int64_t>(columns, 2); ++i) answer(i, classScore(row, i), i == actual);
  }
}

/// Such a row adds nothing to a cross-entropy loss either, and is how padding looks without its mask.
inline bool marksNoClass(const Row& row) {
  return row.labels.size() > 1 && std::ranges::all_of(row.labels, [](double label) { return label <= 0; });
}

/// Throws unless the row is of one class, and is masked wholly or not at all.
void checkClass(const Row& row);

inline data::Provenance sourceOf(const Row& row) { return (*row.metadata)[row.example]; }

}  // namespace dl4cpp::eval
