#include "dl4cpp/eval/outcomes.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/saved_json.h"
#include "metrics/batch.h"
#include "metrics/rows.h"
#include "metrics/saving.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

using data::Task;
using Example = Outcomes::Example;

constexpr int64_t kVersion = 1;
/// Where one class has this share of the examples, always answering it is hard to beat on accuracy.
constexpr double kDominantShare = 0.75;

/// This is FNV-1a, cut to what a double holds. Files keep it, so it must never change.
double keyOf(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return static_cast<double>((hash ^ hash >> 52) & ((uint64_t{1} << 52) - 1));
}

/// Outputs that are no probabilities have no finite log loss.
double surpriseOf(double probability) {
  return probability < 0 || probability > 1 ? HUGE_VAL : -std::log(std::max(probability, 0x1p-52));
}

void addClass(Example& example, const Row& row, const Decision& decision) {
  const int64_t actual = actualClass(row);
  const int64_t predicted = predictedClass(row, decision.threshold, decision.positive);
  example.answers += 1;
  example.right += actual == predicted ? 1 : 0;
  example.loss += surpriseOf(classScore(row, actual));
  example.actual = static_cast<double>(actual);
  example.predicted = static_cast<double>(predicted);
  example.score = classScore(row, decision.positive);
}

void addLabels(Example& example, const Row& row, const Decision& decision) {
  forEachAnswer(row, true, [&](int64_t /*label*/, double probability, bool truth) {
    example.answers += 1;
    example.right += (probability > decision.threshold) == truth ? 1 : 0;
    example.loss += surpriseOf(truth ? probability : 1 - probability);
    example.actual = truth ? 1 : 0;
  });
}

void addAmounts(Example& example, const Row& row) {
  for (size_t i = 0; i < row.predictions.size(); ++i) {
    if (row.mask[i] == 0) continue;
    const double error = row.predictions[i] - row.labels[i];
    example.answers += 1;
    example.right += std::abs(error);
    example.loss += error * error;
    example.actual = row.labels[i];
    example.predicted = row.predictions[i];
  }
}

}  // namespace

Outcomes::Outcomes(Task task, std::vector<std::string> names, Decision decision, int64_t horizon)
    : task_(task), names_(std::move(names)), decision_(decision), horizon_(horizon) {}

void Outcomes::eval(const nd::Tensor& labels, const nd::Tensor& predictions, const nd::Tensor& mask,
                    const data::Metadata& metadata) {
  const Batch batch(labels, predictions, mask, metadata);
  const bool classes = task_ == Task::Classification;
  const int64_t columns = std::max<int64_t>(batch.columns(), classes ? 2 : 1);
  if (columns != std::ssize(names_) || (batch.hasClassNumbers() && !classes)) {
    throw InputError(str("evaluation: labels of shape ", labels.shape(), " and predictions of shape ",
                         predictions.shape(), " do not fit outcomes of ", counted(std::ssize(names_), "name")));
  }
  std::vector<Example> added(predictions.dim(0));
  for (const Row& row : batch.rows()) {
    if (task_ == Task::Regression) addAmounts(added[row.example], row);
    if (task_ == Task::MultiLabel) addLabels(added[row.example], row, decision_);
    if (!classes || marksNoClass(row)) continue;
    checkClass(row);
    addClass(added[row.example], row, decision_);
  }
  for (int64_t i = 0; i < std::ssize(added); ++i) {
    added[i].key = keyOf(metadata.empty() ? str(examples_.size()) : toString(withoutFolders(metadata[i])));
    examples_.push_back(added[i]);
  }
}

bool Outcomes::hasSingleAnswers() const {
  return std::ranges::all_of(examples_, [](const Example& example) { return example.answers <= 1; });
}

std::vector<Metric> Outcomes::metrics() const {
  using enum Metric;
  std::vector<Metric> all;
  if (task_ == Task::Regression) {
    all = names_.size() > 1 ? std::vector{Mae} : horizon_ > 0 ? std::vector{Mae, Rmse} : std::vector{Rmse, Mae};
  } else if (task_ == Task::MultiLabel || !hasSingleAnswers()) {
    all = {LogLoss, Accuracy};
  } else {
    std::vector<double> counts(names_.size());
    for (const Example& example : examples_) counts[static_cast<size_t>(example.actual)] += example.answers;
    const bool skewed = std::ranges::max(counts) >= kDominantShare * static_cast<double>(examples_.size());
    all = names_.size() == 2 ? std::vector{Accuracy, Auc, F1, LogLoss} : std::vector{Accuracy, LogLoss, F1};
    if (skewed || decision_.threshold != Decision().threshold) std::swap(all[0], all[1]);
  }
  std::erase_if(all, [&](Metric metric) { return !std::isfinite(value(metric)); });
  return all;
}

Outcomes Outcomes::with(std::vector<Example> examples) const {
  Outcomes result(task_, names_, decision_, horizon_);
  result.examples_ = std::move(examples);
  return result;
}

std::string Outcomes::toJson() const {
  std::string table;
  for (const Example& e : examples_) {
    pack(table, std::llround(e.key), e.answers, e.right, e.loss, e.actual, e.predicted, e.score);
  }
  return dl4cpp::toJson(Node::map({{"version", kVersion},
                                   {"task", toNode(task_)},
                                   {"names", Node::listOf(names_)},
                                   {"threshold", decision_.threshold},
                                   {"positive", decision_.positive},
                                   {"horizon", horizon_},
                                   {"examples", table}}));
}

Outcomes Outcomes::fromJson(std::string_view json, const std::string& source) {
  const Node node = parseSavedJson(json, {source});
  if (node.at("version").asInt() > kVersion) throw UnsupportedError({source}, "a newer dl4cpp wrote this file.");
  Outcomes result(fromNode<Task>(node.at("task")), fromNode<std::vector<std::string>>(node.at("names")),
                  {node.at("threshold").asDouble(), readCount(node.at("positive"), 1)},
                  readCount(node.at("horizon"), kMaxCounted));
  if (result.names_.empty()) node.at("names").expected("a list of names");
  for (Unpacker table(node.at("examples")); !table.done();) {
    const auto label = [&] {
      const int64_t last = std::ssize(result.names_) - 1;
      return result.task_ == Task::Classification ? static_cast<double>(table.count(last)) : table.number();
    };
    result.examples_.push_back(
        {table.number(), table.number(), table.number(), table.number(), label(), label(), table.number()});
  }
  return result;
}

}  // namespace dl4cpp::eval
