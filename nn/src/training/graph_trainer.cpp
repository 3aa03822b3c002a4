#include "dl4cpp/nn/graph_trainer.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/nd/ops.h"

namespace dl4cpp::nn {
namespace {

using nd::DataType;
using nd::Tensor;
using nd::Tensors;

/// Halves are updated in float32, since small steps and squared gradients vanish in them.
DataType updateType(const Tensor& variable) { return isHalf(variable.dtype()) ? DataType::Float32 : variable.dtype(); }

}  // namespace

struct GraphTrainer::Impl {
  Impl(nd::Graph trained, GraphTraining settings) : graph(std::move(trained)), config(std::move(settings)) {
    if (!config.updater) throw InputError("fitting a graph needs an updater");
    if (config.loss.empty()) throw InputError("fitting a graph needs the name of its loss");
    if (!(config.l1 >= 0 && config.l2 >= 0)) throw InputError("l1 and l2 must not be negative");
    validate(config.updater);
    config.loss = graph.nameOf(graph[config.loss]);
    for (const auto* names : {&config.features, &config.labels, &config.featuresMasks, &config.labelsMasks}) {
      for (const std::string& name : *names) fed.push_back(graph.nameOf(graph[name]));
    }
    chooseVariables();
    scalars = config.updater->scalars();
  }

  void chooseVariables() {
    nd::Graph::Names trainable = graph.variables();
    std::erase_if(trainable, [&](const std::string& name) { return !isFloating(graph.array(name).dtype()); });
    if (trainable.empty()) throw InputError("the graph has no floating variables to train. See convertToVariable.");
    if (config.variables.empty()) config.variables = trainable;
    for (const std::string& name : config.variables) {
      if (std::ranges::count(trainable, name) == 0) throw InputError(unknownName("floating variable", name, trainable));
      const Tensor variable = graph.array(name);
      Tensors& own = states.emplace_back();
      for (const Updater::State& state : config.updater->state()) {
        own.push_back(nd::full(variable.shape(), state.initial, updateType(variable)));
      }
    }
  }

  /// The inputs are what is fed, and then the updater's scalars.
  Tensors traceStep(nd::Tracer& tracer, const Tensors& inputs) const {
    nd::NamedTensors feeds;
    for (size_t i = 0; i < fed.size(); ++i) feeds[fed[i]] = graph.castForFeed(fed[i], inputs[i]);
    Tensor score = graph.trace(tracer, feeds, {config.loss})[0];
    if (!score.defined() || score.size() != 1) {
      throw InputError(str("the loss ", quote(config.loss), " must be a scalar. Take its sum or mean."));
    }
    score = score.reshape({});
    Tensors variables;
    for (const std::string& name : config.variables) {
      variables.push_back(tracer.state(graph.array(name)));
      const Tensor w = variables.back().castTo(updateType(variables.back()));
      if (config.l1 > 0) score = score + nd::norm1(w) * config.l1;
      if (config.l2 > 0) score = score + nd::sum(nd::square(w)) * (config.l2 / 2);
    }

    const Tensors gradients = nd::gradients(score, variables);
    const Tensor isSound = nd::isFinite(score);
    const auto update = [&](const Tensor& state, const Tensor& next) {
      tracer.update(state, nd::where(isSound, next, state));
    };
    for (size_t i = 0; i < variables.size(); ++i) {
      const DataType dtype = updateType(variables[i]);
      Tensors numbers(inputs.begin() + std::ssize(fed), inputs.end());
      for (Tensor& number : numbers) number = number.castTo(dtype);
      Tensors before;
      for (const Tensor& storage : states[i]) before.push_back(tracer.state(storage));
      Tensors after = before;
      update(variables[i], variables[i] - config.updater->update(gradients[i].castTo(dtype), after, numbers));
      for (size_t j = 0; j < before.size(); ++j) update(before[j], after[j]);
    }
    return {score};
  }

  Tensors inputsFor(const data::MultiDataSet& batch) const {
    Tensors inputs;
    const auto take = [&](const nd::Graph::Names& names, const Tensors& arrays, std::string_view kind) {
      for (size_t i = 0; i < names.size(); ++i) {
        if (i >= arrays.size() || !arrays[i].defined()) {
          throw InputError(str("the batch has no ", kind, " for placeholder ", quote(names[i])));
        }
        inputs.push_back(arrays[i]);
      }
    };
    take(config.features, batch.features, "features");
    take(config.labels, batch.labels, "labels");
    take(config.featuresMasks, batch.featuresMasks, "features mask");
    take(config.labelsMasks, batch.labelsMasks, "labels mask");
    for (const Updater::Scalar& scalar : scalars) inputs.push_back(nd::scalar(scalar(clock), DataType::Float64));
    return inputs;
  }

  nd::Graph graph;
  GraphTraining config;
  nd::Graph::Names fed;
  std::vector<Updater::Scalar> scalars;
  std::vector<Tensors> states;  ///< Of the updater, for each variable.
  Clock clock;
  std::optional<nd::Function> step;
  int64_t revision = 0;  ///< Of the graph when the step was made.
};

GraphTrainer::GraphTrainer(nd::Graph graph, GraphTraining config)
    : impl_(std::make_unique<Impl>(std::move(graph), std::move(config))) {}
GraphTrainer::~GraphTrainer() = default;
GraphTrainer::GraphTrainer(GraphTrainer&&) noexcept = default;
GraphTrainer& GraphTrainer::operator=(GraphTrainer&&) noexcept = default;

double GraphTrainer::fit(const data::DataSet& batch) { return fit(data::toMultiDataSet(batch)); }

double GraphTrainer::fit(const data::MultiDataSet& batch) {
  Impl& self = *impl_;
  if (!self.step || self.revision != self.graph.revision()) {
    self.step.emplace([&self](nd::Tracer& tracer, const Tensors& inputs) { return self.traceStep(tracer, inputs); });
    self.revision = self.graph.revision();
  }
  const int64_t examples = batch.numExamples();
  const nd::ExecutionScope scope(self.graph.executionConfig());
  const double score = (*self.step)(self.inputsFor(batch))[0].item();
  if (!std::isfinite(score)) {
    throw NumericError(
        str("the score became ", score, " at iteration ", self.clock.iteration, ". Try a lower learning rate."));
  }
  const Step done{.iteration = self.clock.iteration++, .epoch = self.clock.epoch, .examples = examples, .score = score};
  if (self.config.onStep) self.config.onStep(done);
  return score;
}

std::vector<double> GraphTrainer::fit(data::DataSetIterator& batches, int64_t epochs) {
  data::MultiDataSetIteratorAdapter adapter(batches);
  return fit(adapter, epochs);
}

std::vector<double> GraphTrainer::fit(data::MultiDataSetIterator& batches, int64_t epochs) {
  if (epochs < 0) throw InputError(str("cannot train for ", epochs, " epochs"));
  std::vector<double> scores;
  for (int64_t epoch = 0; epoch < epochs; ++epoch, ++impl_->clock.epoch) {
    double total = 0;
    double examples = 0;
    for (batches.reset(); batches.hasNext();) {
      const data::MultiDataSet batch = batches.next();
      total += fit(batch) * static_cast<double>(batch.numExamples());
      examples += static_cast<double>(batch.numExamples());
    }
    if (examples == 0) throw InputError("the iterator gives no examples to train on");
    scores.push_back(total / examples);
  }
  return scores;
}

Clock GraphTrainer::clock() const { return impl_->clock; }

}  // namespace dl4cpp::nn
