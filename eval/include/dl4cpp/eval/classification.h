#pragma once

#include <map>
#include <utility>

#include "dl4cpp/eval/evaluator.h"

namespace dl4cpp::eval {

enum class Averaging : uint8_t {
  Macro,     ///< Takes the mean over classes.
  Micro,     ///< Takes the metric of the classes' summed counts.
  Weighted,  ///< Takes the mean over classes, each weighted by its number of examples.
};

/// Says what becomes of a class whose precision or recall is 0/0, as when it is never predicted, in a mean over
/// classes.
enum class Undefined : uint8_t {
  Omit,              ///< This is DL4J's rule. The mean of F1 omits a class where either is 0/0.
  Zero,              ///< It counts as 0, as in scikit-learn when `labels` lists every class.
  ZeroUnlessAbsent,  ///< It counts as 0 unless it is neither present nor predicted, as in scikit-learn by default.
};

/// Counts the answers for one class against the rest.
struct Counts {
  int64_t truePositives = 0;
  int64_t falsePositives = 0;
  int64_t falseNegatives = 0;
  int64_t trueNegatives = 0;

  /// Returns how many examples are of the class.
  int64_t support() const { return truePositives + falseNegatives; }

  // Each is 0 where it would be 0/0.
  double accuracy() const;
  double precision() const;
  double recall() const;
  double f1() const;
  double falsePositiveRate() const;
  double falseNegativeRate() const;
  double matthewsCorrelation() const;

  Counts& operator+=(const Counts& other);
  bool operator==(const Counts&) const = default;
};

/// A wrong answer is kept when its batch has metadata.
struct Mistake {
  data::Provenance source;
  int64_t step = -1;   ///< This is -1 unless the output is a sequence.
  int64_t label = -1;  ///< This is the column in an EvaluationBinary, where the classes are 0 and 1.
  int64_t actual = 0;
  int64_t predicted = 0;
  double confidence = 0;  ///< This probability was given to `predicted`.

  bool operator==(const Mistake&) const = default;
};

struct ClassificationOptions {
  int64_t topN = 1;  ///< This is the N of `Evaluation::topNAccuracy`.
  /// A binary label, or the positive one of two classes, is predicted above this probability.
  double threshold = 0.5;
  Undefined undefined = Undefined::ZeroUnlessAbsent;
  int64_t maxMistakes = kUnlimited;  ///< The most confident mistakes are kept.
  int64_t positive = 1;              ///< Of two classes, the one at this index is positive.
};

/// Holds the metrics that Evaluation and EvaluationBinary share.
class ClassEvaluator : public Evaluator {
 public:
  const ClassificationOptions& options() const { return options_; }

  /// Returns the counts of a class or a label, by its position in `names()`.
  virtual Counts counts(int64_t index) const = 0;

  int64_t truePositives(int64_t index) const { return counts(index).truePositives; }
  int64_t falsePositives(int64_t index) const { return counts(index).falsePositives; }
  int64_t falseNegatives(int64_t index) const { return counts(index).falseNegatives; }
  int64_t trueNegatives(int64_t index) const { return counts(index).trueNegatives; }

  /// These are TP / (TP + FP + FN) and 2 TP / (2 TP + FP + FN), as segmentation is judged by. Without an index, each
  /// is the mean over the classes that occur or are predicted.
  double iou(std::optional<int64_t> index = {}) const { return overlap(1, index); }
  double dice(std::optional<int64_t> index = {}) const { return overlap(2, index); }

  double precision(int64_t index) const { return counts(index).precision(); }
  double recall(int64_t index) const { return counts(index).recall(); }
  double f1(int64_t index) const { return counts(index).f1(); }
  double matthewsCorrelation(int64_t index) const { return counts(index).matthewsCorrelation(); }

  double precision(Averaging averaging) const;
  double recall(Averaging averaging) const;
  double f1(Averaging averaging) const;
  double matthewsCorrelation(Averaging averaging) const;

  /// These are of the positive class where there are two classes, and otherwise the macro average.
  double precision() const { return twoClasses() ? precision(options_.positive) : precision(Averaging::Macro); }
  double recall() const { return twoClasses() ? recall(options_.positive) : recall(Averaging::Macro); }
  double f1() const { return twoClasses() ? f1(options_.positive) : f1(Averaging::Macro); }

  /// Returns a sentence or two on what these three are here, and on the classes that the averages omit.
  std::string convention() const;

  /// Returns the mistakes, the most confident first.
  std::vector<Mistake> mistakes() const;

 private:
  double overlap(double weight, std::optional<int64_t> index) const;
  friend class Evaluation;
  friend class EvaluationBinary;

  ClassEvaluator(Reading reading, std::vector<std::string> names, ClassificationOptions options);

  void keep(Mistake mistake);

  ClassificationOptions options_;
  std::vector<Mistake> mistakes_;
};

/// Evaluates classification, where each example is of one class. The prediction is the first of the largest columns.
class Evaluation final : public ClassEvaluator {
 public:
  explicit Evaluation(std::vector<std::string> classes = {}, ClassificationOptions options = {});

  int64_t numClasses() const { return std::ssize(names()); }

  double accuracy() const;
  /// Returns how often the right class is among the `topN` largest columns. Ties go to the earlier class.
  double topNAccuracy() const;
  using ClassEvaluator::matthewsCorrelation;
  /// Returns the correlation over all classes at once, which is Gorodkin's R_K.
  double matthewsCorrelation() const;

  Counts counts(int64_t index) const override;

  /// Returns a cell of the confusion matrix.
  int64_t count(int64_t actual, int64_t predicted) const;
  /// The matrix has a row for each actual class.
  std::vector<std::vector<int64_t>> confusionMatrix() const;
  /// Returns the cells that are not 0, by (actual, predicted), for when the classes are too many for a matrix.
  const std::map<std::pair<int64_t, int64_t>, int64_t>& confusionCells() const { return cells_; }

  std::string stats() const override;
  Node metrics() const override;

 private:
  void resize(size_t count) override;
  void add(const Row& row) override;
  void addAll(const Evaluator& other) override;
  Node settings() const override;
  Node save() const override;
  void load(const Node& counts) override;

  void addCell(int64_t actual, int64_t predicted, int64_t count);

  std::map<std::pair<int64_t, int64_t>, int64_t> cells_;
  std::vector<int64_t> actualTotals_;
  std::vector<int64_t> predictedTotals_;
  int64_t topNCorrect_ = 0;
};

/// Evaluates multi-label classification, where each column is a yes or a no by itself.
class EvaluationBinary final : public ClassEvaluator {
 public:
  explicit EvaluationBinary(std::vector<std::string> labels = {}, ClassificationOptions options = {});

  /// Returns the share of all the answers that are right.
  double accuracy() const;
  double accuracy(int64_t label) const { return counts(label).accuracy(); }
  /// Returns the share of the examples in which every answer is right.
  double exactMatch() const;

  Counts counts(int64_t index) const override { return counts_[checked(index)]; }

  std::string stats() const override;
  Node metrics() const override;

 private:
  void resize(size_t count) override { counts_.resize(count); }
  void add(const Row& row) override;
  void addAll(const Evaluator& other) override;
  Node settings() const override;
  Node save() const override;
  void load(const Node& counts) override;

  std::vector<Counts> counts_;
  int64_t exactMatches_ = 0;
};

}  // namespace dl4cpp::eval
