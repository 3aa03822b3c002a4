#include "training/accumulated_step.h"

#include <cstring>
#include <sstream>

#include "dl4cpp/nd/execution.h"
#include "network/graph_impl.h"
#include "nn/networks.h"

namespace dl4cpp::nn::testbed {
namespace {

TEST(Accumulation, GivesTheStepsOfTheWholeBatch) {
  const auto start = [](const InputType& input) {
    return builder(input).updater(Adam(0.05)).l2(0.1).gradientNormalization(GradientNormalization::ClipL2PerLayer, 0.5);
  };
  const data::DataSet sequences{noise({7, 4, 5}), classes({7, 3, 5}), {}, classes({7, 5}) + 0.5};
  const std::vector<std::pair<GraphConfig, data::DataSet>> cases{
      {perceptron(start(InputType::feedForward(4))), batch(7)},
      {perceptron(start(InputType::feedForward(4)).miniBatch(false).addLayer(Frozen(Dense().nOut(4)))), batch(7)},
      {perceptron(start(InputType::recurrent(4)).tbpttLength(2).addLayer(RunningTotal())), sequences},
  };
  for (const auto& [config, set] : cases) {
    for (const int64_t microBatches : {2, 3, 100}) {
      ComputationGraph whole(config);
      ComputationGraph parts(config);
      parts.setAccumulation(microBatches);
      data::ListDataSetIterator batches(set, 6);
      whole.fit(batches, 2);
      parts.fit(batches, 2);
      EXPECT_LT(distance(parts.params(), whole.params()), 1e-12);
      EXPECT_NEAR(parts.score(), whole.score(), 1e-12);
      EXPECT_EQ(parts.progress(), whole.progress());
    }
  }
}

TEST(Accumulation, AveragesStatisticsAndDrawsAnewForEachMicroBatch) {
  ComputationGraph net(builder().addLayer("centre", Centering()).addLayer(Output().nOut(3)).build());
  net.setAccumulation(3);
  net.fit(batch(7));
  EXPECT_LT(distance(net.getParam("centre_mean"), nd::mean(batch(7).features, {0}) / 2), 1e-14);

  // A weight's gradient counts the micro-batches in which its input was kept.
  ComputationGraph dropping(builder(InputType::feedForward(100))
                                .addLayer("out", Output(Loss::Wasserstein).nOut(1).dropRate(0.5).updater(NoOp()))
                                .build(),
                            {{"out_W", nd::zeros({100, 1})}});
  dropping.setAccumulation(2);
  dropping.fit(data::DataSet{nd::ones({2, 100}), nd::ones({2, 1})});
  EXPECT_THAT(dropping.getParam("out_W").toVector(), ::testing::IsSupersetOf({0.0, -1.0, -2.0}));
}

TEST(Accumulation, TakesLessMemoryAndLeavesTheNetworkAloneAfterABadBatch) {
  ComputationGraph net(perceptron(builder().dataType(DataType::Float16)));
  const data::DataSet set = batch(4000);
  const int64_t whole = net.workingBytes(set);
  net.setAccumulation(10);
  EXPECT_LT(net.workingBytes(set), whole / 5);

  const Tensor before = net.params();
  EXPECT_THAT(errorOf([&] { net.fit(data::DataSet{set.features, classes({4001, 3})}); }), HasSubstr("[4001, 3]"));
  EXPECT_THAT(errorOf([&] { net.fit(data::DataSet{set.features, classes({4000, 2})}); }), HasSubstr("its labels"));
  EXPECT_THAT(errorOf([&] { net.fit(data::DataSet()); }), HasSubstr("no examples"));
  EXPECT_THAT(errorOf([&] { net.setAccumulation(0); }), HasSubstr("at least 1"));
  EXPECT_TRUE(net.params().equals(before));
  const double score = net.score(set);
  net.fit(set);
  EXPECT_NEAR(net.score(), score, 1e-5);
}

/// A cluster of one, which notes in the log of ops when each bucket leaves.
struct LoggingTransport : Transport {
  int rank() const override { return 0; }
  int size() const override { return 1; }
  bool isOpen() const override { return true; }
  void gather(const void* /*own*/, int /*bytes*/, void* /*all*/) override {}
  void gather(const void* /*own*/, std::span<const int> /*bytes*/, void* /*all*/) override {}
  void broadcast(void* /*data*/, int64_t /*bytes*/) override {}
  void startSum(const void* own, void* total, int64_t count, bool /*doubles*/) override {
    std::memcpy(total, own, count * sizeof(float));
    log << "bucket\n";
  }
  void finishSums() override { log << "wait\n"; }

  std::ostringstream log;
};

TEST(AccumulatedStep, BucketsLeaveWhileTheBackwardPassGoesOn) {
  GraphBuilder deep = builder(InputType::feedForward(128)).dataType(DataType::Float32).activation(Activation::Relu);
  for (int i = 0; i < 4; ++i) deep.addLayer(Dense().nOut(128));
  ComputationGraph graph(deep.addLayer(Output().nOut(3)).build());
  const Network& net = graph.impl().network;
  LoggingTransport transport;
  AccumulatedStep step(net, {.training = true, .scoring = true}, &transport);
  std::vector<nd::Tensors> microBatches(2, net.layout.of({{noise({8, 128})}, {classes({8, 3})}}));
  const nd::ExecutionScope scope({.log = &transport.log});
  step.run(microBatches, 16);

  // `b` for a bucket, `w` for the wait, and a dot for a run of matrix products.
  std::string events;
  std::istringstream lines(transport.log.str());
  for (std::string line; std::getline(lines, line);) {
    if (line == "bucket" || line == "wait") events += line[0];
    if ((line.starts_with("linear") || line.starts_with("matmul")) && !events.ends_with('.')) events += '.';
  }
  EXPECT_EQ(events, ".b.b.b.bbw") << transport.log.str();
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
