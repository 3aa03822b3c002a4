#include "dl4cpp/eval/cross_validation.h"

#include <algorithm>

#include "metrics/arithmetic.h"
#include "metrics/saving.h"

namespace dl4cpp::eval {

double CrossValidation::Scores::mean() const {
  return meanOfDefined(std::ssize(folds), [&](int64_t i) { return folds[i]; });
}

double CrossValidation::Scores::deviation() const {
  const auto count = static_cast<double>(std::ranges::count_if(folds, [](double value) { return !std::isnan(value); }));
  const double centre = mean();
  return std::sqrt(ratio(count, count - 1) *
                   meanOfDefined(std::ssize(folds), [&](int64_t i) { return std::pow(folds[i] - centre, 2); }));
}

void CrossValidation::add(const EvaluationSuite& fold) {
  for (size_t i = 0; examples.empty() && i < enumNames(Metric()).size(); ++i) {
    if (suits(static_cast<Metric>(i), fold.task())) scores.push_back({static_cast<Metric>(i)});
  }
  examples.push_back(fold.numExamples());
  for (Scores& own : scores) own.folds.push_back(fold.value(own.metric));
}

Table CrossValidation::table() const {
  Table table{{str("Over ", examples.size(), " folds"), "Mean", "Deviation", "Lowest", "Highest"}};
  for (Scores own : scores) {
    std::erase_if(own.folds, [](double value) { return std::isnan(value); });
    if (own.folds.empty()) continue;
    table.rows.push_back({titleOf(own.metric)});
    for (const double value : {own.mean(), own.deviation(), std::ranges::min(own.folds), std::ranges::max(own.folds)}) {
      table.rows.back().push_back(textOf(own.metric, value));
    }
  }
  return table;
}

Node CrossValidation::toNode() const {
  Node node = Node::map({{"examples", Node::listOf(examples)}});
  for (const Scores& own : scores) {
    Node folds = Node::list();
    for (const double value : own.folds) folds.push(orNull(value));
    node.set(dl4cpp::toNode(own.metric).asString(),
             Node::map({{"mean", orNull(own.mean())}, {"deviation", orNull(own.deviation())}, {"folds", folds}}));
  }
  return node;
}

}  // namespace dl4cpp::eval
