#include "dl4cpp/nn/graph_trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "optimizer/optimizer.h"
#include "optimizer/score_check.h"
#include "training/epoch_scores.h"
#include "training/epochs.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using nd::Tensors;

/// Checks the config against the graph, and lists the variables to train if it leaves them out.
GraphTraining completed(const nd::Graph& graph, GraphTraining config) {
  if (!config.updater) throw InputError("fitting a graph needs an updater");
  if (config.loss.empty()) throw InputError("fitting a graph needs the name of its loss");
  if (!(config.l1 >= 0 && config.l2 >= 0)) throw InputError("l1 and l2 must not be negative");
  validate(config.updater);
  config.loss = graph.nameOf(graph[config.loss]);

  nd::Graph::Names trainable = graph.variables();
  std::erase_if(trainable, [&](const std::string& name) { return !isFloating(graph.array(name).dtype()); });
  if (trainable.empty()) throw InputError("the graph has no floating variables to train. See convertToVariable.");
  if (config.variables.empty()) config.variables = trainable;
  for (const std::string& name : config.variables) {
    if (std::ranges::count(trainable, name) == 0) throw InputError(unknownName("floating variable", name, trainable));
  }
  return config;
}

std::vector<OptimizedParameter> parametersOf(const nd::Graph& graph, const GraphTraining& config) {
  std::vector<OptimizedParameter> parameters;
  for (const std::string& name : config.variables) {
    const Tensor storage = graph.array(name);
    parameters.push_back(
        {.storage = storage, .updater = config.updater, .l1 = Schedule(config.l1), .l2 = Schedule(config.l2)});
  }
  return parameters;
}

}  // namespace

struct GraphTrainer::Impl {
  Impl(nd::Graph trained, GraphTraining settings)
      : graph(std::move(trained)),
        config(completed(graph, std::move(settings))),
        optimizer(parametersOf(graph, config)) {
    for (const auto* names : {&config.features, &config.labels, &config.featuresMasks, &config.labelsMasks}) {
      for (const std::string& name : *names) placeholders.push_back(graph.nameOf(graph[name]));
    }
  }

  Tensors traceStep(nd::Tracer& tracer, const Tensors& inputs) const {
    nd::NamedTensors feeds;
    for (size_t i = 0; i < inputs.size(); ++i) feeds[placeholders[i]] = graph.castForFeed(placeholders[i], inputs[i]);
    const Tensor loss = graph.trace(tracer, feeds, {config.loss})[0];
    if (!loss.defined() || loss.size() != 1 || !isFloating(loss.dtype())) {
      throw InputError(
          str("the loss ", quote(config.loss), " must be a scalar of a floating dtype. Take its sum or mean."));
    }
    Variables variables(tracer);
    std::vector<size_t> all(config.variables.size());
    std::iota(all.begin(), all.end(), 0);
    const Tensor score = optimizer.penalty(variables, all, loss.reshape({}));
    const Tensor check = checkScore(score);

    Tensors trained;
    for (const std::string& name : config.variables) trained.push_back(tracer.state(graph.array(name)));
    const Tensors gradients = nd::gradients(score, trained);
    for (const size_t i : all) optimizer.update(variables, i, gradients[i].castTo(computeTypeOf(trained[i].dtype())));
    return {check};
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
    return inputs;
  }

  Clock clock() const { return {progress.iteration, progress.epoch, 0, epochScores.ended}; }

  Step train(const data::MultiDataSet& batch, bool inEpoch) {
    if (!step || revision != graph.revision()) {
      optimizer.reconfigure(parametersOf(graph, config));
      step.emplace([this](nd::Tracer& tracer, const Tensors& inputs) { return traceStep(tracer, inputs); });
      revision = graph.revision();
    }
    Step done{.iteration = progress.iteration, .epoch = progress.epoch, .examples = batch.numExamples()};
    const nd::ExecutionScope scope(graph.executionConfig());
    optimizer.advanceTo(clock());
    done.score = runStep(*step, inputsFor(batch), outputs, clock());
    done.batchScore = done.score;
    ++progress.iteration;
    if (inEpoch) {
      ++progress.batch;
      epochScores.add(done);
    }
    if (config.onStep) config.onStep(done);
    return done;
  }

  nd::Graph graph;
  GraphTraining config;
  Optimizer optimizer;
  nd::Graph::Names placeholders;  ///< The step's inputs go to these.

  std::optional<nd::Function> step;
  int64_t revision = 0;  ///< The graph had this revision when the step was made.
  Tensors outputs;

  Progress progress;
  EpochScores epochScores;
};

GraphTrainer::GraphTrainer(nd::Graph graph, GraphTraining config)
    : impl_(std::make_unique<Impl>(std::move(graph), std::move(config))) {}
GraphTrainer::~GraphTrainer() = default;
GraphTrainer::GraphTrainer(GraphTrainer&&) noexcept = default;
GraphTrainer& GraphTrainer::operator=(GraphTrainer&&) noexcept = default;

double GraphTrainer::fit(const data::MultiDataSet& batch) { return impl_->train(batch, /*inEpoch=*/false).score; }

std::vector<double> GraphTrainer::fit(const IteratorRef& batches, int64_t epochs) {
  Impl& self = *impl_;
  std::vector<double> scores;
  const auto train = [&](const std::optional<data::MultiDataSet>& batch) {
    if (batch) self.train(*batch, /*inEpoch=*/true);
    return batch.has_value();
  };
  const auto endEpoch = [&] {
    self.epochScores.endEpoch();
    scores.push_back(self.epochScores.ended.empty() ? NAN : self.epochScores.ended.back());
  };
  runEpochs(self.progress, *batches, epochs, {.train = train, .onEpochEnd = endEpoch});
  return scores;
}

Clock GraphTrainer::clock() const { return impl_->clock(); }

}  // namespace dl4cpp::nn
