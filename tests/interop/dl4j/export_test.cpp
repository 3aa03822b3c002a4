// What is exported must run and train the same once it is imported again. tests/oracle/check-exports has DL4J itself
// open the same files.

#include <gmock/gmock.h>

#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/nn/layers/core.h"
#include "interop/dl4j/fixture.h"
#include "nn/layers/layer_cases.h"
#include "support/errors.h"

namespace dl4cpp::interop {
namespace {

Node recorded(const nd::Tensors& arrays) {
  Node list = Node::list();
  for (const nd::Tensor& array : arrays) {
    list.push(array.defined() ? Node::list({toNode(array.shape()), toNode(array.toVector())}) : Node());
  }
  return list;
}

std::vector<double> nextScores(nn::ComputationGraph& net, const data::MultiDataSet& batch, int64_t epochs) {
  std::vector<double> scores;
  net.addListener([&](const nn::Step& step) { scores.push_back(step.score); });
  net.fit(batch, epochs);
  net.clearListeners();
  return scores;
}

/// Returns false if the network has a layer that DL4J lacks.
bool expectSameInDl4j(const std::string& name, nn::ComputationGraph& net, const data::MultiDataSet& batch,
                      bool trains = true) {
  SCOPED_TRACE(name);
  const test::Scratch scratch;
  std::vector<std::string> notes;
  try {
    notes = exportDl4j(net, scratch / "model.zip");
  } catch (const UnsupportedError& error) {
    if (std::getenv("DL4CPP_EXPORTS") != nullptr)
      std::cout << name << ": " << error.what() << '\n';  // NOLINT(concurrency-mt-unsafe)
    return false;
  }
  nn::InputTypes types;  // DL4J's file has none.
  for (const auto& [input, type] : net.config().model.inputs) types.push_back(type);
  nn::ComputationGraph twin = importDl4j(scratch / "model.zip", types);
  const nd::Tensors outputs = net.output(batch.features, batch.featuresMasks);
  const double tolerance = net.dataType() == test::kDouble ? 1e-9 : 1e-3;
  EXPECT_LT(test::distance(twin.output(batch.features, batch.featuresMasks).back(), outputs.back()), tolerance);

  Node results = Node::map({{"name", name}, {"features", recorded(batch.features)}, {"outputs", recorded(outputs)}});
  results.set("featuresMasks", recorded(batch.featuresMasks));
  results.set("labels", recorded(batch.labels));
  results.set("labelsMasks", recorded(batch.labelsMasks));
  if (net.preprocessing() && !net.preprocessing()->signature().inputs[0].scaling.value_or(data::Scaling()).empty()) {
    const nd::Tensors normalized = net.preprocessing()->normalizer().transform(batch).features;
    EXPECT_LT(test::distance(twin.preprocessing().value().normalizer().transform(batch).features[0], normalized[0]),
              1e-6);
    results.set("normalizedFeatures", recorded(normalized));
  }
  if (trains && notes.empty() && net.score(batch, true) == net.score(batch, true)) {
    const std::vector<double> scores = nextScores(net, batch, 10);
    EXPECT_LT(test::distance(nd::array(nextScores(twin, batch, 10)), nd::array(scores)), tolerance);
    results.set("scores", toNode(scores));
  }
  if (const char* folder = std::getenv("DL4CPP_EXPORTS")) {  // NOLINT(concurrency-mt-unsafe)
    static int count = 0;
    writeFile(str(folder, '/', ++count, ".zip"), readFile(scratch / "model.zip"));
    writeFile(str(folder, '/', count, ".json"), toJsonLine(results));
  }
  return true;
}

TEST(Dl4jExport, WritesBackWhatDl4jWrote) {
  int tried = 0;
  int written = 0;
  const ZipReader archive(str(test::kDl4jFixtures, "/dl4j-1.0.0-M2.1.zip"));
  for (const std::filesystem::path entry : archive.names()) {
    if (entry.extension() != ".json" || entry.string().starts_with("unsupported")) continue;
    const test::Dl4jFixture fixture(entry.stem());
    nn::ComputationGraph net = importDl4j(fixture.model(), {}, "1.0.0-M2.1");
    data::MultiDataSet batch = fixture.batch();
    // An imported network takes an image as a row too, but its export does not.
    const nn::InputType& type = net.config().model.inputs[0].second;
    if (batch.features[0].rank() == 2 && type.extent.size() == 2) {
      batch.features[0] = batch.features[0].reshape({-1, type.size, type.extent[0], type.extent[1]});
    }
    // DL4J reads the values at masked steps, as docs/from-dl4j.md says.
    if (entry.stem() == "conv1d_padded") batch.featuresMasks.clear();
    if (!batch.featuresMasks.empty()) batch.features[0] = nn::applyMask(batch.features[0], batch.featuresMasks[0]);
    // DL4J scores hidden steps unless the labels have a mask of their own.
    if (batch.labelsMasks.empty() && !batch.labels.empty() && batch.labels[0].rank() == 3)
      batch.labelsMasks = batch.featuresMasks;
    ++tried;
    EXPECT_NO_THROW(written += expectSameInDl4j(entry.stem(), net, batch, fixture.has("scores")) ? 1 : 0) << entry;
  }
  EXPECT_GT(written, tried * 9 / 10);
}

TEST(Dl4jExport, WritesOurOwnLayersOrRefusesThem) {
  int written = 0;
  for (test::LayerCase layerCase : test::layerCases()) {
    const auto networkOf = [&] {
      nn::GraphConfig config = test::configOf(layerCase, /*withOffsets=*/false);
      config.model.defaults.updater = nn::Adam(0.01);
      return nn::ComputationGraph(config);
    };
    // DL4J opens no network without parameters.
    if (networkOf().numParams() == 0) {
      if (layerCase.inputs.size() > 1 || layerCase.layers.find("name:") != std::string::npos) continue;
      layerCase.layers.insert(0, "{type: prelu}, ");
    }
    nn::ComputationGraph net = networkOf();
    data::MultiDataSet batch = test::Trial(layerCase, /*masked=*/false).batch;
    for (nd::Tensor& y : batch.labels) y = nd::oneHot(nd::argMax(y, {1}), y.dim(1), 1, y.dtype());
    net.setParams(net.params() + nd::Random(2).uniform({net.numParams()}, 0, 0.3, test::kDouble));
    net.fit(batch);
    EXPECT_NO_THROW(written += expectSameInDl4j(layerCase.layers, net, batch) ? 1 : 0) << layerCase.layers;
  }
  EXPECT_GT(written, 60);
}

TEST(Dl4jExport, NamesEveryLayerThatDl4jLacks) {
  const nn::ComputationGraph net = test::networkOf(
      "{name: memory, type: gru, n_out: 2}, {name: scale, type: rms_norm}, {type: rnn_output, n_out: 2}",
      nn::InputType::recurrent(3));
  const test::Scratch scratch;
  EXPECT_THAT(test::errorOf<UnsupportedError>([&] { exportDl4j(net, scratch / "model.zip"); }),
              testing::AllOf(testing::HasSubstr("memory"), testing::HasSubstr("scale")));
  EXPECT_FALSE(std::filesystem::exists(scratch / "model.zip"));
}

}  // namespace
}  // namespace dl4cpp::interop
