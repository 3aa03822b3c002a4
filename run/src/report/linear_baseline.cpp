#include "report/linear_baseline.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::run {
namespace {

using data::MultiDataSet;
using data::Task;
using nd::Tensor;

constexpr int64_t kBatch = 256;
constexpr int64_t kMaxExamples = 20'480;
constexpr int64_t kMaxCells = 1 << 23;
constexpr int64_t kMaxWeights = 1 << 23;
constexpr int64_t kMaxSteps = 800;
/// Fitting takes about so many multiplications at most, unless one pass over the sample needs more.
constexpr double kBudget = 2e9;
/// Looking up a row and updating it takes about as long as so many multiplications.
constexpr int64_t kCostOfIndex = 100;

/// Makes the inputs of the linear model: one row of all numbers, and then each input of indices.
class Features {
 public:
  Features(const data::Preprocessing& preprocessing, const data::ModelHints& hints) {
    const std::vector<data::InputInfo>& inputs = preprocessing.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool varies = std::ranges::count(inputs[i].shape, -1) > 0;
      if (inputs[i].indices > 0) {
        indexed.push_back(i);
      } else if (!hints.holdsIndices(i, inputs[i].name) && (!varies || inputs[i].shape.size() == 2)) {
        numbers_.emplace_back(i, varies);
      }
    }
  }

  bool hasNumbers() const { return !numbers_.empty(); }

  /// A rare category would be blown up by its deviation, so no feature is divided by less than a quarter of its range.
  void standardize(const std::vector<MultiDataSet>& sample) {
    if (numbers_.empty()) return;
    nd::Tensors rows;
    for (const MultiDataSet& batch : sample) rows.push_back(rowsOf(batch));
    const Tensor all = nd::concat(rows, 0);
    center_ = nd::mean(all, {0});
    const Tensor spread =
        nd::maximum(nd::sqrt(nd::mean(nd::square(all - center_), {0})), (nd::max(all, {0}) - nd::min(all, {0})) / 4);
    scale_ = nd::where(nd::greater(nd::max(all, {0}), nd::min(all, {0})), 1 / spread, 0);
  }

  nd::Tensors operator()(const MultiDataSet& batch) const {
    nd::Tensors features;
    if (hasNumbers()) features.push_back((rowsOf(batch) - center_) * scale_);
    for (const size_t input : indexed) features.push_back(bagOf(batch, input));
    return features;
  }

  std::vector<size_t> indexed;

 private:
  /// A sequence of indices [N, 1, T] gets its mask as a row of weights, so that its padding counts for nothing.
  static Tensor bagOf(const MultiDataSet& batch, size_t input) {
    const Tensor& x = batch.features[input];
    if (x.rank() != 3 || x.dim(1) != 1) return x;
    const Tensor mask = batch.featuresMask(input);
    return nd::concat({x, mask.defined() ? mask.castTo(x.dtype()).expandDims(1) : nd::ones(x.shape(), x.dtype())}, 1);
  }

  /// A sequence whose length varies gives its mean over time.
  Tensor rowsOf(const MultiDataSet& batch) const {
    nd::Tensors parts;
    for (const auto& [input, varies] : numbers_) {
      const Tensor x = batch.features[input].castTo(nd::DataType::Float32);
      const Tensor mask = batch.featuresMask(input);
      if (varies && mask.defined()) {
        const Tensor shown = mask.castTo(x.dtype()).expandDims(1);
        parts.push_back(nd::sum(nd::where(shown, x, 0), {2}) / nd::maximum(nd::sum(shown, {2}), 1));
      } else {
        parts.push_back(varies ? nd::mean(x, {2}) : x.reshape({x.dim(0), -1}));
      }
    }
    return nd::concat(parts, 1);
  }

  std::vector<std::pair<size_t, bool>> numbers_;
  Tensor center_;
  Tensor scale_;
};

Tensor labelsOf(const MultiDataSet& batch, const data::OutputInfo& output) {
  const Tensor& labels = batch.labels.at(0);
  if (output.task == Task::Regression) return labels;
  return output.classNumbers && output.size > 1 ? nd::oneHot(labels.select(1, 0), output.size) : nd::maximum(labels, 0);
}

