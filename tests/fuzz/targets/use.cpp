#include "fuzz/targets/use.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "dl4cpp/nd/ops.h"
#include "fuzz/target.h"

namespace dl4cpp::fuzz {
namespace {

constexpr double kMaxValues = 20'000;
constexpr int64_t kLongestAxis = 256;  // Each step of a sequence may become ops of its own.
constexpr int64_t kExamples = 2;
constexpr int64_t kAssumedSize = 6;

nd::Shape resolved(nd::Shape shape) {
  std::ranges::replace(shape, -1, kAssumedSize);
  return shape;
}

bool isSmall(const nd::Shape& shape) {
  return std::ranges::all_of(shape, [](int64_t size) { return size <= kLongestAxis; }) &&
         std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()) <= kMaxValues;
}

bool isSmall(const nn::ComputationGraph& net) {
  const auto fits = [](const nn::InputType& type) { return isSmall(resolved(type.shape())); };
  return net.numParams() <= kMaxValues && std::ranges::all_of(net.layers(), fits, &nn::LayerInfo::output) &&
         std::ranges::all_of(net.config().model.inputs, [&](const auto& input) { return fits(input.second); });
}

/// Most changes to a file leave its network as it was, and running that takes far longer than reading it.
bool isNew(const nn::GraphConfig& config) {
  static std::unordered_set<size_t> seen;
  return seen.insert(std::hash<std::string>()(toString(toNode(config)))).second;
}

nd::Tensor examplesOf(const nn::InputType& type) {
  nd::Shape shape = resolved(type.shape());
  if (type.channelsLast) std::ranges::rotate(shape, shape.begin() + 1);
  shape.insert(shape.begin(), kExamples);
  return nd::ones(shape);
}

}  // namespace

void use(nn::ComputationGraph net) {
  accepts([&] {
    if (!isNew(net.config())) return;
    net.summary();
    if (!isSmall(net)) return;
    data::MultiDataSet batch;
    for (const auto& [name, type] : net.config().model.inputs) batch.features.push_back(examplesOf(type));
    batch.labels = net.output(batch.features);
    try {
      net.fit(batch);
    } catch (const NumericError&) {  // NOLINT(bugprone-empty-catch): any weights and rates may make training diverge.
    }
  });
}

void use(const nd::Graph& graph) {
  accepts([&] {
    if (graph.summary().find("while") != std::string::npos) return;
    nd::NamedTensors feeds;
    for (const std::string& name : graph.placeholders()) {
      const nd::Tensor input = graph[name];
      const nd::Shape shape = resolved(input.shape());
      if (!isSmall(shape)) return;
      feeds[name] = nd::ones(shape, input.dtype());
    }
    graph.run(feeds);
  });
}

void use(const data::Part& part) {
  accepts([&] {
    for (int i = 0; i < 3 && part.batches && part.batches->hasNext(); ++i) part.batches->next();
  });
}

}  // namespace dl4cpp::fuzz
