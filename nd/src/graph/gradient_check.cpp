#include "dl4cpp/nd/gradient_check.h"

#include "engine/trace.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

/// Feeds one value at a time, since feeding a result would cut off the values before it.
GradientCheck checkOne(const Graph& graph, const std::string& y, NamedTensors feeds, const std::string& name,
                       const GradientCheckConfig& config) {
  const Tensor point = graph.run(feeds, {name})[0];
  require(point.dtype() == DataType::Float64, "checkGradients: ", quote(name), " is ", point.dtype(),
          ", but finite differences need float64");
  const std::string own = graph.nameOf(graph[name]);
  std::erase_if(feeds, [&](const auto& feed) { return graph.nameOf(graph[feed.first]) == own; });
  const auto function = [&](const Tensors& xs) {
    NamedTensors all = feeds;
    all[own] = xs[0];
    return graph.trace(dynamic_cast<Trace&>(*xs[0].impl().recorder), all, {y})[0];
  };
  return checkGradients(function, {point}, config);
}

}  // namespace

GradientCheck checkGradients(const Graph& graph, const std::string& y, const NamedTensors& feeds, Graph::Names with,
                             const GradientCheckConfig& config) {
  if (with.empty()) {
    with = graph.variables();
    std::erase_if(with, [&](const std::string& name) { return !isFloating(graph.array(name).dtype()); });
  }
  require(!with.empty(), "checkGradients: the graph has no floating variable. Name the values to check.");
  const auto value = [&] { return graph.run(feeds, {y})[0].toVector(); };
  const std::vector<double> first = value();
  require(value() == first, "checkGradients: ", quote(y),
          " is NaN or differs from run to run. If it depends on random draws, feed those.");

  const ExecutionScope scope(graph.executionConfig());
  GradientCheck all;
  for (int64_t i = 0; i < std::ssize(with); ++i) {
    const GradientCheck one = checkOne(graph, y, feeds, with[i], config);
    all.checked += one.checked;
    for (const GradientCheck::Failure& failure : one.failures) {
      all.failures.push_back({i, failure.index, failure.analytic, failure.numeric, with[i]});
    }
  }
  return all;
}

}  // namespace dl4cpp::nd
