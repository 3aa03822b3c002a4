#include <cmath>

#include "dl4cpp/nn/nn.h"
#include "nn/networks.h"

// These test what the losses make of their labels, and what the scores hold.
namespace dl4cpp::nn::testbed {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

/// Its output before the activation is its input.
ComputationGraph bare(int64_t units, const Loss& loss, std::optional<Activation> activation = {}) {
  LossLayer layer(loss);
  if (activation) layer.activation(*activation);
  return ComputationGraph(builder(InputType::feedForward(units)).addLayer("out", layer).build());
}

std::vector<double> lossesOf(const ComputationGraph& net, const Tensor& z, const Tensor& labels) {
  return net.scoreExamples(data::DataSet{z, labels}).toVector();
}

TEST(Objective, AValidationScoreLeavesOutThePenalties) {
  ComputationGraph net(perceptron(builder().l2(3)));
  const ComputationGraph plain(perceptron());
  data::ListDataSetIterator batches(batch(), 4);
  EXPECT_NEAR(net.score(batches), plain.score(batch()), 1e-13);
  const double squares =
      (nd::sum(nd::square(net.getParam("hidden_W"))) + nd::sum(nd::square(net.getParam("out_W")))).item();
  EXPECT_NEAR(net.penalty(), 1.5 * squares, 1e-12);
  EXPECT_EQ(plain.penalty(), 0);
}

TEST(Objective, TheScoreOfABatchInSegmentsIsOnTheScaleOfValidation) {
  const data::DataSet sequences{noise({3, 4, 7}), classes({3, 3, 7})};
  data::ListDataSetIterator batches(sequences, 3);
  for (const Loss& loss : {Loss(), Loss(MeanLoss())}) {
    for (const int64_t microBatches : {1, 2}) {
      GraphBuilder start = builder(InputType::recurrent(4)).updater(Sgd(0)).l2(0.5).tbpttLength(3);
      ComputationGraph net(start.addLayer(LSTM().nOut(2)).addLayer(RnnOutput(loss).nOut(3)).build());
      const auto collected = std::make_shared<CollectScoresListener>();
      net.addListener(collected);
      net.setAccumulation(microBatches);
      net.fit(sequences);
      ASSERT_EQ(collected->steps().size(), 3);
      EXPECT_NEAR(collected->steps().back().batchScore, net.score(batches) + net.penalty(), 1e-12);
      if (loss.name() == "mcxent") {
        EXPECT_NEAR(collected->steps().back().batchScore, net.score(sequences), 1e-12);
      }
    }
  }
}

TEST(Objective, TwoWeightsOnOneUnitAreThoseOfTwoClasses) {
  // A sigmoid of z is the second unit of a softmax of (0, z).
  const Tensor z = noise({6, 1}) * 3;
  const Tensor y = doubles({0, 1, 1, 0, 0.25, 1}, {6, 1});
  EXPECT_THAT(lossesOf(bare(1, Loss(Loss::XENT, {2, 20})), z, y),
              Pointwise(DoubleNear(1e-12), lossesOf(bare(2, Loss(Loss::MCXENT, {2, 20})), nd::concat({z * 0, z}, 1),
                                                    nd::concat({1 - y, y}, 1))));
}

TEST(Objective, HingeTakesZeroForMinusOne) {
  const Tensor z = doubles({0.5, 0.5, 0.5, -2}, {4, 1});
  const Tensor y = doubles({0, -1, 1, 0}, {4, 1});
  EXPECT_EQ(lossesOf(bare(1, Loss::Hinge), z, y), (std::vector{1.5, 1.5, 0.5, 0.0}));
  EXPECT_EQ(lossesOf(bare(1, Loss::SquaredHinge), z, y), (std::vector{2.25, 2.25, 0.25, 0.0}));
}

TEST(Objective, CrossEntropyTakesLogProbabilities) {
  const Tensor z = doubles({0, std::log(3)}, {1, 2});
  EXPECT_NEAR(lossesOf(bare(2, Loss::NegativeLogLikelihood, Activation::LogSoftmax), z, doubles({1, 0}, {1, 2}))[0],
              std::log(4), 1e-14);
}

TEST(Objective, MsleOfScaledLabelsIsThatOfTheirOwnUnits) {
  const Loss scaled = Loss(Loss::MSLE)->forScaledLabels({0.01});
  EXPECT_NEAR(lossesOf(bare(1, scaled, Activation::Identity), doubles({0.09}, {1, 1}), doubles({0.99}, {1, 1}))[0],
              std::pow(std::log(10), 2), 1e-12);
}

TEST(Objective, AMixturePredictsItsMean) {
  // The shares are 1/4 and 3/4, and the means are (4, 8) and (0, -4).
  const Tensor z = doubles({0, std::log(3), 1, 2, 4, 8, 0, -4}, {1, 8});
  const ComputationGraph net = bare(8, Loss::mixtureDensity(2));
  EXPECT_THAT(net.expectedLabels({z})[0].toVector(), Pointwise(DoubleNear(1e-14), {1.0, -1.0}));
  EXPECT_TRUE(net.outputSingle(z).equals(z));
}

TEST(Objective, EveryActivationKnowsItsRange) {
  const Tensor x = nd::concat({nd::linspace(-8, 8, 16001, DataType::Float64), doubles({-1e6, 1e6})}, 0);
  for (size_t kind = 0; kind < enumNames(Activation::Identity).size(); ++kind) {
    const Activation activation(static_cast<Activation::Kind>(kind));
    const Tensor y = activation(nd::stack({x, x * 0}, 1));
    const Interval range = activation.range();
    EXPECT_NEAR(std::max(nd::min(y).item(), -100.0), std::max(range.min, -100.0), 2e-4) << toString(activation);
    EXPECT_NEAR(std::min(nd::max(y).item(), 100.0), std::min(range.max, 100.0), 2e-4) << toString(activation);
  }
}

TEST(Objective, MaskedLabelsMayLieOutOfRange) {
  const ComputationGraph net = bare(1, Loss::MSE, Activation::Tanh);
  data::DataSet set{noise({3, 1}), doubles({-1, 0.5, 7}, {3, 1})};
  data::ListDataSetIterator all(set, 2);
  EXPECT_THAT(errorOf([&] { requireLabelsInRange(net, all); }),
              HasSubstr("run from -1 to 7, but its activation, tanh, gives only values from -1 to 1"));
  set.labelsMask = doubles({1, 1, 0}, {3, 1});
  data::ListDataSetIterator masked(set, 2);
  EXPECT_NO_THROW(requireLabelsInRange(net, masked));
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
