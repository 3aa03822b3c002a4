#pragma once

#include <gmock/gmock.h>

#include "dl4cpp/nn/computation_graph.h"
#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/output.h"
#include "support/errors.h"

// Small networks, data and layers for the tests of the network itself.
namespace dl4cpp::nn::testbed {

using nd::DataType;
using nd::Tensor;
using test::errorOf;
using ::testing::HasSubstr;

inline Tensor noise(nd::Shape shape, uint64_t seed = 1) {
  return nd::Random(seed).normal(std::move(shape), 0, 1, DataType::Float64);
}

/// One-hot along axis 1, with the given shape.
inline Tensor classes(const nd::Shape& shape, uint64_t seed = 2) {
  return nd::oneHot(nd::argMax(noise(shape, seed), {1}), shape[1], 1, DataType::Float64);
}

inline Tensor doubles(const std::vector<double>& values, nd::Shape shape = {-1}) {
  return nd::array(values, std::move(shape));
}

inline double distance(const Tensor& a, const Tensor& b) {
  EXPECT_EQ(a.shape(), b.shape());
  return nd::normMax(a.castTo(DataType::Float64) - b.castTo(DataType::Float64)).item();
}

inline GraphBuilder builder(const InputType& input = InputType::feedForward(4)) {
  return GraphBuilder().seed(7).dataType(DataType::Float64).addInput("in", input);
}

/// 4 features, 5 hidden units, 3 classes, as `batch` has.
inline GraphConfig perceptron(GraphBuilder start = builder()) {
  return start.addLayer("hidden", Dense().nOut(5).activation(Activation::Tanh))
      .addLayer("out", Output().nOut(3))
      .build();
}

inline data::DataSet batch(int64_t examples = 6) { return {noise({examples, 4}), classes({examples, 3})}; }

/// Of the training score, by central differences.
inline Tensor numericGradient(ComputationGraph& net, const data::MultiDataSet& set) {
  constexpr double kStep = 1e-6;
  const Tensor params = net.params();
  Tensor gradient = nd::zerosLike(params);
  for (int64_t i = 0; i < params.size(); ++i) {
    const auto scoreAt = [&](double offset) {
      const Tensor moved = params.dup();
      moved.data<double>()[i] += offset;
      net.setParams(moved);
      net.setProgress(net.progress());  // Every score has the same dropout.
      return net.score(set, true);
    };
    gradient.data<double>()[i] = (scoreAt(kStep) - scoreAt(-kStep)) / (2 * kStep);
  }
  net.setParams(params);
  return gradient;
}

inline void expectTrueGradient(const GraphConfig& config, const data::MultiDataSet& set) {
  ComputationGraph net(config);
  net.setParams(noise({net.numParams()}, 3) * 0.4);
  const double score = net.computeGradientAndScore(set);
  EXPECT_NEAR(score, net.score(set, true), 1e-12);
  const double scale = nd::normMax(net.gradient()).item();
  EXPECT_GT(scale, 0);
  EXPECT_LT(distance(net.gradient(), numericGradient(net, set)), 1e-7 * (1 + scale));
}

/// The running total of a sequence, times a gain: a user's layer with a parameter and carried state.
class RunningTotal : public LayerOf<RunningTotal, TrainableLayer> {
 public:
  InputType setUp(Setup& setup) override {
    setup.parameter("g", {1}, 0.5);
    setup.state("total");
    return setup.inputAs({InputType::Kind::Recurrent});
  }

  Tensor forward(Pass& pass) const override {
    Tensor totals = nd::cumsum(pass.input() * pass.parameter("g"), 2);
    if (const Tensor before = pass.state("total"); before.defined()) totals = totals + before.expandDims(2);
    pass.setState("total", totals.select(2, -1));
    return totals;
  }
};

/// Subtracts the batch's mean, or in inference a running one: a user's layer with a statistic.
class Centering : public LayerOf<Centering> {
 public:
  InputType setUp(Setup& setup) override {
    setup.statistic("mean", {setup.input().size}, 0);
    return setup.input();
  }

  Tensor forward(Pass& pass) const override {
    if (!pass.training()) return pass.input() - pass.parameter("mean");
    const Tensor mean = nd::mean(pass.input(), {0});
    pass.update("mean", (pass.parameter("mean") + mean) / 2);
    return pass.input() - mean;
  }
};

/// The sum of its inputs.
class Total : public LayerOf<Total> {
 public:
  InputType setUp(Setup& setup) override { return setup.inputs()[0]; }
  Tensor forward(Pass& pass) const override { return nd::sum(nd::stack(pass.inputValues()), {0}); }
};

}  // namespace dl4cpp::nn::testbed
