#include "dl4cpp/nn/training_step.h"

#include <algorithm>

#include "dl4cpp/nd/internal/active_body.h"
#include "dl4cpp/nd/internal/tap.h"
#include "network/forward.h"
#include "network/graph_impl.h"
#include "optimizer/score_check.h"

namespace dl4cpp::nn {

struct TrainingStep::Impl {
  /// A network that the step runs in training mode or updates.
  struct Member {
    bool operator==(const Member& other) const { return graph == other.graph && isMinimized == other.isMinimized; }
    Network& net() const { return graph->impl().network; }

    ComputationGraph* graph;
    bool isMinimized = false;
    double score = 0;
  };

  void syncKey() {
    uint64_t seed = 0;
    int64_t iterations = 0;
    for (const Member& member : members) {
      seed = seedOfPass(seed, member.net().topology.config.seed + 1);
      iterations += member.net().progress.iteration;
    }
    key.assign(nd::array<int64_t>({static_cast<int64_t>(seed), iterations}));
  }

  nd::Tensors trace(nd::Tracer& tracer, const nd::Tensors& inputs);

  Body body;
  nd::Function function{[this](nd::Tracer& tracer, const nd::Tensors& inputs) { return trace(tracer, inputs); }};
  std::vector<Member> members;
  nd::Tensor key = nd::zeros({2}, nd::DataType::Int64);
};

class TracedTraining final : public Training {
 public:
  using Member = TrainingStep::Impl::Member;

  TracedTraining(nd::Tracer& tracer, const nd::Tensor& key) : variables_(tracer), random_(tracer.state(key)) {}

  nd::Tensors forward(ComputationGraph& graph, const nd::Tensors& inputs, const nd::Tensors& masks) override {
    const Network& net = members[numberOf(graph)].net();
    const Forward pass = runForward(net.topology, net.parameters, net.key, variables_, net.layout.of(inputs, masks),
                                    {.training = true, .random = &random_});
    for (size_t i = 0; i < pass.statistics.size(); ++i) {
      if (pass.statistics[i].defined()) net.optimizer.store(variables_, i, pass.statistics[i]);
    }
    variables_.advance();
    return outputsOf(net.topology, pass);
  }

  void minimize(ComputationGraph& graph, const nd::Tensor& loss) override {
    const size_t number = numberOf(graph);
    const Network& net = members[number].net();
    if (std::exchange(members[number].isMinimized, true)) {
      throw InputError("minimize: a step updates each network once. Add the losses up, or call the step again.");
    }
    if (!loss.isSymbolic() || loss.size() != 1) {
      throw InputError(str("minimize: the loss must be a scalar that the step computes, but has shape ", loss.shape(),
                           ". Take its mean."));
    }
    std::vector<size_t> trained;
    nd::Tensors parameters;
    for (size_t i = 0; i < net.parameters.size(); ++i) {
      if (!net.topology.slots[i].isTrained() || net.topology.slots[i].parameter.pretrainOnly) continue;
      trained.push_back(i);
      parameters.push_back(variables_.read(net.parameters[i]));
    }
    if (!nd::dependsOn(loss, parameters)) {
      throw InputError("minimize: the loss does not depend on any parameter that this network trains.");
    }
    const nd::Tensor score = net.optimizer.penalty(variables_, trained, loss.reshape({}));
    taps.push_back(nd::tap(score.castTo(computeTypeOf(score.dtype())), static_cast<int64_t>(number)));

    const nd::Tensors found = nd::gradients(loss, parameters);
    nd::Tensors gradients(net.parameters.size());
    for (size_t i = 0; i < trained.size(); ++i) gradients[trained[i]] = found[i];
    net.optimizer.apply(variables_, gradients);
    variables_.advance();
  }

  nd::Random& random() override { return random_; }

  std::vector<Member> members;
  nd::Tensors taps;

 private:
  size_t numberOf(ComputationGraph& graph) {
    if (graph.impl().ranks.isDistributed())
      throw UnsupportedError("a step of your own cannot train a distributed network.");
    const auto found = std::ranges::find(members, &graph, &Member::graph);
    if (found != members.end()) return found - members.begin();
    nd::retraceAfter(graph.impl().network.token);
    members.push_back({&graph});
    return members.size() - 1;
  }

  Variables variables_;
  nd::Random random_;
};

nd::Tensors TrainingStep::Impl::trace(nd::Tracer& tracer, const nd::Tensors& inputs) {
  TracedTraining training(tracer, key);
  nd::Tensors results = body(training, inputs);
  if (training.taps.empty()) throw InputError("the step trains no network. Call minimize in it.");
  if (!members.empty() && members != training.members)
    throw InputError("the step must train the same networks on inputs of every shape.");
  members = training.members;
  syncKey();
  results.insert(results.end(), training.taps.begin(), training.taps.end());
  return results;
}

TrainingStep::TrainingStep(Body body) : impl_(std::make_shared<Impl>(std::move(body))) {}

nd::Tensors TrainingStep::operator()(const nd::Tensors& inputs) {
  Impl& self = *impl_;
  self.syncKey();
  nd::Tensors results;
  {
    const nd::TapScope taps([&](int64_t number, const nd::Tensor& score) {
      Impl::Member& member = self.members[number];
      member.score = requireFinite(scalarOf(score), member.net().clock());
    });
    self.function.run(inputs, results);
  }
  for (const Impl::Member& member : self.members) member.net().revision.advance();
  for (const Impl::Member& member : self.members) {
    if (!member.isMinimized) continue;
    results.pop_back();
    Trainer& trainer = member.graph->impl().trainer;
    trainer.score = member.score;
    trainer.finishStep(*member.graph, inputs.empty() ? 0 : examplesIn(inputs));
  }
  return results;
}

}  // namespace dl4cpp::nn
