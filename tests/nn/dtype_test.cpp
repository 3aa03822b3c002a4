#include "nn/networks.h"

namespace dl4cpp::nn::testbed {
namespace {

TEST(DataTypes, ANetworkKeepsItsOwnWhateverTheDefault) {
  const std::vector<DataType> dtypes{DataType::Float64, DataType::Float32, DataType::Float16, DataType::BFloat16};
  for (const DataType global : dtypes) {
    const nd::DataTypeScope scope(global);
    for (const DataType dtype : dtypes) {
      const auto start = [&](const InputType& input) {
        return builder(input).dataType(dtype).updater(Adam(0.01)).convolutionMode(ConvolutionMode::Same);
      };
      const std::vector<std::tuple<GraphConfig, nd::Shape, nd::Shape>> cases{
          {perceptron(start(InputType::feedForward(4))), {2, 4}, {2, 3}},
      };
      for (const auto& [config, features, labels] : cases) {
        SCOPED_TRACE(str(dtype, " under ", global, " on ", features));
        ComputationGraph net(config);
        const data::MultiDataSet set{{noise(features).castTo(global)}, {classes(labels).castTo(global)}};
        net.setInputs(set.features);
        net.setLabels(set.labels);
        const double before = net.computeGradientAndScore();
        for (int step = 0; step < 3; ++step) net.fit(set);
        EXPECT_LT(net.score(set), before);

        nd::Tensors results{net.outputSingle(set.features[0]), net.params(), net.gradient(), net.updaterState()};
        EXPECT_EQ(results[0].shape(), labels);
        for (const NamedTensors& table :
             {net.feedForward(set.features), net.paramTable(), net.gradientTable(), net.updaterStateTable()}) {
          for (const auto& entry : table) results.push_back(entry.second);
        }
        for (const Tensor& result : results) {
          EXPECT_EQ(result.dtype(), dtype);
          EXPECT_TRUE(nd::all(nd::isFinite(result)).item<bool>());
        }
      }
    }
  }
}

TEST(DataTypes, ConversionKeepsTheNumbers) {
  ComputationGraph net(builder(InputType::feedForward(10))
                           .updater(Adam(0.01))
                           .activation(Activation::Tanh)
                           .addLayer(Dense().nOut(10))
                           .addLayer(Dense().nOut(10))
                           .addLayer(Output().nOut(10))
                           .build());
  const data::MultiDataSet set{{nd::Random(1).uniform({10, 10}, 0, 1, DataType::Float64)}, {classes({10, 10})}};
  net.fit(set);
  net.computeGradientAndScore(set);
  const Tensor params = net.params();

  const std::vector<std::tuple<DataType, double, double>> cases{{DataType::Float32, 1e-6, 1e-6},
                                                                {DataType::Float16, 1e-3, 1e-4}};
  for (const auto& [dtype, tolerance, stateTolerance] : cases) {
    ComputationGraph converted = net.convertDataType(dtype);
    EXPECT_EQ(converted.dataType(), dtype);
    EXPECT_EQ(converted.progress(), net.progress());
    EXPECT_NEAR(converted.computeGradientAndScore(set), net.score(), tolerance);
    EXPECT_LT(distance(converted.output(set)[0], net.output(set)[0]), tolerance);
    EXPECT_LT(distance(converted.gradient(), net.gradient()), tolerance);
    EXPECT_LT(distance(converted.updaterState(), net.updaterState()), stateTolerance);
    converted.fit(set);
    EXPECT_TRUE(net.params().equals(params));
  }
}

TEST(DataTypes, HalfAdamFollowsDoubleWhereSquaresLeaveItsRange) {
  // The gradient of the weight is the feature. The second and third have squares that float16 cannot hold.
  const Tensor scales = doubles({1, 5e-4, 2e4, 0}, {1, 4});
  for (const DataType dtype : {DataType::Float16, DataType::BFloat16}) {
    ComputationGraph exact(
        builder().updater(Adam(0.01)).weightInit(WeightInit::Zero).addLayer(Output(Loss::Wasserstein).nOut(1)).build());
    ComputationGraph half = exact.convertDataType(dtype);
    for (int step = 0; step < 40; ++step) {
      const data::DataSet set{scales * (step % 4 == 0 ? 1 : 0), doubles({1})};
      exact.fit(set);
      half.fit(set);
    }
    EXPECT_LT(distance(half.params(), exact.params()), 0.05 * nd::normMax(exact.params()).item());
  }
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
