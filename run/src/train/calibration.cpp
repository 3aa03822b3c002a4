#include "train/calibration.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/cluster.h"
#include "train/ranks.h"

namespace dl4cpp::run {
namespace {

using nd::Tensor;

// The logarithms that are tried run from -1.5 to 1.5.
constexpr int64_t kCandidates = 61;
constexpr double kStep = 0.05;
/// This is the deviation of a normal prior on the logarithm.
constexpr double kPriorStddev = 0.2;
constexpr double kMinProbability = 1e-30;

double logTemperature(int64_t candidate) { return kStep * static_cast<double>(2 * candidate - (kCandidates - 1)) / 2; }

/// Adds the batch's log loss at each candidate. `weights` may be absent.
void addLosses(const Tensor& probabilities, Tensor labels, const Tensor& weights, bool compete,
               std::vector<double>& losses) {
  const Tensor p = probabilities.castTo(nd::DataType::Float64);
  if (labels.dim(1) != p.dim(1)) labels = nd::oneHot(labels.select(1, 0), p.dim(1));
  labels = labels.castTo(p.dtype());
  Tensor logits = nd::log(nd::maximum(p, kMinProbability));
  if (!compete) logits = logits - nd::log(nd::maximum(1 - p, kMinProbability));
  for (int64_t candidate = 0; candidate < kCandidates; ++candidate) {
    const Tensor z = logits * std::exp(-logTemperature(candidate));
    const Tensor terms = compete ? -(labels * nd::logSoftmax(z, 1)) : nd::softplus(z) - labels * z;
    losses[candidate] += nd::sum(weights.defined() ? terms * weights.reshape({p.dim(0), -1}) : terms).item();
  }
}

std::vector<double> sumOverRanks(const std::vector<double>& own) {
  if (ranks::count() == 1) return own;
  std::vector<double> sums(own.size());
  for (const std::string& text : nn::Cluster::world().gather(toJsonLine(Node::listOf(own)))) {
    std::ranges::transform(sums, fromNode<std::vector<double>>(parseSavedJson(text)), sums.begin(), std::plus());
  }
  return sums;
}

}  // namespace

Temperatures fitTemperatures(const nn::ComputationGraph& network, const data::Preprocessing& preprocessing,
                             const data::Part& examples) {
  const std::vector<data::OutputSignature>& outputs = preprocessing.signature().outputs;
  std::vector<std::vector<double>> losses(outputs.size(), std::vector<double>(kCandidates));
  for (examples.batches->seek(0, 0); examples.batches->hasNext();) {
    const data::MultiDataSet next = examples.batches->next();
    const data::BatchOutputs seen =
        preprocessing.forEvaluation(next, network.output(next.features, next.featuresMasks));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& probabilities = seen.outputs[i];
      if (outputs[i].task == data::Task::Regression || probabilities.rank() != 2) continue;
      const bool compete = outputs[i].task == data::Task::Classification && probabilities.dim(1) > 1;
      addLosses(probabilities, seen.batch.labels[i], seen.batch.labelsMask(i), compete, losses[i]);
    }
  }

  Temperatures temperatures(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::vector<double> costs = sumOverRanks(losses[i]);
    if (std::ranges::max(costs) == 0) continue;
    for (int64_t k = 0; k < kCandidates; ++k) costs[k] += std::pow(logTemperature(k) / kPriorStddev, 2) / 2;
    temperatures[i] = std::exp(logTemperature(std::ranges::min_element(costs) - costs.begin()));
  }
  return temperatures;
}

data::Preprocessing withTemperatures(const data::Preprocessing& preprocessing, const Temperatures& temperatures) {
  data::Signature signature = preprocessing.signature();
  for (size_t i = 0; i < temperatures.size(); ++i) signature.outputs.at(i).temperature = temperatures[i];
  return data::Preprocessing(std::move(signature));
}

}  // namespace dl4cpp::run
