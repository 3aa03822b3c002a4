#pragma once

#include "dl4cpp/eval/evaluator.h"

namespace dl4cpp::eval {

/// Holds what follows from calling every score at or above `threshold` positive.
struct OperatingPoint {
  double threshold = 0;
  double falsePositiveRate = 0;
  double recall = 0;  ///< This is the true positive rate.
  double precision = 0;
};

struct RocOptions {
  bool multiLabel = false;  ///< Each column is a yes or a no by itself, as in DL4J's ROCBinary.
  /// A class with more distinct scores than this has them rounded until they fit, which bounds the memory.
  int64_t maxScores = kUnlimited;
  int64_t positive = 1;  ///< Of two classes, the one at this index is positive.
};

/// Computes exact ROC and precision-recall curves, of each class against the rest. An area is NaN where it is
/// undefined: ROC's needs positive and negative examples, and precision-recall's positive ones.
class ROC final : public Evaluator {
 public:
  explicit ROC(std::vector<std::string> names = {}, RocOptions options = {});

  const RocOptions& options() const { return options_; }

  /// Returns both curves, with a point for each distinct score, falling, after one at infinity with recall 0 and
  /// precision 1.
  std::vector<OperatingPoint> curve(int64_t index) const;

  /// Returns the area under the ROC curve.
  double auc(int64_t index) const;
  /// Returns the area under the precision-recall curve, as steps: the sum of precision times the gain in recall.
  double averagePrecision(int64_t index) const;

  /// These are of the positive class where there are two, and otherwise the mean over the classes that have one.
  double auc() const;
  double averagePrecision() const;

  /// Returns false once `maxScores` has had scores rounded.
  bool exact() const;

  std::string stats() const override;
  Node metrics() const override;

 private:
  struct Tally {
    double score;
    int64_t positives;
    int64_t negatives;
  };

  /// Holds one class's scores.
  struct Scores {
    std::vector<Tally> tallies;
    size_t sorted = 0;    ///< The first so many tallies are distinct and falling.
    int droppedBits = 0;  ///< Rounding has taken so many bits from each score.

    void compact(int64_t maxScores);
  };

  void resize(size_t count) override { scores_.resize(count); }
  void add(const Row& row) override;
  void addAll(const Evaluator& other) override;
  Node settings() const override;
  Node save() const override;
  void load(const Node& counts) override;

  Scores compacted(int64_t index) const;
  double overall(double (ROC::*area)(int64_t) const) const;

  RocOptions options_;
  std::vector<Scores> scores_;
};

}  // namespace dl4cpp::eval
