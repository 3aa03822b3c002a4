#include "dl4cpp/eval/suite.h"

#include <algorithm>

#include "dl4cpp/core/fields.h"
#include "metrics/saving.h"

namespace dl4cpp::eval {
namespace {

constexpr int64_t kMaxMistakes = 1000;
constexpr int64_t kMaxScores = 1'000'000;
constexpr int64_t kMaxScoresOfAClass = 100'000;
constexpr int64_t kMaxClassesWithCurves = 1000;
constexpr int64_t kMaxColumnsWithSamples = 100;

int64_t topNFor(int64_t classes) { return classes > 10 ? 5 : classes > 5 ? 3 : 1; }

}  // namespace

EvaluationSuite::EvaluationSuite(data::Task task, std::vector<std::string> names, Decision decision)
    : Evaluator(task == data::Task::Classification ? Reading::Classes
                : task == data::Task::MultiLabel   ? Reading::Labels
                                                   : Reading::Values,
                std::move(names)),
      task_(task),
      decision_(decision) {
  EvaluationSuite::resize(this->names().size());
}

void EvaluationSuite::resize(size_t count) {
  parts_.clear();
  if (task_ == data::Task::Regression) {
    const RegressionOptions sparing{.maxMistakes = 1, .sampleSize = 10};
    const RegressionOptions options = count > kMaxColumnsWithSamples ? sparing : RegressionOptions();
    parts_.push_back(std::make_unique<RegressionEvaluation>(names(), options));
    return;
  }
  const bool multiLabel = task_ == data::Task::MultiLabel;
  const ClassificationOptions options{.topN = multiLabel ? 1 : topNFor(count),
                                      .threshold = decision_.threshold,
                                      .maxMistakes = kMaxMistakes,
                                      .positive = decision_.positive};
  if (multiLabel) {
    parts_.push_back(std::make_unique<EvaluationBinary>(names(), options));
  } else {
    parts_.push_back(std::make_unique<Evaluation>(names(), options));
  }
  if (count <= kMaxClassesWithCurves) {
    const int64_t maxScores = std::min(kMaxScoresOfAClass, kMaxScores / std::max<int64_t>(count, 1));
    parts_.push_back(std::make_unique<ROC>(names(), RocOptions{multiLabel, maxScores, decision_.positive}));
  }
  parts_.push_back(std::make_unique<EvaluationCalibration>(names(), CalibrationOptions{multiLabel}));
}

void EvaluationSuite::add(const Row& row) {
  for (const auto& part : parts_) {
    part->add(row);
    ++part->examples_;
  }
}

void EvaluationSuite::addAll(const Evaluator& other) {
  for (size_t i = 0; i < parts_.size(); ++i) parts_[i]->merge(*static_cast<const EvaluationSuite&>(other).parts_[i]);
}

bool EvaluationSuite::countsEqual(const Evaluator& other) const {
  return std::ranges::equal(parts_, static_cast<const EvaluationSuite&>(other).parts_,
                            [](const auto& a, const auto& b) { return *a == *b; });
}

Node EvaluationSuite::settings() const {
  return Node::map({{"type", "suite"},
                    {"task", toNode(task_)},
                    {"threshold", decision_.threshold},
                    {"positive", decision_.positive}});
}

Node EvaluationSuite::save() const {
  Node list = Node::list();
  for (const auto& part : parts_) list.push(part->save());
  return list;
}

void EvaluationSuite::load(const Node& counts) {
  const auto& items = readItems(counts, parts_.size());
  for (size_t i = 0; i < parts_.size(); ++i) {
    parts_[i]->examples_ = numExamples();
    parts_[i]->load(items[i]);
  }
}

}  // namespace dl4cpp::eval
