// Holds every layer, loss and updater to the numbers that DL4J itself computed.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "dl4cpp/interop/dl4j.h"
#include "interop/dl4j/fixture.h"

namespace dl4cpp::interop {
namespace {

struct Case {
  std::string name;
  std::string release;
};

void PrintTo(const Case& c, std::ostream* out) { *out << c.name << " of " << c.release; }

std::vector<Case> allCases() {
  std::vector<Case> cases;
  for (const auto& file : std::filesystem::directory_iterator(test::kDl4jFixtures)) {
    const std::string stem = file.path().stem().string();
    if (!stem.starts_with("dl4j-") || stem.ends_with("-random")) continue;
    const ZipReader archive(file.path());
    for (const std::filesystem::path entry : archive.names()) {
      if (entry.extension() == ".json" && !entry.string().starts_with("unsupported")) {
        cases.push_back({entry.stem().string(), stem.substr(stem.find('-') + 1)});
      }
    }
  }
  return cases;
}

std::string caseName(const testing::TestParamInfo<Case>& info) {
  std::string name = info.param.name + "_" + info.param.release.substr(info.param.release.find('-') + 1);
  std::ranges::replace(name, '.', '_');
  return name;
}

/// These show a deliberate difference from DL4J, and differences_test.cpp works out their numbers.
const std::set<std::string> kDifferences{"activation_rrelu", "conv1d_padded", "loss_xent_clipped",
                                         "locally_connected2d_adam", "self_attention_first"};

/// DL4J scores hidden steps unless the labels have a mask of their own.
data::MultiDataSet withEveryLabelShown(data::MultiDataSet batch) {
  if (batch.featuresMasks.empty() || !batch.labelsMasks.empty()) return batch;
  for (const nd::Tensor& labels : batch.labels) {
    batch.labelsMasks.push_back(labels.rank() == 3 ? nd::ones({labels.dim(0), labels.dim(2)}) : nd::Tensor());
  }
  return batch;
}

/// DL4J enforces constraints twice in each step.
nn::ComputationGraph withConstraintsTwice(const nn::ComputationGraph& net) {
  nn::GraphConfig config = net.config();
  for (nn::Vertex& vertex : config.model.layers) {
    auto* layer = dynamic_cast<nn::TrainableLayer*>(&*vertex.layer);
    if (layer == nullptr || !layer->settings().constraints) continue;
    std::vector<nn::Constraint>& constraints = *layer->settings().constraints;
    for (const nn::Constraint& constraint : std::vector(constraints)) constraints.push_back(constraint);
  }
  nn::ComputationGraph twin(config);
  twin.setParams(net.params());
  twin.setUpdaterStateTable(net.updaterStateTable());
  twin.setProgress(net.progress());
  return twin;
}

class Dl4jOracle : public testing::TestWithParam<Case> {
 protected:
  testing::AssertionResult near(const nd::Tensor& actual, const nd::Tensor& expected) const {
    if (actual.shape() != expected.shape()) {
      return testing::AssertionFailure() << str("the shape is ", actual.shape(), ", not ", expected.shape());
    }
    const nd::DataType dtype = net_.dataType();
    const double tolerance = dtype == nd::DataType::Float64 ? 1e-7 : dtype == nd::DataType::Float32 ? 2e-5 : 2e-3;
    const std::vector<double> ours = actual.toVector();
    const std::vector<double> theirs = expected.toVector();
    for (size_t i = 0; i < ours.size(); ++i) {
      if (!(std::abs(ours[i] - theirs[i]) <= tolerance * (1 + std::abs(theirs[i])))) {
        return testing::AssertionFailure() << str("element ", i, " is ", ours[i], ", but DL4J has ", theirs[i]);
      }
    }
    return testing::AssertionSuccess();
  }

  void checkAll(const nd::Tensors& actual, std::string_view key) const {
    const nd::Tensors expected = fixture_.arrays(key);
    ASSERT_EQ(actual.size(), expected.size()) << key;
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(near(actual[i], expected[i])) << key << " " << i;
  }

  /// What the outputs hold at masked steps is no result.
  void checkOutputs() const {
    const nd::Tensors ours = net_.output(batch_.features, batch_.featuresMasks);
    if (batch_.featuresMasks.empty() || ours[0].rank() != 3) return checkAll(ours, "outputs");
    const nd::Tensor& mask = batch_.featuresMasks[0];
    EXPECT_TRUE(near(nn::applyMask(ours[0], mask), nn::applyMask(fixture_.arrays("outputs").at(0), mask))) << "outputs";
  }

