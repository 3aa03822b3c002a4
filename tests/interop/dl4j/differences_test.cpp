// Where dl4cpp deliberately differs from DL4J, a formula takes either rule. Under DL4J's it must give the numbers that
// DL4J recorded, which shows that the formula is right, and under ours it gives what dl4cpp must.
#include <gtest/gtest.h>

#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/ops.h"
#include "interop/dl4j/fixture.h"
#include "nd/tensors.h"

namespace dl4cpp::interop {
namespace {

using nd::Tensor;
using nd::Tensors;
using nd::test::areClose;
using Parameters = std::map<std::string, Tensor>;

constexpr double kTolerance = 1e-7;

enum class Rule : uint8_t { Dl4j, Ours };

struct Result {
  Tensor output;
  Tensor score;
};

using Formula = Result (*)(const Parameters&, const data::MultiDataSet&, Rule);

struct Imported {
  explicit Imported(const std::string& name) : fixture(name) {
    for (const auto& [key, values] : net.paramTable()) parameters[key] = values.dup();
  }

  double recordedScore() const { return fixture.results().at("score").asDouble(); }
  Tensor output() const { return net.output(batch.features, batch.featuresMasks)[0]; }

  void expectResultsOf(Formula formula) const {
    const Result theirs = formula(parameters, batch, Rule::Dl4j);
    EXPECT_TRUE(areClose(theirs.output, fixture.arrays("outputs").at(0), kTolerance));
    EXPECT_NEAR(theirs.score.item(), recordedScore(), kTolerance);
    const Result ours = formula(parameters, batch, Rule::Ours);
    EXPECT_TRUE(areClose(output(), ours.output, kTolerance));
    EXPECT_NEAR(net.score(batch), ours.score.item(), kTolerance);
  }

  void expectGradientsOf(Formula formula) {
    net.computeGradientAndScore(batch);
    for (const auto& [name, actual] : net.gradientTable()) {
      const nd::Function slope([&, &name = name](nd::Tracer&, const Tensors& in) {
        Parameters varied = parameters;
        varied[name] = in[0];
        return nd::gradients(formula(varied, batch, Rule::Ours).score, in);
      });
      EXPECT_TRUE(areClose(actual, slope({parameters.at(name)})[0], kTolerance)) << name;
    }
  }

  dl4cpp::test::Dl4jFixture fixture;
  data::MultiDataSet batch = fixture.batch();
  nn::ComputationGraph net = importDl4j(fixture.model());
  Parameters parameters;
};

Tensor dense(const Tensor& x, const Parameters& parameters, const std::string& layer) {
  return nd::matmul(x, parameters.at(layer + "_W")) + parameters.at(layer + "_b");
}

Result withSquaredError(const Tensor& output, const data::MultiDataSet& batch) {
  return {output, nd::mean(nd::square(output - batch.labels[0]))};
}

TEST(Dl4jDifference, RReluIsALeakyReluAtInference) {
  Imported("activation_rrelu").expectResultsOf([](const Parameters& p, const data::MultiDataSet& batch, Rule rule) {
    constexpr double kMeanSlope = (1.0 / 8 + 1.0 / 3) / 2;
    const Tensor z = dense(batch.features[0], p, "0");
    const Tensor hidden = rule == Rule::Dl4j ? nd::maximum(z, kMeanSlope) : nd::maximum(z, z * kMeanSlope);
    return withSquaredError(dense(hidden, p, "1"), batch);
  });
}

TEST(Dl4jDifference, CrossEntropyDoesNotClipProbabilities) {
  const Formula formula = [](const Parameters& p, const data::MultiDataSet& batch, Rule rule) {
    const Tensor output = nd::sigmoid(dense(batch.features[0], p, "0"));
    const Tensor q = rule == Rule::Dl4j ? nd::clip(output, 0.4, 0.6) : output;
    const Tensor& y = batch.labels[0];
    return Result{output, -nd::mean(nd::sum(y * nd::log(q) + (1 - y) * nd::log(1 - q), {1}))};
  };
  Imported imported("loss_xent_clipped");
  imported.expectResultsOf(formula);
  imported.expectGradientsOf(formula);
}

TEST(Dl4jDifference, ConvolutionsLeaveZerosAtMaskedSteps) {
  // The padding is at the end and a window with any real step is real, so each mask is the start of the first.
  const Formula formula = [](const Parameters& p, const data::MultiDataSet& batch, Rule rule) {
    const auto maskFor = [&](const Tensor& x) { return batch.featuresMasks[0].slice(1, 0, x.dim(2)).expandDims(1); };
    const auto convolve = [&](const Tensor& x, const std::string& layer, int64_t padding) {
      const Tensor y = nd::tanh(nd::convolution(x, p.at(layer + "_W"), p.at(layer + "_b"), {.padAfter = {padding}}));
      return rule == Rule::Dl4j ? y : y * maskFor(y);
    };
    const Tensor pooled = nd::averagePool(convolve(convolve(batch.features[0], "0", 1), "1", 0), {2});
    const Tensor mask = maskFor(pooled);
    return withSquaredError(dense(nd::sum(pooled * mask, {2}) / nd::sum(mask, {2}), p, "4"), batch);
  };
  Imported imported("conv1d_padded");
  imported.expectResultsOf(formula);
  imported.expectGradientsOf(formula);
}

/// Layer 0 of these cases is one that DL4J builds with SameDiff. DL4J leaves its penalty out of the score, and gives it
/// twice its gradient. The gradient that DL4J records is summed over the examples and has no penalties.
TEST(Dl4jDifference, EveryPenaltyCountsInTheScore) {
  constexpr double kL2 = 0.1;
  for (const char* name : {"locally_connected2d_adam", "self_attention_first"}) {
    SCOPED_TRACE(name);
    Imported imported(name);
    double penalty = 0;
    Tensor gradient = imported.fixture.vector("gradient") / static_cast<double>(imported.batch.numExamples());
    const Tensor values = imported.net.params();
    int64_t start = 0;
    for (const nn::LayerInfo& layer : imported.net.layers()) {
      for (const nn::Parameter& parameter : layer.parameters) {
        const int64_t stop = start + nd::elementCount(parameter.shape);
        const Tensor slope = gradient.slice(0, start, stop);
        const Tensor weights = values.slice(0, start, stop) * (parameter.name == "b" ? 0 : 1);
        const bool isSameDiff = layer.name == "0";
        slope.assign(slope * (isSameDiff ? 0.5 : 1) + weights * kL2);
        if (isSameDiff) penalty += kL2 / 2 * nd::sum(nd::square(weights)).item();
        start = stop;
      }
    }
    EXPECT_TRUE(areClose(imported.output(), imported.fixture.arrays("outputs").at(0), kTolerance));
    EXPECT_NEAR(imported.net.score(imported.batch), imported.recordedScore() + penalty, kTolerance);
    imported.net.computeGradientAndScore(imported.batch);
    EXPECT_TRUE(areClose(imported.net.gradient(), gradient, kTolerance));
  }
}

}  // namespace
}  // namespace dl4cpp::interop
