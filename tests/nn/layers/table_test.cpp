#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "nn/layers/layer_cases.h"
#include "support/scratch.h"

namespace dl4cpp::test {
namespace {

bool hasSequence(const LayerCase& layerCase) {
  return std::ranges::any_of(layerCase.inputs, &nn::InputType::isSequence);
}

enum class Masks : uint8_t { Without, With, Both };

/// Runs `check` on every case. One that throws does not stop the others.
void forEachTrial(Masks masks, const std::function<void(const LayerCase&, Trial&)>& check) {
  for (const LayerCase& layerCase : layerCases()) {
    for (const bool masked : {false, true}) {
      if (masked ? masks == Masks::Without || !hasSequence(layerCase) : masks == Masks::With) continue;
      SCOPED_TRACE(str(layerCase.layers, " on ", layerCase.inputs, masked ? ", masked" : ""));
      try {
        Trial trial(layerCase, masked);
        check(layerCase, trial);
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    }
  }
}

void collectTypes(const Node& layer, std::set<std::string>& types) {
  types.insert((layer.isMap() ? layer.at("type") : layer).asString());
  if (const Node* inner = layer.find("layer")) collectTypes(*inner, types);
}

/// Compares up to 24 elements, spread over the parameter, with central differences of the score.
void expectGradient(Trial& trial, const std::string& name, const nd::Tensor& gradient) {
  constexpr double kStep = 1e-6;
  constexpr int64_t kLimit = 24;
  const nd::Tensor parameter = trial.net.getParam(name);
  const nd::Tensor start = parameter.dup();
  const std::vector<double> analytic = gradient.toVector();
  const int64_t size = parameter.size();
  for (int64_t k = 0; k < std::min(size, kLimit); ++k) {
    const int64_t index = size <= kLimit ? k : k * 7919 % size;  // A prime, so as not to stay in one row or column.
    const auto scoreAt = [&](double change) {
      const nd::Tensor moved = start.dup();
      moved.data<double>()[index] += change;
      parameter.assign(moved);
      trial.net.setProgress({});  // Every score has the same dropout.
      return trial.net.score(trial.batch, /*training=*/true);
    };
    const double numeric = (scoreAt(kStep) - scoreAt(-kStep)) / (2 * kStep);
    parameter.assign(start);
    ASSERT_NEAR(analytic[index], numeric, 1e-7 + 1e-5 * std::abs(numeric)) << name << " at " << index;
  }
}

nd::Tensor outputOf(const nn::ComputationGraph& net, const Trial& trial) {
  return net.output(trial.batch.features, trial.batch.featuresMasks).back();
}

TEST(LayerTable, CoversEveryLayer) {
  // These take labels that a trial cannot draw. The tests of DL4J's importer check their gradients.
  std::set<std::string> types{"ocnn_output", "yolo2_output"};
  for (const LayerCase& layerCase : layerCases()) {
    const Node layers = parseYaml(str('[', layerCase.layers, ']'));
    for (const Node& layer : layers.items()) collectTypes(layer, types);
  }
  ASSERT_GT(builtInSchemas("layer").size(), 0);
  for (const Node& schema : builtInSchemas("layer").entries()) {
    EXPECT_TRUE(types.contains(schema.key())) << schema.key() << " needs a case in tests/nn/layers/*_cases.cpp";
  }
}

TEST(LayerHeaders, AreAllInTheUmbrellaHeader) {
  const std::string umbrella = readFile("nn/include/dl4cpp/nn/nn.h");
  for (const std::filesystem::path& header : std::filesystem::directory_iterator("nn/include/dl4cpp/nn/layers")) {
    if (header.filename() == "window.h") continue;  // It declares no layer.
    const std::string line = str("#include \"dl4cpp/nn/layers/", header.filename(), '"');
    EXPECT_NE(umbrella.find(line), std::string::npos) << "nn.h needs the line " << line;
  }
}

TEST(LayerTable, InfersTheShapesThatItGives) {
  forEachTrial(Masks::Without, [](const LayerCase&, Trial& trial) {
    const nn::NamedTensors activations = trial.net.feedForward(trial.batch.features);
    for (const nn::LayerInfo& layer : trial.net.layers()) {
      const nd::Shape& shape = activations.at(layer.name).shape();
      EXPECT_EQ(nd::Shape(shape.begin() + 1, shape.end()), layer.output.shape()) << layer.name;
    }
  });
}

bool isOfLora(const nn::Parameter& parameter) {
  return parameter.name.ends_with("_A") || parameter.name.ends_with("_B");
}

TEST(LayerTable, GradientsMatchFiniteDifferences) {
  forEachTrial(Masks::Both, [](const LayerCase&, Trial& trial) {
    trial.net.computeGradientAndScore(trial.batch);
    const nn::NamedTensors gradients = trial.net.gradientTable();
    EXPECT_GT(nd::normMax(trial.net.gradient()).item(), 0);
    for (const nn::LayerInfo& layer : trial.net.layers()) {
      for (const nn::Parameter& parameter : layer.parameters) {
        if (layer.frozen || parameter.role == nn::Parameter::Role::Statistic) continue;
        // Beside LoRA's matrices, a layer's own parameters are frozen.
        if (isOfLora(layer.parameters.back()) && !isOfLora(parameter)) continue;
        const std::string name = str(layer.name, '_', parameter.name);
        expectGradient(trial, name, gradients.at(name));
      }
    }
  });
}

TEST(LayerTable, Float32AgreesWithFloat64) {
  static constexpr double kTolerance = 2e-5;
  forEachTrial(Masks::Both, [](const LayerCase&, Trial& trial) {
    nn::ComputationGraph fast = trial.net.convertDataType(nd::DataType::Float32);
    EXPECT_LT(distance(outputOf(fast, trial), outputOf(trial.net, trial)), kTolerance);
    const double score = trial.net.computeGradientAndScore(trial.batch);
    EXPECT_NEAR(fast.computeGradientAndScore(trial.batch), score, kTolerance * std::max(1.0, std::abs(score)));
    EXPECT_LT(distance(fast.gradient(), trial.net.gradient()), kTolerance);
    fast.fit(trial.batch);
    trial.net.fit(trial.batch);
    EXPECT_LT(distance(fast.params(), trial.net.params()), kTolerance);
  });
}

TEST(LayerTable, MaskedValuesChangeNothing) {
  forEachTrial(Masks::With, [](const LayerCase& layerCase, Trial& trial) {
    if (!layerCase.hidesMasked || layerCase.indices > 0) return;
    const double score = trial.net.computeGradientAndScore(trial.batch);
    const nd::Tensor gradient = trial.net.gradient();
    for (size_t i = 0; i < layerCase.inputs.size(); ++i) {
      const nd::Tensor mask = trial.batch.featuresMask(i);
      const nd::Tensor offset = trial.net.getParam(str(static_cast<char>('a' + i), "_offset"));
      if (mask.defined()) offset.assign(nd::where(mask.expandDims(1), offset, 30));
    }
    trial.net.setProgress({});
    EXPECT_NEAR(trial.net.computeGradientAndScore(trial.batch), score, 1e-12);
    EXPECT_LT(distance(trial.net.gradient(), gradient), 1e-12);
  });
}

TEST(LayerTable, SurvivesYaml) {
  forEachTrial(Masks::Without, [](const LayerCase&, Trial& trial) {
    for (const nn::GraphConfig& config : {trial.net.config(), trial.net.config().resolved()}) {
      const std::string text = config.toYaml();
      const nn::GraphConfig read = nn::GraphConfig::fromYaml(text);
      EXPECT_EQ(read.toYaml(), text);
      nn::ComputationGraph copy(read);
      copy.setParams(trial.net.params());
      EXPECT_EQ(distance(outputOf(copy, trial), outputOf(trial.net, trial)), 0);
    }
  });
}

TEST(LayerTable, SurvivesTheModelFile) {
  const Scratch scratch;
  forEachTrial(Masks::Without, [&](const LayerCase&, Trial& trial) {
    trial.net.save(scratch / "model.h5");
    const auto loaded = nn::ComputationGraph::load(scratch / "model.h5");
    EXPECT_TRUE(loaded.params().equals(trial.net.params()));
    EXPECT_EQ(distance(outputOf(loaded, trial), outputOf(trial.net, trial)), 0);
  });
}

}  // namespace
}  // namespace dl4cpp::test