  /// One of DL4J's flat vectors in our order. Since M1 it has the weights of 1D convolutions column-major.
  nd::Tensor flat(std::string_view key) const {
    nd::Tensor values = fixture_.vector(key);
    if (!GetParam().name.starts_with("conv1d") && GetParam().name != "nwc_conv1d") return values;
    for (int64_t start = 0; start < values.size();) {  // Adam's state is two such vectors.
      for (const nn::LayerInfo& layer : net_.layers()) {
        for (const auto& parameter : layer.parameters) {
          const nd::Shape& shape = parameter.shape;
          const nd::Tensor part = values.slice(0, start, start + nd::elementCount(shape));
          start += part.size();
          if (layer.type != "conv1d" || parameter.name != "W") continue;
          part.assign(part.reshape({shape[2], shape[1], shape[0]}).permute({2, 1, 0}).dup().reshape({-1}));
        }
      }
    }
    return values;
  }

  void checkParameterNames() const {
    std::map<std::string, int64_t> ours;
    std::map<std::string, int64_t> theirs;
    for (const auto& [name, values] : net_.paramTable()) ours[name] = values.size();
    for (const Node& size : fixture_.results().at("parameterSizes").entries()) {
      std::string name = size.key();
      if (GetParam().name.starts_with("graves_bidirectional") && name.starts_with("0_")) {
        name = str("0_", name.ends_with('F') ? 'f' : 'b', name.substr(2, name.size() - 3));  // 0_WF is our 0_fW.
      }
      theirs[name] = size.asInt();
    }
    EXPECT_EQ(ours, theirs);
  }

  void checkNormalizer() const {
    const data::MultiDataSet normalized = net_.preprocessing().value().normalizer().transform(batch_);
    checkAll(normalized.features, "normalizedFeatures");
    checkAll(normalized.labels, "normalizedLabels");
  }

  /// DL4J's is summed over the examples, and holds the changes of running statistics.
  void checkGradient(std::string_view key) {
    const double examples = net_.config().model.miniBatch ? static_cast<double>(batch_.numExamples()) : 1;
    const nd::Tensor expected = flat(key) / examples;
    int64_t start = 0;
    for (const nn::LayerInfo& layer : net_.layers()) {
      for (const nn::Parameter& parameter : layer.parameters) {
        const int64_t stop = start + nd::elementCount(parameter.shape);
        if (parameter.role == nn::Parameter::Role::Statistic) expected.slice(0, start, stop).assign(0);
        start = stop;
      }
    }
    net_.computeGradientAndScore(batch_);
    EXPECT_TRUE(near(net_.gradient(), expected)) << key;
  }

  bool hasPenalty() const {
    const std::string yaml = net_.config().toYaml();
    return std::ranges::any_of(std::array{" l1:", " l2:", " l1_bias:", " l2_bias:", " weight_decay"},
                               [&](const char* key) { return yaml.find(key) != std::string::npos; });
  }

  void checkTraining() {
    const auto steps = std::make_shared<nn::CollectScoresListener>();
    net_.addListener(steps);
    data::ListIterator<data::MultiDataSet> batches(batch_, batch_.numExamples());
    net_.fit(batches, fixture_.results().at("epochs").asInt());

    std::vector<double> scores;
    for (const nn::Step& step : steps->steps()) scores.push_back(step.score);
    EXPECT_TRUE(near(nd::array(scores), nd::array(fromNode<std::vector<double>>(fixture_.results().at("scores")))));
    EXPECT_TRUE(near(net_.params(), flat("trainedParameters")));
    // DL4J keeps unused state for a FrozenLayerWithBackprop.
    if (fixture_.has("trainedUpdaterState") && GetParam().name != "frozen_with_backprop") {
      EXPECT_TRUE(near(net_.updaterState(), flat("trainedUpdaterState")));
    }
  }

  test::Dl4jFixture fixture_{GetParam().name, GetParam().release};
  data::MultiDataSet batch_ = withEveryLabelShown(fixture_.batch());
  nn::ComputationGraph net_ = importDl4j(fixture_.model(), {}, GetParam().release);
};

TEST_P(Dl4jOracle, Agrees) {
  checkParameterNames();
  if (kDifferences.contains(GetParam().name)) return;
  checkOutputs();
  if (fixture_.has("normalizedFeatures")) checkNormalizer();
  if (fixture_.has("score")) {
    EXPECT_TRUE(
        near(nd::array<double>({net_.score(batch_)}), nd::array<double>({fixture_.results().at("score").asDouble()})));
  }
  if (fixture_.has("finiteDifferences")) checkGradient("finiteDifferences");
  // DL4J adds the penalties' gradients only in the update, where the training steps check them.
  if (fixture_.has("gradient") && !hasPenalty()) checkGradient("gradient");

  // Training goes on from our own file, which must have lost nothing.
  net_.save(fixture_.scratch() / "model.h5");
  net_ = withConstraintsTwice(nn::ComputationGraph::load(fixture_.scratch() / "model.h5"));
  if (fixture_.has("scores")) checkTraining();
}

INSTANTIATE_TEST_SUITE_P(, Dl4jOracle, testing::ValuesIn(allCases()), caseName);

}  // namespace
}  // namespace dl4cpp::interop
