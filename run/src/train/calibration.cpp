#include "train/calibration.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/eval/internal/scoring.h"
#include "dl4cpp/nd/ops.h"
#include "model/evaluation.h"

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

std::vector<std::optional<double>> fitTemperatures(const nn::ComputationGraph& network,
                                                   const data::Preprocessing& preprocessing,
                                                   const data::Part& examples) {
  const std::vector<data::OutputSignature>& outputs = preprocessing.signature().outputs;
  std::vector<std::vector<double>> losses(outputs.size(), std::vector<double>(kCandidates));
  for (examples.batches->seek(0, 0); examples.batches->hasNext();) {
    const data::MultiDataSet next = examples.batches->next();
    const data::BatchOutputs seen =
        preprocessing.forEvaluation(next, outputsOf(network, preprocessing.signature(), next));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& probabilities = seen.outputs[i];
      if (outputs[i].task == data::Task::Regression || probabilities.rank() != 2) continue;
      const bool compete = outputs[i].task == data::Task::Classification && probabilities.dim(1) > 1;
      addLosses(probabilities, seen.batch.labels[i], seen.batch.labelsMask(i), compete, losses[i]);
    }
  }

  std::vector<std::optional<double>> temperatures(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::vector<double>& costs = losses[i];
    if (std::ranges::max(costs) == 0) continue;
    for (int64_t k = 0; k < kCandidates; ++k) costs[k] += std::pow(logTemperature(k) / kPriorStddev, 2) / 2;
    temperatures[i] = std::exp(logTemperature(std::ranges::min_element(costs) - costs.begin()));
  }
  return temperatures;
}

/// Gathers each answer of two classes, or of every label.
class Answers : public eval::Evaluator {
 public:
  Answers(bool classes, int64_t positive)
      : Evaluator(classes ? Reading::Classes : Reading::Labels, {}), positive_(positive) {}

  std::string stats() const override { return {}; }
  Node metrics() const override { return {}; }

  std::vector<eval::ScoredAnswer> all;

 private:
  void add(const eval::Row& row) override {
    for (size_t i = 0; reading() == Reading::Labels && i < row.labels.size(); ++i) {
      if (row.mask[i] != 0) all.push_back({row.predictions[i], row.labels[i] > 0.5});
    }
    if (reading() == Reading::Labels) return;
    // The last column, or the only one, is that of the second class.
    const bool second = row.labels.back() > 0.5;
    all.push_back(positive_ == 1 ? eval::ScoredAnswer{row.predictions.back(), second}
                                 : eval::ScoredAnswer{1 - row.predictions.back(), !second});
  }
  void resize(size_t /*count*/) override {}
  void addAll(const Evaluator& /*other*/) override {}
  Node settings() const override { return {}; }
  Node save() const override { return {}; }

  int64_t positive_;
};

std::optional<double> fitThreshold(const nn::ComputationGraph& network, const data::Preprocessing& preprocessing,
                                   const data::Part& examples, const eval::ThresholdRule& rule) {
  const int64_t positive = eval::decisionOf(preprocessing).positive;
  Answers answers(preprocessing.outputs()[0].task == data::Task::Classification, positive);
  for (examples.batches->seek(0, 0); examples.batches->hasNext();) {
    const data::MultiDataSet batch = examples.batches->next();
    eval::Scored::of(preprocessing,
                     preprocessing.forEvaluation(batch, outputsOf(network, preprocessing.signature(), batch)))
        .addTo(answers);
  }
  return eval::chooseThreshold(std::move(answers.all), rule, positive);
}

}  // namespace

data::Preprocessing Calibration::applyTo(const data::Preprocessing& preprocessing) const {
  data::Signature signature = preprocessing.signature();
  for (size_t i = 0; i < temperatures.size(); ++i) signature.outputs.at(i).temperature = temperatures[i];
  if (threshold) signature.outputs.at(0).threshold = threshold;
  return data::Preprocessing(std::move(signature));
}

Calibration Calibration::fit(const nn::ComputationGraph& network, const data::Splits& data, const TrainConfig& config,
                             Observer& observer) {
  Calibration calibration;
  if (config.calibrate)
    calibration.temperatures =
        fitTemperatures(network, data.preprocessing, wholeOf(data.validation, forScoring(config, data)));
  if (!config.threshold) return calibration;
  calibration.threshold = fitThreshold(network, calibration.applyTo(data.preprocessing),
                                       wholeOf(data.validation, forScoring(config, data)), *config.threshold);
  if (calibration.threshold) {
    observer.onNote(
        str("The threshold is ", significant(*calibration.threshold, 3), ", as chosen on the validation set."));
  } else {
    observer.onWarning(
        "the validation set lacks a class, or no threshold meets `train.threshold` on it, so none was chosen.");
  }
  return calibration;
}

Model Calibration::applyTo(nn::ComputationGraph network) const {
  network.setPreprocessing(applyTo(network.preprocessing().value()));
  return Model(std::move(network));
}

}  // namespace dl4cpp::run
