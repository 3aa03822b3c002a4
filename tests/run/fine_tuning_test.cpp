#include <gmock/gmock.h>

#include "dl4cpp/data/image.h"
#include "dl4cpp/interop/graph_network.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/run/run.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/unpacked.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;
using nd::test::areClose;
using test::errorOf;
using test::onnxCases;
using test::pretrainedModels;
using testing::HasSubstr;

class FineTuning : public testing::Test {
 protected:
  /// The data are the 12 examples of an ONNX case, in one batch.
  static Config graphConfig(const std::string& name, const std::string& keys,
                            const std::vector<Override>& overrides = {}) {
    const fs::path folder = onnxCases() / name;
    return Config::parse(str("model: {from: ", folder / "model.onnx", ", ", keys,
                             "}\ndata: {normalize: none, train: {format: npy, features: ", folder / "inputs/x.npy",
                             ", labels: ", folder / "training/labels.npy",
                             "}}\ntrain: {updater: {type: sgd, learning_rate: 0.5}, batch_size: 12, epochs: 1}"),
                         overrides);
  }

  /// A text is about a cat or a mat, and has up to 15 more words.
  fs::path texts() const {
    std::string csv = "id,text,topic\n";
    for (int i = 0; i < 120; ++i) {
      std::string text = i % 2 == 0 ? "cat" : "mat";
      for (int bit = 0; bit < 3 + i % 13; ++bit) text += (i >> (1 + bit % 6) & 1) == 0 ? " the" : " on";
      csv += str(i, ',', text, ',', i % 2 == 0 ? "pets" : "homes", '\n');
    }
    return scratch.write("texts.csv", csv);
  }

  Config textConfig(const std::string& keys, const std::vector<Override>& overrides = {}) const {
    return Config::parse(str("model: {from: ", pretrainedModels() / "sentences",
                             ", cut_at: pool, layers: [{name: head, type: output, loss: mcxent}], ", keys,
                             "}\ndata: {train: {format: csv, label: topic, features: [text], path: ", texts(),
                             "}, validation: {split: 0.2}}\ntrain: {updater: {type: adam, learning_rate: 0.02}, "
                             "batch_size: 16, epochs: 8}"),
                         overrides);
  }

  /// Names the parameters that `before` has too, and that training has changed.
  static std::vector<std::string> changed(const Model& before, const Model& after) {
    std::vector<std::string> names;
    const nn::NamedTensors old = before.network()->paramTable();
    for (const auto& [name, values] : after.network()->paramTable()) {
      if (old.contains(name) && !old.at(name).equals(values)) names.push_back(name);
    }
    return names;
  }

  test::Scratch scratch;
};

constexpr const char* kLogits = "signature: {outputs: [{task: classification, logits: true}]}";

TEST_F(FineTuning, AStepOnAnOnnxGraphIsPyTorchs) {
  for (const char* name : {"transformer", "pictures"}) {
    train(graphConfig(name, kLogits), {.folder = scratch / name});
    const Model model = Model::open(scratch / name);
    const nd::NamedTensors inputs{{"x", nd::readNpy(onnxCases() / name / "inputs/x.npy")}};
    const nd::Tensor expected = nd::readNpy(onnxCases() / name / "training/after.npy");
    EXPECT_TRUE(areClose(model.run(inputs).at("output"), expected, 1e-5)) << name;

    model.saveOnnx(scratch / "tuned.onnx", {.bare = true});
    EXPECT_TRUE(areClose(Model::open(scratch / "tuned.onnx").run(inputs).at("output"), expected, 1e-5)) << name;
  }
  EXPECT_THAT(errorOf([] { train(graphConfig("pictures", "new_outputs: false")); }),
              HasSubstr("does not say what its output means"));
}

TEST_F(FineTuning, AGraphIsCutFrozenAndGivenANewHead) {
  const std::string cut =
      "cut_at: /Relu_output_0, layers: [{type: global_pool, pooling: max}, {type: output, loss: mcxent}]";
  const auto moved = [&](const std::string& keys) {
    return changed(train(graphConfig("pictures", keys, {"train.updater.learning_rate=0"})).model,
                   train(graphConfig("pictures", keys)).model);
  };
  // The convolution's bias and weights come first, and then the batch norm's. Its statistics and the input's scale are
  // none.
  using testing::ElementsAre;
  EXPECT_THAT(moved("new_outputs: true"),
              ElementsAre("graph_W0", "graph_W1", "graph_W2", "graph_W3", "output_W", "output_b"));
  EXPECT_THAT(moved("new_outputs: true, freeze_through: /Relu_output_0"),
              ElementsAre("graph_W2", "graph_W3", "output_W", "output_b"));
  EXPECT_THAT(moved(cut), ElementsAre("added_1_W", "added_1_b", "graph_W0", "graph_W1"));
  EXPECT_THAT(errorOf([] { train(graphConfig("pictures", "new_outputs: true, cut_at: /Relu_output")); }),
              HasSubstr("/Relu_output_0"));
}

