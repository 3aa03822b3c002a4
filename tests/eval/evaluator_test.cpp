#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "dl4cpp/eval/suite.h"
#include "support/errors.h"

namespace dl4cpp::eval {
namespace {

using data::Metadata;
using data::Task;
using test::errorOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

nd::Tensor values(const std::vector<double>& elements, nd::Shape shape = {-1}) {
  return nd::array(elements, std::move(shape));
}

nd::Tensor uniform(nd::Shape shape, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<double> elements(nd::elementCount(shape));
  for (double& element : elements) element = random() / 0x1p32;
  return values(elements, std::move(shape));
}

/// An empty evaluation of every kind, with limits small enough to be reached.
std::vector<std::unique_ptr<Evaluator>> everyKind() {
  const std::vector<std::string> names;
  std::vector<std::unique_ptr<Evaluator>> kinds;
  kinds.push_back(std::make_unique<Evaluation>(names, ClassificationOptions{.topN = 2, .maxMistakes = 7}));
  kinds.push_back(std::make_unique<EvaluationBinary>(names, ClassificationOptions{.threshold = 0.3}));
  kinds.push_back(std::make_unique<ROC>());
  kinds.push_back(std::make_unique<ROC>(names, RocOptions{.multiLabel = true, .maxScores = 50}));
  kinds.push_back(std::make_unique<EvaluationCalibration>(names, CalibrationOptions{.bins = 4}));
  kinds.push_back(std::make_unique<RegressionEvaluation>(names, RegressionOptions{5, 20}));
  for (const Task task : {Task::Classification, Task::MultiLabel, Task::Regression}) {
    kinds.push_back(std::make_unique<EvaluationSuite>(task));
  }
  return kinds;
}

TEST(Evaluator, AnySplitIntoBatchesMergesAndJsonGivesTheSame) {
  constexpr int64_t kExamples = 1200;
  const nd::Tensor labels = uniform({kExamples, 3}, 1);
  const nd::Tensor predictions = uniform({kExamples, 3}, 2);
  const auto feed = [&](Evaluator& evaluator, int64_t start, int64_t stop) {
    evaluator.eval(labels.slice(0, start, stop), predictions.slice(0, start, stop), {},
                   Metadata::ofIndices("x.npy", stop - start, start));
  };
  for (const auto& whole : everyKind()) {
    const std::string empty = whole->toJson();
    SCOPED_TRACE(empty);
    feed(*whole, 0, kExamples);

    const auto merged = Evaluator::fromJson(empty);
    for (const auto& [start, stop] : {std::pair(1100, 1200), {0, 0}, {0, 1}, {1, 1100}}) {
      EXPECT_FALSE(*merged == *whole);
      const auto part = Evaluator::fromJson(empty);
      feed(*part, start, (start + stop) / 2);
      feed(*part, (start + stop) / 2, stop);
      merged->merge(*Evaluator::fromJson(part->toJson()));
    }
    merged->merge(*Evaluator::fromJson(empty));
    EXPECT_TRUE(*merged == *whole);
    EXPECT_EQ(merged->stats(), whole->stats());
    EXPECT_EQ(Evaluator::fromJson(whole->toJson())->metrics(), whole->metrics());

    const auto swapped = Evaluator::fromJson(empty);
    swapped->eval(predictions, labels, {}, Metadata::ofIndices("x.npy", kExamples));
    EXPECT_FALSE(*swapped == *whole);
  }
}

TEST(Evaluator, EachUnmaskedStepIsAnExample) {
  const nd::Tensor labels = uniform({2, 3, 4}, 3);
  const nd::Tensor predictions = uniform({2, 3, 4}, 4);
  labels.set({1, 0, 3}, kNaN);
  predictions.set({1, 2, 2}, kNaN);
  const nd::Tensor mask = values({1, 1, 1, 1, 1, 1, 0, 0}, {2, 4});
  for (const auto& steps : everyKind()) {
    const auto rows = Evaluator::fromJson(steps->toJson());
    steps->eval(labels, predictions, mask);
    rows->eval(labels[0].transpose(), predictions[0].transpose());
    rows->eval(labels[1].transpose(), predictions[1].transpose(), mask[1]);
    EXPECT_EQ(steps->numExamples(), 6);
    EXPECT_TRUE(*steps == *rows);
  }
}

TEST(Evaluator, AMaskMayLeaveOutSingleColumns) {
  const nd::Tensor labels = values({1, kNaN, 0, 1}, {2, 2});
  const nd::Tensor predictions = values({0.75, 0.5, 0.25, 0}, {2, 2});
  const nd::Tensor mask = values({1, 0, 1, 1}, {2, 2});
  EvaluationBinary binary;
  binary.eval(labels, predictions, mask);
  EXPECT_EQ(binary.counts(0), (Counts{.truePositives = 1, .trueNegatives = 1}));
  EXPECT_EQ(binary.counts(1), (Counts{.falseNegatives = 1}));
  EXPECT_EQ(binary.exactMatch(), 0.5);
  RegressionEvaluation regression;
  regression.eval(labels, predictions, mask);
  EXPECT_EQ(regression.meanAbsoluteError(0), 0.25);
  EXPECT_EQ(regression.meanAbsoluteError(1), 1);
  EXPECT_TRUE(std::isnan(regression.rSquared(1)));
  EXPECT_EQ(regression.rSquared(), 0.75);
}

TEST(Evaluator, NothingCountedStillPrints) {
  for (const auto& evaluator : everyKind()) {
    EXPECT_THAT(evaluator->stats(), testing::Not(HasSubstr("nan")));
    EXPECT_THAT(toJson(evaluator->metrics()), testing::Not(HasSubstr("NaN")));
  }
}

TEST(Evaluator, BadBatchesAreRefusedWhole) {
  Evaluation e({"a", "b", "c"});
  const nd::Tensor scores = uniform({2, 3}, 5);
  const nd::Tensor labels = values({0, 2});
  const Metadata lines = std::vector<data::Provenance>{{"t.csv", 2}, {"t.csv", 9}};
  EXPECT_THAT(errorOf([&] { e.eval(values({0, 3}), scores, {}, lines); }),
              HasSubstr("t.csv:9: the label 3 is not a class number from 0 to 2"));
  EXPECT_THAT(errorOf([&] { e.eval(values({0, 0.5}), scores); }), HasSubstr("example 1 of the batch"));
  EXPECT_THAT(errorOf([&] { e.eval(values({0, kNaN}), scores); }), HasSubstr("Mask the labels"));
  EXPECT_THAT(errorOf([&] { e.eval(values({0, 1, 2}), scores); }),
              HasSubstr("[3] do not fit predictions of shape [2, 3]"));
  EXPECT_THAT(errorOf([&] { e.eval(labels, uniform({2, 4}, 6)); }), HasSubstr("of 3 classes"));
  EXPECT_THAT(errorOf([&] { e.eval({}, scores); }), HasSubstr("no labels"));
  EXPECT_THAT(errorOf([&] { e.eval(labels, scores, values({1, 1, 1})); }), HasSubstr("a mask of shape [3]"));
  EXPECT_THAT(errorOf([&] { e.eval(labels, scores, values({1, 1, 1, 1, 0, 1}, {2, 3})); }), HasSubstr("only some"));
  EXPECT_THAT(errorOf([&] { e.eval(labels, scores, {}, Metadata::ofIndices("x", 3)); }), HasSubstr("metadata for 3"));
  EXPECT_THAT(errorOf<NumericError>([&] { e.eval(labels, values({0, 0, 1, 0, kNaN, 0}, {2, 3})); }), HasSubstr("nan"));
  EXPECT_TRUE(e == Evaluation({"a", "b", "c"}));

  EXPECT_THAT(errorOf([&] { Evaluation().eval(labels, values({0.5, 0.5})); }), HasSubstr("2 is neither 0 nor 1"));
  EXPECT_THAT(errorOf([&] { RegressionEvaluation().eval(labels, scores); }), HasSubstr("a label of its own"));
  EXPECT_THAT(errorOf([&] { e.precision(3); }), HasSubstr("no class 3"));
  EXPECT_THAT(errorOf([&] { e.merge(ROC()); }), HasSubstr("cannot merge"));
  EXPECT_THAT(errorOf([&] { e.merge(Evaluation({"a", "c", "b"})); }), HasSubstr("[a, c, b]"));
  EXPECT_THAT(errorOf([&] { e.merge(Evaluation({}, {.topN = 2})); }), HasSubstr("top_n"));
  EXPECT_THAT(errorOf([&] { fromJson<ROC>(e.toJson()); }), HasSubstr("another kind"));
}

TEST(Evaluator, DamagedJsonIsRefusedOrHarmless) {
  std::mt19937 random(7);
  int refused = 0;
  for (const auto& evaluator : everyKind()) {
    evaluator->eval(uniform({3, 2}, 8), uniform({3, 2}, 9), {}, Metadata::ofIndices("x", 3));
    for (int trial = 0; trial < 200; ++trial) {
      std::string json = evaluator->toJson();
      json[json.find_first_of("0123456789}", random() % (json.size() - 2))] = "09-e "[random() % 5];
      try {
        const auto read = Evaluator::fromJson(json);
        EXPECT_FALSE(read->stats().empty());
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 200);
}

TEST(Evaluation, DoesNotDependOnTheDataType) {
  std::vector<Evaluation> results;
  for (const auto dtype : {nd::DataType::Float64, nd::DataType::Float32, nd::DataType::Float16}) {
    const nd::Tensor oneHot = values({1, 0, 0, 1}, {2, 1, 2}).castTo(dtype);
    Evaluation& e = results.emplace_back();
    for (const auto& [actual, predicted, count] : {std::array{0, 0, 20}, {0, 1, 3}, {1, 0, 10}, {1, 1, 5}}) {
      for (int i = 0; i < count; ++i) e.eval(oneHot[actual], oneHot[predicted]);
    }
    EXPECT_EQ(e.counts(0),
              (Counts{.truePositives = 20, .falsePositives = 10, .falseNegatives = 3, .trueNegatives = 5}));
    EXPECT_EQ(e.accuracy(), 25.0 / 38);
    EXPECT_TRUE(e == results[0]);
    EXPECT_EQ(e.stats(), results[0].stats());
  }
  // Precision is 5/8 and recall 5/15; MCC is (20 * 5 - 10 * 3) / sqrt(30 * 23 * 15 * 8).
  EXPECT_THAT(results[0].stats(), testing::StartsWith(R"(Examples            38
Accuracy            0.6579
Positive class      1
Precision           0.6250
Recall              0.3333
F1                  0.4348
MCC                 0.2433
Precision, recall and F1 are those of the positive class, "1".
)"));
  EXPECT_THAT(results[0].stats(), testing::EndsWith("    0  1\n0  20  3\n1  10  5\n"));
}

TEST(Evaluation, ListsMistakesByTheirSourceMostConfidentFirst) {
  Evaluation e;
  const Metadata lines = std::vector<data::Provenance>{{"a.csv", 2}, {"a.csv", 3}, {"b.csv", 7, -1, "walk 3"}};
  e.eval(values({0, 0, 1}), values({0.625, 0.25, 0.125}), {}, lines);
  EXPECT_THAT(e.mistakes(), ElementsAre(Mistake{.source = lines[2], .actual = 1, .predicted = 0, .confidence = 0.875},
                                        Mistake{.source = lines[0], .actual = 0, .predicted = 1, .confidence = 0.625}));
  EXPECT_EQ(fromJson<Evaluation>(e.toJson()).mistakes().at(0).source.sequence, "walk 3");

  Evaluation steps;
  steps.eval(values({0, 0, 1}, {1, 3}), values({1, 0, 0, 0, 1, 1}, {1, 2, 3}), {}, Metadata::ofIndices("x", 1));
  EXPECT_THAT(steps.mistakes(),
              ElementsAre(Mistake{.source = {"x", 0, 0}, .step = 1, .predicted = 1, .confidence = 1}));
}

TEST(Evaluation, SkipsRowsWithoutAClassAndSaysWhatAveragesDo) {
  Evaluation e;
  e.eval(values({1, 0, 0, 0, 1, 0, 0, 0, 0}, {3, 3}), values({1, 0, 0, 1, 0, 0, 0, 0, 1}, {3, 3}));
  EXPECT_EQ(e.numExamples(), 2);
  EXPECT_THAT(e.stats(), HasSubstr("never predicted: 2; never present: 1. Averages take 0/0 as 0"));
}

TEST(Evaluation, AVocabularyOfClassesNeedsNoDenseMatrix) {
  EvaluationSuite suite(Task::Classification);
  suite.eval(values({5, 49'999}), uniform({2, 50'000}, 10));
  EXPECT_EQ(suite.metrics().at("confusion_cells").size(), 2);
  EXPECT_LT(suite.stats().size(), 5000);
}

TEST(ROC, RoundedScoresStayCloseToTheExactArea) {
  const nd::Tensor labels = uniform({5000}, 11);
  std::vector<double> scores = uniform({5000}, 12).toVector();
  // Crowded at both ends, as a confident model's are.
  for (int64_t i = 0; i < 5000; ++i) scores[i] = 1 / (1 + std::exp(20 * (1 - labels.at({i}) - scores[i])));
  ROC exact;
  ROC rounded({}, {.maxScores = 500});
  exact.eval(labels, values(scores));
  rounded.eval(labels, values(scores));
  EXPECT_TRUE(exact.exact());
  EXPECT_FALSE(rounded.exact());
  EXPECT_LE(rounded.curve(1).size(), 501);
  EXPECT_NEAR(rounded.auc(), exact.auc(), 1e-4);
}

TEST(EvaluationCalibration, WeighsEachBinsGapByItsCount) {
  EvaluationCalibration calibration({}, {.bins = 4});
  calibration.eval(values({1, 1, 1, 0}), values({0.875, 0.125, 0.875, 0.375}));
  EXPECT_DOUBLE_EQ(calibration.expectedCalibrationError(), 0.75 * (0.875 - 2.0 / 3) + 0.25 * (1 - 0.625));
  calibration.eval(values({1}), values({2}));
  EXPECT_TRUE(std::isnan(calibration.logLoss()));
  EXPECT_THAT(calibration.stats(), HasSubstr("not probabilities"));
}

/// The largest error in each column.
class WorstError final : public Evaluator {
 public:
  WorstError() : Evaluator(Reading::Values, {}) {}

  std::string stats() const override { return str(worst_); }
  Node metrics() const override { return Node::listOf(worst_); }

 private:
  void resize(size_t count) override { worst_.resize(count); }
  void add(const Row& row) override {
    for (size_t i = 0; i < worst_.size(); ++i) {
      if (row.mask[i] != 0) keep(i, std::abs(row.predictions[i] - row.labels[i]));
    }
  }
  void addAll(const Evaluator& other) override {
    for (size_t i = 0; i < worst_.size(); ++i) keep(i, static_cast<const WorstError&>(other).worst_[i]);
  }
  Node settings() const override { return Node::map({{"type", "worst_error"}}); }
  Node save() const override { return metrics(); }

  void keep(size_t column, double error) { worst_[column] = std::max(worst_[column], error); }

  std::vector<double> worst_;
};

TEST(OwnEvaluator, CountsMergesAndCompares) {
  WorstError part;
  part.eval(nd::zeros({2, 2}), nd::array<double>({1, -9, -3, 2}, {2, 2}), nd::array<int>({1, 0, 1, 1}, {2, 2}));
  WorstError whole;
  EXPECT_FALSE(whole == part);
  whole.merge(part);
  EXPECT_TRUE(whole == part);
  EXPECT_EQ(whole.stats(), "[3, 2]");
  EXPECT_EQ(whole.numExamples(), 2);
}

}  // namespace
}  // namespace dl4cpp::eval