/// The penalty is that of scikit-learn's C = 1. A word pays it only in the batches that hold it.
nn::GraphConfig configFor(const data::Preprocessing& preprocessing, const Features& features, const MultiDataSet& batch,
                          int64_t examples, int64_t steps) {
  const int64_t units = batch.labels[0].dim(1);
  std::vector<std::string> inputs;
  std::vector<std::string> terms;
  std::string layers;
  const auto add = [&](const std::string& keys, double rate) {
    const Tensor& x = batch.features[inputs.size()];
    terms.push_back(str("term_", inputs.size()));
    layers += str("{name: ", terms.back(), ", inputs: [in_", inputs.size(), "], ", keys, ", n_out: ", units,
                  ", has_bias: true, weight_init: zero, l2: ", 1 / static_cast<double>(examples),
                  ", updater: {type: adam, learning_rate: {type: one_cycle, warm_up: 0.1, max: ", rate,
                  ", length: ", steps, "}}}, ");
    inputs.push_back(str("in_", inputs.size(), ": {type: ", x.rank() == 2 ? "feed_forward" : "recurrent",
                         ", size: ", x.dim(1), '}'));
  };
  if (features.hasNumbers()) add("type: dense", std::min(0.1, 0.5 / std::sqrt(batch.features[0].dim(1))));
  for (const size_t input : features.indexed) {
    const bool text = preprocessing.signature().inputs[input].tokenizer.has_value();
    add(str("type: embedding_bag, n_in: ", preprocessing.inputs()[input].indices,
            ", sparse: ", text ? "true" : "false"),
        text ? 0.1 : 0.02);
  }
  if (terms.size() > 1) layers += str("{type: add, inputs: [", join(terms), "]}, ");
  const Task task = preprocessing.outputs()[0].task;
  const char* loss = task == Task::Regression ? "l2" : task == Task::Classification && units > 1 ? "mcxent" : "xent";
  return nn::GraphConfig::fromYaml(
      str("model: {inputs: {", join(inputs), "}, layers: [", layers, "{type: loss, loss: ", loss, "}]}"));
}

}  // namespace

std::vector<MultiDataSet> sampleOf(const data::Part& part, int64_t batchSize, int64_t examples, int64_t cells) {
  const data::Part shuffled = part.rebatch({.batchSize = batchSize, .shuffle = true}, {});
  std::vector<MultiDataSet> sample;
  while (examples > 0 && cells > 0 && shuffled.batches->hasNext()) {
    const MultiDataSet& batch = sample.emplace_back(shuffled.batches->next());
    examples -= batch.numExamples();
    for (const Tensor& features : batch.features) cells -= features.size();
  }
  return sample;
}

std::function<Tensor(const MultiDataSet&)> linearBaseline(const data::Preprocessing& preprocessing,
                                                          const data::ModelHints& hints, const data::Part& training) {
  const data::OutputInfo& output = preprocessing.outputs().at(0);
  Features features(preprocessing, hints);
  int64_t width = 0;
  for (const data::InputInfo& input : preprocessing.inputs()) {
    width += std::max(input.indices,
                      std::abs(std::reduce(input.shape.begin(), input.shape.end(), int64_t{1}, std::multiplies())));
  }
  const bool perStep = output.sequence || !preprocessing.signature().outputs[0].maskColors.empty();
  if (perStep || width * output.size > kMaxWeights || (!features.hasNumbers() && features.indexed.empty())) return {};

  std::vector<MultiDataSet> sample = sampleOf(training, kBatch, kMaxExamples, kMaxCells);
  if (sample.empty() || sample[0].labels.at(0).rank() != 2) return {};
  for (MultiDataSet& batch : sample) batch = preprocessing.forEvaluation(batch, {}).batch;
  features.standardize(sample);
  int64_t examples = 0;
  double cost = 0;
  for (MultiDataSet& batch : sample) {
    batch = {features(batch), {labelsOf(batch, output)}, {}, {batch.labelsMask(0)}};
    examples += batch.numExamples();
    for (size_t i = 0; i < batch.features.size(); ++i) {
      const bool indexed = i + features.indexed.size() >= batch.features.size();
      cost += static_cast<double>(batch.features[i].size() * (batch.labels[0].dim(1) + (indexed ? kCostOfIndex : 0)));
    }
  }

  // Whole passes weigh every example alike.
  const int64_t passes =
      std::max<int64_t>(1, std::min<int64_t>(kMaxSteps / std::ssize(sample), std::llround(kBudget / cost)));
  const auto network = std::make_shared<nn::ComputationGraph>(
      configFor(preprocessing, features, sample[0], examples, passes * std::ssize(sample)));
  if (sample.size() > 1 && 2 * sample.back().numExamples() < kBatch) sample.back() = sample.front();
  try {
    for (int64_t pass = 0; pass < passes; ++pass) {
      for (const MultiDataSet& batch : sample) network->fit(batch);
    }
  } catch (const NumericError&) {
    return {};  // Labels that were left unscaled may overflow, and the run's own model is worth more than this one.
  }
  return [network, features](const MultiDataSet& batch) { return network->output(features(batch))[0]; };
}

}  // namespace dl4cpp::run
