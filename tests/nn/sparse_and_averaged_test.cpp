#include <gmock/gmock.h>

#include "dl4cpp/nn/nn.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

ComputationGraph bagNetwork(int64_t rows, bool sparse, const AnyUpdater& updater) {
  return ComputationGraph(GraphBuilder()
                              .seed(1)
                              .updater(updater)
                              .addInput("tokens", InputType::feedForward(3))
                              .addLayer("bag", EmbeddingBag().nIn(rows).nOut(16).sparse(sparse), "tokens")
                              .addLayer("out", Output(Loss::MSE).nOut(1), "bag")
                              .build());
}

data::DataSet tokens(const std::vector<float>& indices) {
  return {nd::array(indices, {2, 3}), nd::array<float>({1, -1}, {2, 1})};
}

const data::DataSet kFirst = tokens({0, 1, 1, 2, 0, 3});
const data::DataSet kSecond = tokens({3, 4, 4, 5, 3, 3});

TEST(SparseUpdates, UnderSgdTheyAreTheDenseOnes) {
  ComputationGraph sparse = bagNetwork(8, true, Sgd(0.1));
  ComputationGraph dense = bagNetwork(8, false, Sgd(0.1));
  for (const data::DataSet& batch : {kFirst, kSecond, kFirst}) {
    sparse.fit(batch);
    dense.fit(batch);
  }
  EXPECT_LT(nd::normMax(sparse.getParam("bag_W") - dense.getParam("bag_W")).item(), 1e-6);
}

TEST(SparseUpdates, RowsOutsideTheBatchKeepTheirValuesAndTheirStateOnEveryPath) {
  std::vector<Tensor> results;
  for (const int64_t microBatches : {1, 2}) {
    ComputationGraph net = bagNetwork(8, true, Adam(0.1));
    net.setAccumulation(microBatches);
    net.fit(kFirst);
    const Tensor before = net.getParam("bag_W").dup();
    const Tensor moments = net.updaterStateTable().at("bag_W_m");
    net.fit(kSecond);
    EXPECT_TRUE(net.getParam("bag_W").slice(0, 0, 3).equals(before.slice(0, 0, 3)));
    EXPECT_TRUE(net.updaterStateTable().at("bag_W_m").slice(0, 0, 3).equals(moments.slice(0, 0, 3)));
    EXPECT_GT(nd::min(nd::abs(net.getParam("bag_W") - before).slice(0, 4, 6)).item(), 0);
    results.push_back(net.params());
  }
  EXPECT_LT(nd::normMax(results[0] - results[1]).item(), 1e-4);
}

TEST(SparseUpdates, AStepNeedsNoCopyOfTheTable) {
  constexpr int64_t kRows = 50'000;
  EXPECT_LT(bagNetwork(kRows, true, Adam(0.1)).workingBytes(kFirst), kRows);
}

TEST(AveragedParameters, FollowTheirFormula) {
  ComputationGraph net(GraphBuilder()
                           .dataType(nd::DataType::Float64)
                           .updater(Adam(0.1))
                           .addInput("x", InputType::feedForward(3))
                           .addLayer("out", Output(Loss::MSE).nOut(1).emaDecay(0.3), "x")
                           .build());
  Tensor average = net.params();
  for (int step = 0; step < 8; ++step) {
    net.fit(kFirst);
    const double decay = std::min(0.3, (step + 1.0) / (step + 10));
    average = average * decay + net.params() * (1 - decay);
  }
  EXPECT_LT(nd::normMax(net.clone().averagedParams() - average).item(), 1e-12);
  net.setParams(average);
  EXPECT_TRUE(net.averagedParams().equals(average));
}

TEST(OneCycle, SpansTheEpochsOfAFit) {
  // The gradient of the bias under this loss is 1, so it falls by the sum of the rates.
  ComputationGraph net(GraphBuilder()
                           .updater(Sgd(Schedule::oneCycle(1, 0.5)))
                           .addInput("x", InputType::feedForward(1))
                           .addLayer("out", Output(Loss::Wasserstein).nOut(1), "x")
                           .build());
  data::ListDataSetIterator batches(data::DataSet{nd::zeros({2, 1}), nd::ones({2, 1})}, {.batchSize = 1});
  net.fit(batches, 2);
  EXPECT_NEAR(net.getParam("out_b").item(), -(0.04 + 0.52 + 1 + 0.5), 1e-6);
}

TEST(QuantileLoss, IsThePinballLoss) {
  const Tensor outputs = nd::array<double>({1, 2, 5}, {1, 3});
  const Loss loss = Loss::quantile({0.1, 0.5, 0.8});
  const double expected = 2 * (0.1 * 2 + 0.5 * 1 + 0.2 * 2) / 3;
  EXPECT_NEAR(nd::sum(loss->score(nd::array<double>({3}, {1, 1}), outputs, {}, {})).item(), expected, 1e-12);
  EXPECT_EQ(loss->expectedLabels(outputs).item(), 2);
  EXPECT_THROW(Loss::quantile({0.1, 0.9}), InputError);
}

TEST(ForecastOutput, StartsByRepeatingASeasonAtAnyLevel) {
  const ComputationGraph net(GraphBuilder()
                                 .addInput("window", InputType::recurrent(1, 7))
                                 .addLayer("next", ForecastOutput().season(3).nOut(4), "window")
                                 .build());
  const Tensor window = nd::array<float>({9, 1, 5, 9, 1, 5, 9}, {1, 1, 7}) + 100;
  EXPECT_THAT(net.outputSingle(window).toVector(),
              testing::Pointwise(testing::DoubleNear(1e-4), {101.0, 105.0, 109.0, 101.0}));
}

}  // namespace
}  // namespace dl4cpp::nn
