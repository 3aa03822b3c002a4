#include <cmath>

#include "dl4cpp/nn/nn.h"
#include "nn/networks.h"
#include "support/scratch.h"

// These test what a narrow dtype must not lose: small updates, and indices.
namespace dl4cpp::nn::testbed {
namespace {

/// Its one weight starts at 1, and has the feature as its gradient.
ComputationGraph slope(DataType dtype, const AnyUpdater& updater) {
  GraphBuilder start = builder(InputType::feedForward(1)).dataType(dtype).updater(updater).weightInit(WeightInit::Ones);
  return ComputationGraph(start.addLayer("out", Output(Loss::Wasserstein).nOut(1).hasBias(false)).build());
}

data::DataSet gradientOf(double value) { return {doubles({value}, {1, 1}), doubles({1}, {1, 1})}; }

TEST(Rounding, StepsBelowTheSpacingOfHalvesAddUp) {
  const test::Scratch folder;
  for (const DataType dtype : {DataType::Float16, DataType::BFloat16}) {
    ComputationGraph straight = slope(dtype, Sgd(0x1p-14));
    ComputationGraph resumed = straight.clone();
    for (int step = 0; step < 512; ++step) {
      straight.fit(gradientOf(1));
      resumed.fit(gradientOf(1));
      if (step == 3) resumed = resumed.clone();
      if (step == 10) {
        resumed.save(folder / "model.h5");
        resumed = ComputationGraph::load(folder / "model.h5");
      }
      ASSERT_TRUE(resumed.params().equals(straight.params())) << step;
    }
    EXPECT_EQ(straight.params().item(), 1 - 0x1p-5);
  }
}

TEST(Rounding, TheRunningMeansOfAHalfNetworkDecay) {
  ComputationGraph net = slope(DataType::BFloat16, Adam());
  net.setUpdaterStateTable({{"out_W_v", doubles({1}, {1, 1})}});
  for (int step = 0; step < 500; ++step) net.fit(gradientOf(0));
  EXPECT_NEAR(net.updaterStateTable().at("out_W_v").item(), std::pow(0.999, 500), 0x1p-8);

  for (const int64_t microBatches : {1, 2}) {
    GraphBuilder start = builder(InputType::feedForward(1)).dataType(DataType::BFloat16);
    ComputationGraph norm(start.addLayer("norm", BatchNorm().decay(0.999)).addLayer(LossLayer(Loss::MSE)).build());
    norm.setAccumulation(microBatches);
    norm.setParam("norm_mean", doubles({1}));
    const Tensor x = doubles({-1, 1, -1, 1}, {4, 1});
    for (int step = 0; step < 500; ++step) norm.fit(data::DataSet{x, x});
    EXPECT_NEAR(norm.getParam("norm_mean").item(), std::pow(0.999, 500), 0x1p-7);
  }
}

TEST(Rounding, IndicesPassExactlyThroughTheLayersBeforeAnEmbedding) {
  constexpr int64_t kVocabulary = 5000;
  for (const DataType dtype : {DataType::Float16, DataType::BFloat16}) {
    GraphBuilder start = builder(InputType::feedForward(2)).dataType(dtype);
    start.addLayer(Frozen(Slice(1).start(1)))
        .addLayer(Flatten())
        .addLayer("look", Embedding().nIn(kVocabulary).nOut(1));
    const Tensor odd = nd::where(nd::equal(nd::arange(0, kVocabulary), 4097), 1.0, 0.0).reshape({kVocabulary, 1});
    const ComputationGraph net(start.build(), {{"look_W", odd}});
    EXPECT_EQ(net.outputSingle(doubles({0, 4096, 0, 4097}, {2, 2})).toVector(), (std::vector{0.0, 1.0}));
  }
}

TEST(Rounding, IndicesThatTheirDtypeMayHaveRoundedAreRefused) {
  const ComputationGraph net(builder(InputType::feedForward(1)).addLayer(Embedding().nIn(1000).nOut(1)).build());
  EXPECT_NO_THROW(net.outputSingle(doubles({255}, {1, 1}).castTo(DataType::BFloat16)));
  EXPECT_THAT(errorOf([&] { net.outputSingle(doubles({301}, {1, 1}).castTo(DataType::BFloat16)); }),
              HasSubstr("needs int64 or float64"));
}

TEST(Rounding, AConvertedNetworkKeepsItsGradient) {
  ComputationGraph net(perceptron(builder().addLayer(Centering())));
  net.computeGradientAndScore(batch());
  ComputationGraph narrow = net.convertDataType(DataType::Float32);
  EXPECT_TRUE(narrow.gradient().equals(net.gradient().castTo(DataType::Float32)));
  net.applyGradient();
  narrow.applyGradient();
  EXPECT_LT(distance(narrow.params(), net.params()), 1e-6);
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
