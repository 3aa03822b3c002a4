#include <algorithm>
#include <bit>

#include "cluster/cluster.h"
#include "layers/mask.h"
#include "network/network.h"

namespace dl4cpp::nn {
namespace {

using data::MultiDataSetIteratorAdapter;

/// From the start, and at the start again afterwards.
template <class Visit>
void forEachBatch(data::MultiDataSetIterator& batches, Visit visit) {
  batches.seek(0, 0);
  while (batches.hasNext()) visit(batches.next());
  batches.seek(0, 0);
}

/// Adds the batches of all ranks to `evaluation`.
void evaluateWhole(const ComputationGraph& net, data::MultiDataSetIterator& batches, eval::Evaluator& evaluation) {
  Cluster* cluster = net.impl().cluster;
  guarded(cluster, [&] { net.doEvaluation(batches, evaluation); });
  if (cluster != nullptr) cluster->merge(evaluation);
}

/// Added in the order of the ranks, so that each gets the very same number.
double sumOverRanks(Cluster* cluster, double own) {
  if (cluster == nullptr) return own;
  double total = 0;
  for (const auto& answer : cluster->impl().rollCall(Cluster::Impl::Purpose::Sum, {std::bit_cast<int64_t>(own)})) {
    total += std::bit_cast<double>(answer.numbers[0]);
  }
  return total;
}

/// Of the first output's classes or columns.
std::vector<std::string> labelNames(const ComputationGraph& net, const data::MultiDataSetIterator& batches) {
  std::vector<std::string> names = batches.labelNames(0);
  const std::optional<data::Preprocessing>& fitted = net.preprocessing();
  return names.empty() && fitted && !fitted->outputs().empty() ? fitted->outputs()[0].names : names;
}

/// The mask that the loss of an output goes by: the labels' own, or else that of a sequence with the same steps.
nd::Tensor evaluationMask(const data::MultiDataSet& batch, size_t output, const nd::Tensor& predictions) {
  if (nd::Tensor own = batch.labelsMask(output); own.defined()) return own;
  for (const nd::Tensor& mask : batch.featuresMasks) {
    if (mask.defined() && mask.shape() == maskShape(predictions)) return mask;
  }
  return {};
}

}  // namespace

nd::Tensors ComputationGraph::output(const nd::Tensors& inputs, const nd::Tensors& masks) const {
  return impl_->programs.output(impl_->feed.of(inputs, masks));
}

nd::Tensors ComputationGraph::output(const data::MultiDataSet& batch) const {
  nd::Tensors feed = impl_->feed.of(batch.features, batch.featuresMasks);
  impl_->feed.putLabels(feed, {}, batch.labelsMasks);
  return impl_->programs.output(feed);
}

nd::Tensor ComputationGraph::outputSingle(const nd::Tensor& input, const nd::Tensor& mask) const {
  if (const auto& names = config().model.outputs; names.size() != 1) {
    throw InputError(str("outputSingle is for one output, but the network has ", join(names), ". Call output."));
  }
  return output(nd::Tensors{input}, {mask})[0];
}

NamedTensors ComputationGraph::feedForward(const nd::Tensors& inputs, const nd::Tensors& masks, bool training) const {
  const nd::Tensors values = impl_->programs.activations[training ? 1 : 0](impl_->feed.of(inputs, masks));
  NamedTensors named;
  for (size_t i = 0; i < values.size(); ++i) named[impl_->topology.nameOf(i)] = values[i];
  return named;
}

nd::Tensors ComputationGraph::rnnTimeStep(const nd::Tensors& inputs) {
  nd::Tensors feed = impl_->feed.of(inputs, {});
  bool singleStep = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputType& type = config().model.inputs[i].second;
    if (!type.isSequence() || !inputs[i].defined() || inputs[i].rank() != 2 || inputs[i].dim(1) != type.size) continue;
    feed[Feed::features(i)] = inputs[i].expandDims(type.channelsLast ? 1 : 2);
    singleStep = true;
  }
  std::ranges::copy(impl_->rnnState, feed.end() - std::ssize(impl_->rnnState));

  nd::Tensors outputs = impl_->programs.timeStep(feed);
  impl_->rnnState.assign(outputs.end() - std::ssize(impl_->rnnState), outputs.end());
  outputs.resize(impl_->topology.outputs.size());
  for (size_t i = 0; singleStep && i < outputs.size(); ++i) {
    const int64_t time = impl_->topology.isChannelsLast(i) ? 1 : 2;
    if (outputs[i].rank() == 3 && outputs[i].dim(time) == 1) outputs[i] = outputs[i].select(time, 0);
  }
  return outputs;
}

