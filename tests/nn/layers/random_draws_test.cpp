#include <gmock/gmock.h>

#include <set>

#include "nn/layers/layer_cases.h"

// These check what the layers that draw at random do with their draws.
namespace dl4cpp::test {
namespace {

using testing::ElementsAre;

constexpr int64_t kExamples = 200;

/// Gives the distinct outputs of the layer `y`, in training, for many copies of one example.
std::set<std::vector<double>> outcomes(const nn::ComputationGraph& net, const nd::Tensor& example) {
  nd::Shape shape = example.shape();
  shape.insert(shape.begin(), kExamples);
  const nd::Tensor y = net.feedForward({example.castTo(kDouble).broadcastTo(shape).dup()}, {}, true).at("y");
  std::set<std::vector<double>> distinct;
  for (int64_t i = 0; i < kExamples; ++i) distinct.insert(y[i].toVector());
  return distinct;
}

TEST(RandomDraws, InputDropoutIsTheSameAtEveryStep) {
  nn::ComputationGraph net =
      networkOf("{name: y, type: simple_rnn, n_out: 1, activation: identity, input_drop_rate: 0.5}",
                nn::InputType::recurrent(2, 3));
  net.setParam("y_W", nd::array<double>({1.0, 10.0}, {2, 1}));
  net.setParam("y_RW", nd::zeros({1, 1}));
  EXPECT_THAT(outcomes(net, nd::ones({2, 3})), ElementsAre(ElementsAre(0, 0, 0), ElementsAre(2, 2, 2),
                                                           ElementsAre(20, 20, 20), ElementsAre(22, 22, 22)));
}

// Without activations, a GRU's first output is (1 - z) a, where z and a are 0 if their input is dropped.
TEST(RandomDraws, EachGateMayHaveItsOwnDropout) {
  const auto firstOutputs = [](bool eachGate) {
    nn::ComputationGraph net =
        networkOf(str("{name: y, type: gru, n_out: 1, activation: identity, gate_activation: identity, "
                      "input_drop_rate: 0.5, drops_each_gate: ",
                      eachGate, '}'),
                  nn::InputType::recurrent(1, 1));
    net.setParam("y_W", nd::array<double>({0.125, 0.0, 2.0}, {1, 3}));
    return outcomes(net, nd::ones({1, 1}));
  };
  EXPECT_THAT(firstOutputs(false), ElementsAre(ElementsAre(0), ElementsAre(3)));
  EXPECT_THAT(firstOutputs(true), ElementsAre(ElementsAre(0), ElementsAre(3), ElementsAre(4)));
}

TEST(RandomDraws, AFrozenLayerMayKeepItsDropout) {
  const auto count = [](bool keeps) {
    const std::string layer =
        str("{name: y, type: frozen, keeps_mode: ", keeps, ", layer: {type: dropout, drop_rate: 0.5}}");
    return outcomes(networkOf(layer, nn::InputType::feedForward(1)), nd::ones({1})).size();
  };
  EXPECT_EQ(count(false), 1);
  EXPECT_EQ(count(true), 2);
}

TEST(RandomDraws, FlipsFollowTheirMode) {
  const auto flips = [](const char* mode) {
    return outcomes(
        networkOf(str("{name: y, type: random_flip, mode: ", mode, '}'), nn::InputType::convolutional(2, 2, 1)),
        nd::array<double>({1.0, 2.0, 3.0, 4.0}, {1, 2, 2}));
  };
  const auto same = ElementsAre(1, 2, 3, 4);
  EXPECT_THAT(flips("horizontal"), ElementsAre(same, ElementsAre(2, 1, 4, 3)));
  EXPECT_THAT(flips("vertical"), ElementsAre(same, ElementsAre(3, 4, 1, 2)));
  EXPECT_THAT(flips("both"), ElementsAre(same, ElementsAre(4, 3, 2, 1)));
  EXPECT_EQ(flips("either").size(), 4);
}

TEST(RandomDraws, AShiftFillsWhatItUncovers) {
  const auto shifted = [](const char* fill) {
    const std::string layer = str("{name: y, type: random_affine, width_shift: 0.5, fill_value: 9, fill: ", fill, '}');
    return *outcomes(networkOf(layer, nn::InputType::convolutional(1, 4, 1)),
                     nd::array<double>({1.0, 2.0, 3.0, 4.0}, {1, 1, 4}))
                .begin();
  };
  EXPECT_THAT(shifted("reflect"), ElementsAre(2, 1, 1, 2));
  EXPECT_THAT(shifted("wrap"), ElementsAre(3, 4, 1, 2));
  EXPECT_THAT(shifted("nearest"), ElementsAre(1, 1, 1, 2));
  EXPECT_THAT(shifted("constant"), ElementsAre(9, 9, 1, 2));
}

TEST(RandomDraws, ContrastSpreadsEachImageByItsOwnFactor) {
  const auto images =
      outcomes(networkOf("{name: y, type: color_jitter, contrast: [0.5, 2]}", nn::InputType::convolutional(1, 2, 1)),
               nd::array<double>({4.0, 6.0}, {1, 1, 2}));
  EXPECT_EQ(images.size(), kExamples);
  for (const std::vector<double>& image : images) EXPECT_NEAR(image[0] + image[1], 10, 1e-12);
  EXPECT_NEAR(images.begin()->at(0), 3, 0.1);
  EXPECT_NEAR(images.rbegin()->at(0), 4.5, 0.1);
}

}  // namespace
}  // namespace dl4cpp::test
