#include "dl4cpp/run/model.h"

#include <gmock/gmock.h>

#include <thread>

#include "dl4cpp/data/image.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/run/run.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::run {
namespace {

using test::errorOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

data::Signature signature(const char* yaml) { return fromNode<data::Signature>(parseYaml(yaml)); }

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// Reads a table without quotes into rows of text.
data::Rows rowsOf(const std::filesystem::path& file) {
  std::istringstream lines(readFile(file));
  std::vector<std::string> names;
  data::Rows rows;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line + ',');
    const bool header = names.empty();
    if (!header) rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) {
      if (header) names.push_back(cell);
      if (!header) rows.back().emplace_back(names.at(rows.back().size()), cell);
    }
  }
  return rows;
}

TEST(Model, RowsInMemoryGiveWhatTheirFileGivesOnManyThreads) {
  const Model model = train(Config::read("configs/penguins.yaml", {"train.epochs=3"})).model;
  const char* file = "configs/data/penguins.csv";
  const data::Rows rows = rowsOf(file);
  const data::Predictions expected = model.predict(file);
  ASSERT_EQ(expected.size(), 344);
  EXPECT_EQ(model.evaluate(rows).stats(), model.evaluate(file).stats());

  std::vector<std::jthread> threads;
  for (int first = 0; first < 8; ++first) {
    threads.emplace_back([&, first] {
      for (int i = first; i < expected.size(); i += 8) {
        const data::Prediction answer = model.predict(data::Rows{rows[i]})[0];
        EXPECT_EQ(answer.label, expected[i].label);
        EXPECT_THAT(answer.probabilities, testing::Pointwise(DoubleNear(1e-5), expected[i].probabilities));
      }
    });
  }
}

TEST(Model, AnswersAmountsInTheLabelsUnits) {
  std::string table = "x,price\n";
  for (int x = 0; x < 10; ++x) table += str(x, ',', 5000 + (300 * x), '\n');
  const test::Scratch scratch;
  const Config config = Config::parse(
      "model: {layers: [{type: output, loss: mse}]}\ntrain: {updater: {type: sgd, learning_rate: 0.3}, epochs: 50}",
      {str("data={train: {path: ", scratch.write("t.csv", table), ", label: price}, normalize: standardize}")});
  EXPECT_NEAR(train(config).model.predict(data::Rows{{{"x", 20}}})[0].amount, 11'000, 0.1);
}

TEST(Model, TakesPixelsEncodedImagesAndText) {
  const Model images = train(Config::read("configs/digit-images.yaml", {"train.epochs=1"})).model;
  const std::filesystem::path file = *std::filesystem::directory_iterator("configs/data/digit-images/two");
  const std::vector<double> expected = images.predict(file)[0].probabilities;
  EXPECT_EQ(images.predict(data::Image{.encoded = readFile(file)})[0].probabilities, expected);
  EXPECT_EQ(images.predict(data::Image{.pixels = data::loadImage(file)})[0].probabilities, expected);

  // Each letter has one successor.
  const test::Scratch scratch;
  const auto text = scratch.write("t.txt", join(std::vector<std::string>(40, "abc"), ""));
  const Config config = Config::parse("model: {layers: [rnn_output]}\ntrain: {updater: {type: sgd, learning_rate: 1}}",
                                      {str("data.train={format: text, length: 4, path: ", text, '}')});
  std::string next;
  const data::Predictions answers = train(config).model.predict(data::Text{"bcab"});
  for (const data::StepAnswer& step : answers[0].steps) next += step.label;
  EXPECT_EQ(next, "cabc");
}

/// Gives the logit 2 a - b, for batches of `batchSize`.
nd::Graph linearGraph(int64_t batchSize) {
  nd::Graph graph;
  graph.placeholder("unused", nd::DataType::Int32, {});
  const nd::Variable x = graph.placeholder("x", nd::DataType::Float32, {batchSize, 2});
  const nd::Variable logit = graph.setName(nd::matmul(x, nd::array<float>({2, -1}, {2, 1})), "logit");
  graph.setName(nd::relu(logit), "clipped");
  return graph;
}

constexpr const char* kLinearSignature = R"(
inputs: [{name: x, columns: [a, b], scaling: {divide_by: 10}}]
outputs: [{name: logit, task: classification, classes: [low, high], logits: true, label: [kind]}])";

TEST(Model, AGraphWithASignaturePredictsAndEvaluates) {
  const data::Rows rows{{{"b", 10}, {"a", 20}, {"kind", "high"}},
                        {{"b", 30}, {"a", 10}, {"kind", "high"}},
                        {{"b", 50}, {"a", 0}, {"kind", "low"}}};
  const test::Scratch scratch;
  for (const int64_t batchSize : {-1, 1, 2}) {
    const Model bare(linearGraph(batchSize));
    EXPECT_THROW(bare.predict(rows), UsageError);
    bare.withSignature(signature(kLinearSignature)).save(scratch / "graph");
    EXPECT_TRUE(bare.graph()->extras().isNull());

    const Model model = Model::open(scratch / "graph");
    const data::Predictions answers = model.predict(rows);
    ASSERT_EQ(answers.size(), 3);
    for (const auto& [i, logit] : {std::pair(0, 3), {1, -1}, {2, -5}}) {
      EXPECT_EQ(answers[i].label, logit > 0 ? "high" : "low");
      EXPECT_THAT(answers[i].probabilities,
                  ElementsAre(DoubleNear(sigmoid(-logit), 1e-6), DoubleNear(sigmoid(logit), 1e-6)));
    }
    EXPECT_NEAR(model.evaluate(rows).metrics().at("accuracy").asDouble(), 2.0 / 3, 1e-9);
    EXPECT_THAT(model.summary(), HasSubstr("high"));
  }
}

TEST(Model, AFactThatNobodyStatedIsAnError) {
  const Model graph(linearGraph(-1));
  const data::Rows row{{{"a", 1}, {"b", 2}, {"c", 3}}};
  for (const auto& [list, key] : {std::pair("inputs", "scaling"), {"inputs", "columns"}, {"outputs", "logits"}}) {
    Node stated = parseYaml(kLinearSignature);
    stated.find(list)->items()[0].erase(key);
    EXPECT_THAT(errorOf([&] { graph.withSignature(fromNode<data::Signature>(stated)).predict(row); }), HasSubstr(key));
  }
}

TEST(Model, AStatedSignatureOverridesANetworksAndIsSaved) {
  nn::ComputationGraph network(nn::GraphConfig::fromYaml(
      "model: {inputs: {x: {type: feed_forward, size: 2}}, layers: [{type: output, name: y, n_out: 1, loss: xent}]}"));
  network.setParams(nd::array<float>({2, -1, 0}));
  const Model bare(std::move(network));
  const test::Scratch scratch;
  bare.withSignature(
          signature("{inputs: {columns: [a, b]}, outputs: {classes: [no, yes], positive: yes, threshold: 0.9}}"))
      .save(scratch / "model.h5");
  const data::Predictions answers =
      Model::open(scratch / "model.h5").predict(data::Rows{{{"b", 1}, {"a", 1}}, {{"b", 1}, {"a", 2}}});
  EXPECT_EQ(answers[0].label, "no");   // sigmoid(1) is 0.73.
  EXPECT_EQ(answers[1].label, "yes");  // sigmoid(3) is 0.95.
  EXPECT_FALSE(bare.network()->preprocessing());
  EXPECT_NEAR(bare.run({{"x", nd::array<float>({1, 1}, {1, 2})}}).at("y").item(), sigmoid(1), 1e-6);
}

}  // namespace
}  // namespace dl4cpp::run