TEST_F(FineTuning, AGraphsMasksAndTablesStayAndTheChoiceCanBeCorrected) {
  nd::Graph graph;
  const auto constant = [&](const char* name, const nd::Tensor& values) { return graph.constant(name, values); };
  nd::Random random(1);
  const nd::Tensor steps = nd::arange(0, 12, 1, nd::DataType::Float32);
  nd::Tensor y = graph.placeholder("x", nd::DataType::Float32, {2, 4, 3});
  y = nd::matmul(constant("mask", nd::greater(random.normal({4, 4}), 0).castTo(nd::DataType::Float32)), y);
  y = nd::matmul(constant("sines", nd::sin(steps).reshape({3, 4})), y);
  y = nd::matmul(y, constant("weights", random.normal({3, 1}))) * constant("gate", nd::full({1}, 0.5));
  graph.setName(y.reshape({2, 3}), "y");
  using testing::ElementsAre;
  EXPECT_THAT(interop::parametersOf(graph, {"y"}), ElementsAre("weights"));
  EXPECT_THAT(interop::parametersOf(graph, {.output = "y", .parameters = {"gate"}, .buffers = {"weights"}}),
              ElementsAre("gate"));
  EXPECT_THAT(errorOf([&] { interop::parametersOf(graph, {.output = "y", .buffers = {"masks"}}); }),
              HasSubstr("\"mask\""));

  // The export keeps the graph's batch size.
  const nd::Tensor x = random.normal({2, 4, 3});
  const nd::Graph exported =
      interop::decodeOnnx(interop::encodeOnnx(interop::networkOf(graph, {"y"}), {}, {.bare = true}));
  EXPECT_TRUE(areClose(exported.result({{"x", x}}), graph.result({{"x", x}}), 1e-6));
}

TEST_F(FineTuning, TextsThatAreSortedByLengthGetTheirOwnAnswers) {
  const TrainResult result = train(textConfig("", {"train.epochs=1"}));
  const nn::ComputationGraph& network = *result.model.network();
  const data::MultiDataSet whole = network.preprocessing()->open(texts(), {.labels = false}).batches->next();
  const nd::Tensor expected = network.output(whole.features, whole.featuresMasks)[0];
  const data::Predictions answers = result.model.predict(texts());
  for (int64_t i = 0; i < expected.dim(0); ++i) EXPECT_NEAR(answers[i].probabilities[1], expected.at({i, 1}), 1e-5);
  EXPECT_NEAR(result.epochs[0].validationScore.value(), result.report.outputs()[0].value(eval::Metric::LogLoss), 1e-5);
}

TEST_F(FineTuning, Gpt2LearnsAText) {
  std::string text;
  for (int i = 0; i < 200; ++i) text += "The cat sat on the mat. ";
  train(
      Config::parse(str("model: {from: ", pretrainedModels() / "gpt2",
                        "}\ndata: {train: {format: text, length: 20, stride: 3, path: ", scratch.write("cat.txt", text),
                        "}, test: {split: 0.1}}\ntrain: {updater: {type: adam, learning_rate: 0.03}, epochs: 12}")),
      {.folder = scratch / "run"});
  EXPECT_THAT(generate(Model::open(scratch / "run"), " The cat", {.maxTokens = 12, .temperature = 0}),
              testing::StartsWith(" sat on the mat."));
}

TEST_F(FineTuning, ATensorFlowGraphLearns) {
  nd::writeNpy(scratch / "x.npy",
               nd::Random(1).normal(
                   {30, Model::open("tests/interop/tensorflow/fixtures/mlp.pb").signature().inputs[0].shape[0]}));
  nd::writeNpy(scratch / "y.npy",
               nd::greater(nd::readNpy(scratch / "x.npy").select(1, 0), 0).castTo(nd::DataType::Int64));
  const TrainResult result = train(
      Config::parse(str("model: {from: tests/interop/tensorflow/fixtures/mlp.pb, new_outputs: true}\n",
                        "data: {train: {format: npy, features: ", scratch / "x.npy", ", labels: ", scratch / "y.npy",
                        "}}\ntrain: {updater: {type: adam, learning_rate: 0.05}, epochs: 40}")));
  EXPECT_LT(result.epochs.back().score, result.epochs.front().score / 5);
}