void ComputationGraph::rnnClearPreviousState() { std::ranges::fill(impl_->rnnState, nd::Tensor()); }

NamedTensors ComputationGraph::rnnGetPreviousState() const {
  NamedTensors named;
  for (size_t i = 0; i < impl_->rnnState.size(); ++i) {
    if (impl_->rnnState[i].defined()) named[impl_->topology.states[i]] = impl_->rnnState[i].dup();
  }
  return named;
}

void ComputationGraph::rnnSetPreviousState(const NamedTensors& state) {
  const std::vector<std::string>& names = impl_->topology.states;
  nd::Tensors next(names.size());
  for (const auto& [name, value] : state) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw InputError(unknownName("state", name, names));
    next[found - names.begin()] = value.castTo(dataType()).dup();
  }
  impl_->rnnState = std::move(next);
}

double ComputationGraph::score(const data::DataSet& batch, bool training) const {
  return score(data::toMultiDataSet(batch), training);
}

double ComputationGraph::score(const data::MultiDataSet& batch, bool training) const {
  return impl_->programs.score[training ? 1 : 0](impl_->feed.of(batch))[0].item();
}

double ComputationGraph::score(data::DataSetIterator& batches) const {
  MultiDataSetIteratorAdapter multi(batches);
  return score(multi);
}

double ComputationGraph::score(data::MultiDataSetIterator& batches) const {
  double total = 0;
  double examples = 0;
  const auto add = [&](const data::MultiDataSet& batch) {
    const auto count = static_cast<double>(batch.numExamples());
    total += score(batch) * (config().model.miniBatch ? count : 1);
    examples += count;
  };
  guarded(impl_->cluster, [&] { forEachBatch(batches, add); });
  total = sumOverRanks(impl_->cluster, total);
  examples = sumOverRanks(impl_->cluster, examples);
  if (examples == 0) throw InputError("there are no examples to score.");
  return total / examples;
}

nd::Tensor ComputationGraph::scoreExamples(const data::DataSet& batch, bool withPenalties) const {
  return scoreExamples(data::toMultiDataSet(batch), withPenalties);
}

nd::Tensor ComputationGraph::scoreExamples(const data::MultiDataSet& batch, bool withPenalties) const {
  return impl_->programs.scoreExamples(impl_->feed.of(batch))[withPenalties ? 1 : 0];
}

eval::Evaluation ComputationGraph::evaluate(data::DataSetIterator& batches) const {
  MultiDataSetIteratorAdapter multi(batches);
  return evaluate(multi);
}

eval::Evaluation ComputationGraph::evaluate(data::MultiDataSetIterator& batches) const {
  eval::Evaluation evaluation(labelNames(*this, batches));
  evaluateWhole(*this, batches, evaluation);
  return evaluation;
}

eval::RegressionEvaluation ComputationGraph::evaluateRegression(data::DataSetIterator& batches) const {
  MultiDataSetIteratorAdapter multi(batches);
  return evaluateRegression(multi);
}

eval::RegressionEvaluation ComputationGraph::evaluateRegression(data::MultiDataSetIterator& batches) const {
  eval::RegressionEvaluation evaluation(labelNames(*this, batches));
  evaluateWhole(*this, batches, evaluation);
  return evaluation;
}

void ComputationGraph::doEvaluation(data::DataSetIterator& batches, eval::Evaluator& evaluation) const {
  MultiDataSetIteratorAdapter multi(batches);
  doEvaluation(multi, evaluation);
}

void ComputationGraph::doEvaluation(data::MultiDataSetIterator& batches, eval::Evaluator& evaluation,
                                    size_t index) const {
  const Topology& topology = impl_->topology;
  if (index >= topology.outputs.size()) throw InputError(str("the network has no output ", index, '.'));
  forEachBatch(batches, [&](const data::MultiDataSet& batch) {
    if (index >= batch.labels.size() || !batch.labels[index].defined()) {
      throw InputError(str("the batch has no labels for the output ", quote(config().model.outputs[index]), '.'));
    }
    const nd::Tensor given = output(batch.features, batch.featuresMasks)[index];
    const auto channelsFirst = [&](const nd::Tensor& x) {
      return topology.isChannelsLast(index) && x.defined() && x.rank() == given.rank() ? x.moveAxis(-1, 1) : x;
    };
    const nd::Tensor predictions = channelsFirst(given);
    evaluation.eval(channelsFirst(batch.labels[index]), predictions,
                    channelsFirst(evaluationMask(batch, index, predictions)), batch.metadata);
  });
}

}  // namespace dl4cpp::nn
