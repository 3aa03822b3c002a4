#include <algorithm>
#include <cmath>

#include "dl4cpp/nn/internal/tracing.h"
#include "layers/mask.h"
#include "network/graph_impl.h"
#include "training/splitting.h"

// These are the methods of ComputationGraph that compare its outputs with labels.
namespace dl4cpp::nn {
namespace {

/// Visits the batches from the start, and leaves the iterator at the start again.
template <class Visit>
void forEachBatch(data::MultiDataSetIterator& batches, Visit visit) {
  batches.seek(0, 0);
  while (batches.hasNext()) visit(batches.next());
  batches.seek(0, 0);
}

/// Adds the batches of all ranks to `evaluation`.
void evaluateWhole(const ComputationGraph& net, data::MultiDataSetIterator& batches, eval::Evaluator& evaluation) {
  const ProcessGroup& ranks = net.impl().ranks;
  ranks.guard([&] { net.doEvaluation(batches, evaluation); });
  ranks.merge(evaluation);
}

/// Names the first output's classes or columns.
std::vector<std::string> labelNames(const ComputationGraph& net, const data::MultiDataSetIterator& batches) {
  std::vector<std::string> names = batches.labelNames(0);
  const std::optional<data::Preprocessing>& fitted = net.preprocessing();
  if (!names.empty() || !fitted || fitted->signature().outputs.empty()) return names;
  return fitted->signature().outputs[0].classes;
}

/// Gives the mask that the loss of an output goes by: the labels' own, or else that of a sequence with the same steps.
nd::Tensor evaluationMask(const data::MultiDataSet& batch, size_t output, const nd::Tensor& predictions) {
  if (nd::Tensor own = batch.labelsMask(output); own.defined()) return own;
  for (const nd::Tensor& mask : batch.featuresMasks) {
    if (mask.defined() && mask.shape() == maskShape(predictions)) return mask;
  }
  return {};
}

/// Adds up the losses of a batch. Under truncated BPTT it goes by segments, as training does.
double lossSum(const ComputationGraph::Impl& graph, const data::MultiDataSet& batch) {
  nd::Tensors arguments = graph.network.layout.of(batch);
  const Segments segments(graph.network, arguments);
  double sum = 0;
  for (int64_t i = 0; i < segments.count(); ++i) {
    segments.put(i, arguments);
    const nd::Tensors results = graph.inference.functions.lossSum(arguments);
    sum += results[0].item();
    std::copy_backward(results.begin() + 1, results.end(), arguments.end());
  }
  return sum;
}

std::pair<nd::Tensors, double> outputsAndLossSum(const ComputationGraph& net, const data::MultiDataSet& batch) {
  const ComputationGraph::Impl& graph = net.impl();
  // Under truncated BPTT, the losses are of segments and the outputs of whole sequences.
  if (net.config().model.tbpttLength) return {net.output(batch.features, batch.featuresMasks), lossSum(graph, batch)};
  const nd::Tensors results = graph.inference.functions.outputsAndLossSum(graph.network.layout.of(batch));
  return {{results.begin(), results.end() - 1}, results.back().item()};
}

/// Evaluators split a lone unit at 0.5, so one that the signature calls a logit must become a probability first.
bool isLoneLogit(const ComputationGraph& net, size_t output, const nd::Tensor& predictions) {
  const std::optional<data::Preprocessing>& fitted = net.preprocessing();
  if (predictions.dim(1) != 1 || !fitted || output >= fitted->signature().outputs.size()) return false;
  const data::OutputSignature& signature = fitted->signature().outputs[output];
  return signature.logits == true && signature.task != data::Task::Regression;
}

/// Adds the output at `index` to an evaluation. `expected` is what `expectedLabels` gives for the batch.
void addBatch(const ComputationGraph& net, const data::MultiDataSet& batch, const nd::Tensors& expected, size_t index,
              eval::Evaluator& evaluation) {
  if (index >= batch.labels.size() || !batch.labels[index].defined()) {
    throw InputError(str("the batch has no labels for the output ", quote(net.config().model.outputs[index]), '.'));
  }
  const nd::Tensor& given = expected[index];
  const auto channelsFirst = [&](const nd::Tensor& x) {
    return net.impl().network.topology.isChannelsLast(index) && x.defined() && x.rank() == given.rank()
               ? x.moveAxis(-1, 1)
               : x;
  };
  nd::Tensor predictions = channelsFirst(given);
  if (isLoneLogit(net, index, predictions)) predictions = nd::sigmoid(predictions);
  evaluation.eval(channelsFirst(batch.labels[index]), predictions,
                  channelsFirst(evaluationMask(batch, index, predictions)), batch.metadata);
}

/// Gives the mean loss of the examples of all ranks, where `sumOf` adds up the losses of a batch.
template <class Sum>
double meanLoss(const ProcessGroup& ranks, data::MultiDataSetIterator& batches, Sum sumOf) {
  double total = 0;
  double examples = 0;
  const auto add = [&](const data::MultiDataSet& batch) {
    total += sumOf(batch);
    examples += static_cast<double>(batch.numExamples());
  };
  ranks.guard([&] { forEachBatch(batches, add); });
  total = ranks.sum(total);
  examples = ranks.sum(examples);
  if (examples == 0) throw InputError("there are no examples to score.");
  return total / examples;
}

}  // namespace

double ComputationGraph::score(const data::MultiDataSet& batch, bool training) const {
  nd::Tensors arguments = impl_->network.layout.of(batch);
  if (training) arguments = impl_->network.withNewKey(std::move(arguments), TrainingCall::Score);
  return impl_->inference.functions.score[training ? 1 : 0](arguments)[0].item();
}

double ComputationGraph::penalty() const {
  const nd::Tensor sum = impl_->inference.functions.penalty({})[0];
  return sum.defined() ? sum.item() : 0;
}

double ComputationGraph::score(const IteratorRef& batches) const {
  return meanLoss(impl_->ranks, *batches, [&](const data::MultiDataSet& batch) { return lossSum(*impl_, batch); });
}

nd::Tensor ComputationGraph::scoreExamples(const data::MultiDataSet& batch, bool withPenalties) const {
  return impl_->inference.functions.scoreExamples(impl_->network.layout.of(batch))[withPenalties ? 1 : 0];
}

eval::Evaluation ComputationGraph::evaluate(const IteratorRef& batches) const {
  eval::Evaluation evaluation(labelNames(*this, *batches));
  evaluateWhole(*this, *batches, evaluation);
  return evaluation;
}

eval::RegressionEvaluation ComputationGraph::evaluateRegression(const IteratorRef& batches) const {
  eval::RegressionEvaluation evaluation(labelNames(*this, *batches));
  evaluateWhole(*this, *batches, evaluation);
  return evaluation;
}

std::pair<double, eval::Evaluation> ComputationGraph::scoreAndEvaluate(const IteratorRef& batches) const {
  eval::Evaluation evaluation(labelNames(*this, *batches));
  const double score = meanLoss(impl_->ranks, *batches, [&](const data::MultiDataSet& batch) {
    const auto [outputs, sum] = outputsAndLossSum(*this, batch);
    if (!std::isnan(sum)) addBatch(*this, batch, expectedLabelsOf(*this, outputs), 0, evaluation);
    return sum;
  });
  impl_->ranks.merge(evaluation);
  return {score, std::move(evaluation)};
}

void ComputationGraph::doEvaluation(const IteratorRef& batches, eval::Evaluator& evaluation, size_t index) const {
  const Topology& topology = impl_->network.topology;
  if (index >= topology.outputs.size()) throw InputError(str("the network has no output ", index, '.'));
  forEachBatch(*batches, [&](const data::MultiDataSet& batch) {
    addBatch(*this, batch, expectedLabels(batch.features, batch.featuresMasks), index, evaluation);
  });
}

}  // namespace dl4cpp::nn
