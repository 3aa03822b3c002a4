#include "nn/networks.h"

namespace dl4cpp::nn::testbed {
namespace {

ComputationGraph onImages(const std::string& layer) {
  return ComputationGraph(GraphConfig::fromYaml(str(
      "{dtype: float64, model: {inputs: {x: {type: convolutional, channels: 2, height: 3, width: 4}}, layers: [{type: ",
      layer, "}]}}")));
}

TEST(Axes, NegativeOnesCountFromTheLast) {
  const Tensor x = noise({5, 2, 3, 4});
  for (const auto& [layer, negative, positive] : std::vector<std::array<const char*, 3>>{
           {"merge, inputs: [x, x], axis: ", "-1", "3"},
           {"slice, start: 1, axis: ", "-1", "3"},
           {"reduce, op: max, axes: ", "[-1, -3]", "[3, 1]"},
           {"standardize, axes: ", "[-1]", "[3]"},
           {"dot, inputs: [x, x], axes: ", "-1", "3"},
           {"permute, axes: ", "[-1, 1, -2]", "[3, 1, 2]"},
           {"l2_normalize, axes: ", "[-1]", "[3]"},
           {"layer_norm, axes: ", "[-1, 2]", "[2, 3]"},
           {"rms_norm, axes: ", "[-1]", "[3]"},
           {"prelu, weight_init: xavier, shared_axes: ", "[-1]", "[3]"},
       }) {
    const ComputationGraph net = onImages(str(layer, negative));
    const ComputationGraph expected = onImages(str(layer, positive));
    EXPECT_EQ(net.summary(), expected.summary());
    EXPECT_TRUE(net.outputSingle(x).equals(expected.outputSingle(x))) << layer;
  }
  for (const char* layer : {"reduce, op: sum, axes: [-4]", "layer_norm, axes: [3, -1]"}) {
    EXPECT_THAT(errorOf([&] { onImages(layer); }), HasSubstr("must be distinct axes"));
  }
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
