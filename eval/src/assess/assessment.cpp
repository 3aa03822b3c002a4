#include "dl4cpp/eval/assessment.h"

#include <algorithm>

#include "metrics/saving.h"

namespace dl4cpp::eval {

std::vector<std::string> enumNames(Assessment::Finding) {
  return {"no_better_than_trivial", "no_better_than_linear", "overfitted", "unfinished",
          "few_examples",           "not_held_out"};
}

std::vector<std::string> enumNames(Assessment::Baseline::Kind) {
  return {"commonest_class", "mean", "naive", "seasonal_naive", "linear"};
}

bool Assessment::has(Finding finding) const { return std::ranges::count(findings, finding) > 0; }

Node Assessment::toNode() const {
  using dl4cpp::toNode;
  const auto nodeOf = [](const Estimate& own) {
    return Node::map({{"value", orNull(own.value)}, {"low", orNull(own.low)}, {"high", orNull(own.high)}});
  };
  Node node = Node::map(
      {{"verdict",
        Node::map({{"text", join(verdict, " ")}, {"metric", toNode(metrics.at(0))}, {"findings", toNode(findings)}})}});
  Node& intervals = node.set("intervals", Node::map());
  for (size_t i = 0; i < metrics.size(); ++i) intervals.set(toNode(metrics[i]).asString(), nodeOf(results[i]));

  Node& others = node.set("baselines", Node::map());
  for (const Baseline& baseline : baselines) {
    Node& own = others.set(toNode(baseline.kind).asString(), Node::map());
    for (size_t i = 0; i < metrics.size(); ++i) own.set(toNode(metrics[i]).asString(), orNull(baseline.values[i]));
    own.set("lead", nodeOf(baseline.lead)).set("p_value", baseline.lead.pValue);
    own.set("beaten", baseline.beaten);
  }

  const std::string error = toNode(errorMetric).asString();
  Node columns = Node::list();
  for (const auto& [column, increase] : importance) columns.push(Node::map({{"column", column}, {error, increase}}));
  node.set("importance", std::move(columns));
  Node& weakest = node.set("slices", Node::list());
  for (const Slice& slice : slices) {
    weakest.push(Node::map({{"column", slice.column},
                            {"values", slice.values},
                            {"examples", slice.examples},
                            {error, orNull(slice.error)}}));
  }
  return node;
}

}  // namespace dl4cpp::eval