TEST_F(FineTuning, AResumedRunEndsInTheSameBits) {
  const auto graph = [](const std::vector<Override>& overrides) {
    return graphConfig("transformer", "new_outputs: true", overrides);
  };
  const auto frozen = [&](const std::vector<Override>& overrides) {
    return textConfig("freeze_through: pool", overrides);
  };
  const auto lora = [&](const std::vector<Override>& overrides) { return textConfig("lora: 2", overrides); };
  for (const auto& configOf : std::vector<std::function<Config(const std::vector<Override>&)>>{graph, frozen, lora}) {
    train(configOf({"train.epochs=2"}), {.folder = scratch / "run", .ifExists = IfExists::Overwrite});
    const Model resumed =
        train(configOf({"train.epochs=3"}), {.folder = scratch / "run", .ifExists = IfExists::Resume}).model;
    EXPECT_THAT(changed(train(configOf({"train.epochs=3"})).model, resumed), testing::IsEmpty());
  }
}

TEST_F(FineTuning, FeaturesThatAreComputedOnceTrainTheSameHead) {
  struct Notes : Observer {
    void onNote(const std::string& note) override { all += note; }
    std::string all;
  } notes;
  const Model cached = train(textConfig("freeze_through: pool"), {.observer = &notes}).model;
  EXPECT_THAT(notes.all, HasSubstr("frozen layers on each example, once"));
  // The pooling has no parameters, so leaving it unfrozen changes only that nothing is cached.
  notes.all.clear();
  const Model plain = train(textConfig("freeze_through: block_1"), {.observer = &notes}).model;
  EXPECT_THAT(notes.all, testing::Not(HasSubstr("once")));
  EXPECT_TRUE(areClose(cached.network()->getParam("head_W"), plain.network()->getParam("head_W"), 1e-4));
}

TEST_F(FineTuning, LoraLearnsWithoutChangingTheModelsOwnParameters) {
  const TrainResult result = train(textConfig("lora: {rank: 2}"), {.folder = scratch / "run"});
  EXPECT_THAT(changed(Model::open(pretrainedModels() / "sentences"), result.model), testing::IsEmpty());
  EXPECT_GT(nd::normMax(result.model.network()->getParam("block_0_attention_Wq_B")).item(), 0);
  EXPECT_EQ(result.epochs.back().validationAccuracy, 1);
  EXPECT_EQ(Model::open(scratch / "run").predict(data::Rows{{{"text", "cat on the"}}})[0].label, "pets");
}

TEST_F(FineTuning, TextsAreBucketedByLength) {
  const Config config = textConfig("");
  const data::Splits splits = data::open(
      *config.data,
      {.batching = {.batchSize = 16, .shuffle = true},
       .fitted = data::Preprocessing(Model::open(pretrainedModels() / "sentences").signature()).withoutOutputs()});
  std::set<int64_t> lines;
  while (splits.train.batches->hasNext()) {
    const data::MultiDataSet batch = splits.train.batches->next();
    const nd::Tensor lengths = nd::sum(batch.featuresMasks[0], {1});
    EXPECT_TRUE(batch.numExamples() < 16 || (nd::max(lengths) - nd::min(lengths)).item() <= 3) << lengths;
    for (int64_t i = 0; i < batch.numExamples(); ++i) lines.insert(batch.metadata[i].line);
  }
  EXPECT_EQ(lines.size(), splits.train.examples);
}

TEST_F(FineTuning, InitWritesARecipeForTextsAndForImages) {
  for (const char* family : {"sentences", "bert", "gpt2"}) {
    const TrainResult result =
        train(Config::parse(starterConfig(texts(), {.from = pretrainedModels() / family}), {"train.epochs=20"}));
    EXPECT_LT(result.epochs.back().score, result.epochs.front().score) << family;
  }
  for (int i = 0; i < 12; ++i)
    scratch.write(str("photos/", i % 2, '/', i, ".png"),
                  data::encodePng(nd::Random(i).uniform({3, 20, 24}, 0, i % 2 == 0 ? 255 : 60)));
  const Model model =
      train(Config::parse(starterConfig(scratch / "photos", {.from = pretrainedModels() / "timm"}))).model;
  EXPECT_EQ(model.signature().inputs[0].image, Model::open(pretrainedModels() / "timm").signature().inputs[0].image);
  EXPECT_EQ(model.predict(scratch / "photos/1/1.png")[0].label, "1");
  EXPECT_THAT(errorOf([&] { starterConfig(texts(), {.from = pretrainedModels() / "vit"}); }),
              HasSubstr("reads images"));
}

}  // namespace
}  // namespace dl4cpp::run
