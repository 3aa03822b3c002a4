#include "nn/layers/layer_cases.h"

#include <algorithm>
#include <cmath>

namespace dl4cpp::test {
namespace {

// The library registers its members as it loads, and the priority puts this before any test's.
[[gnu::init_priority(101)]] const Node kBuiltIn = Node::map({
    {"layer", nn::Layer::registry().schemas()},
    {"loss", nn::LossFunction::registry().schemas()},
    {"updater", nn::Updater::registry().schemas()},
    {"schedule", nn::ScheduleFunction::registry().schemas()},
});

class Offset : public nn::LayerOf<Offset, nn::TrainableLayer> {
  nn::InputType setUp(nn::Setup& setup) override {
    nd::Shape shape = setup.input().shape();
    shape.insert(shape.begin(), Trial::kExamples);
    setup.parameter("offset", shape, 0);
    return setup.input();
  }
  nd::Tensor forward(nn::Pass& pass) const override { return pass.input() + pass.parameter("offset"); }
};

const bool kRegistered = nn::Layer::registry().add<Offset>("test_offset", "Adds a parameter to the batch.");

std::vector<LayerCase>& table() {
  static std::vector<LayerCase> cases;
  return cases;
}

std::vector<nn::Vertex> verticesOf(const std::string& layers) {
  return fromNode<std::vector<nn::Vertex>>(parseYaml(str('[', layers, ']')));
}

/// The first example is whole, the second lacks its last two steps, and the third its first.
nd::Tensor paddedMask(int64_t length) {
  nd::Tensor mask = nd::ones({Trial::kExamples, length}, kDouble);
  mask[1].slice(0, std::max<int64_t>(length - 2, 1)).assign(0);
  if (length > 1) mask[2][0].assign(0);
  return mask;
}

}  // namespace

bool addLayerCases(const std::vector<LayerCase>& cases) {
  table().insert(table().end(), cases.begin(), cases.end());
  return true;
}

const std::vector<LayerCase>& layerCases() { return table(); }

const Node& builtInSchemas(std::string_view family) { return kBuiltIn.at(family); }

nn::GraphConfig configOf(const LayerCase& layerCase, bool withOffsets) {
  nn::GraphConfig config{.seed = 1, .dataType = kDouble};
  config.model.defaults.updater = nn::Sgd(0.01);
  std::vector<nn::Vertex>& layers = config.model.layers;
  std::vector<std::string> names;
  for (const nn::InputType& type : layerCase.inputs) {
    const std::string& name = names.emplace_back(1, static_cast<char>('a' + names.size()));
    const bool hasOffset = withOffsets && layerCase.indices == 0;
    config.model.inputs.emplace_back(hasOffset ? "raw_" + name : name, type);
    if (hasOffset) layers.push_back({name, Offset(), {"raw_" + name}});
  }
  std::vector<nn::Vertex> own = verticesOf(layerCase.layers);
  if (own[0].inputs.empty()) own[0].inputs = names;
  layers.insert(layers.end(), own.begin(), own.end());
  if (layers.back().layer->lossFunction() != nullptr) return config;

  const std::vector<nn::LayerInfo> described = config.describe();
  const auto last = std::ranges::find(described, config.named().model.layers.back().name, &nn::LayerInfo::name);
  const std::array types{"loss", "rnn_loss", "cnn_loss", "cnn3d_loss"};
  layers.push_back(verticesOf(str("{name: score, loss: mse, type: ", types.at(last->output.extent.size()), '}'))[0]);
  return config;
}

Trial::Trial(const LayerCase& layerCase, bool masked) : net(configOf(layerCase, /*withOffsets=*/true)) {
  nd::Random random(2);
  net.setParams(net.params() + random.uniform({net.numParams()}, -0.3, 0.3, kDouble));
  for (const nn::InputType& type : layerCase.inputs) {
    nd::Shape shape = type.shape();
    shape.insert(shape.begin(), kExamples);
    batch.features.push_back(layerCase.indices > 0 ? random.integers(shape, 0, layerCase.indices, kDouble)
                                                   : random.normal(shape, 0, 1, kDouble));
    batch.featuresMasks.push_back(masked && type.isSequence() ? paddedMask(type.extent[0]) : nd::Tensor());
  }
  for (const nd::Tensor& output : net.output(batch.features, batch.featuresMasks)) {
    batch.labels.push_back(nd::softmax(random.normal(output.shape(), 0, 1, kDouble), 1));
  }
}

nn::ComputationGraph networkOf(const std::string& layers, const nn::InputType& input) {
  return nn::ComputationGraph(
      {.dataType = kDouble, .model = {.inputs = {{"in", input}}, .layers = verticesOf(layers)}});
}

double distance(const nd::Tensor& actual, const nd::Tensor& expected) {
  if (actual.shape() != expected.shape()) return HUGE_VAL;
  const std::vector<double> given = actual.toVector();
  const std::vector<double> wanted = expected.toVector();
  double difference = 0;
  double scale = 1;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!std::isfinite(given[i] - wanted[i])) return HUGE_VAL;
    difference = std::max(difference, std::abs(given[i] - wanted[i]));
    scale = std::max(scale, std::abs(wanted[i]));
  }
  return difference / scale;
}

}  // namespace dl4cpp::test
