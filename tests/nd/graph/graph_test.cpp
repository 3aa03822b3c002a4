#include "dl4cpp/nd/graph.h"

#include <gmock/gmock.h>

#include <sstream>
#include <thread>

#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/nd/control_flow.h"
#include "dl4cpp/nd/ops.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::nd::test {
namespace {

using dl4cpp::test::errorOf;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using enum DataType;

/// y = x w + b, and loss = sum(y^2).
Graph affine() {
  Graph graph;
  const Variable x = graph.placeholder("x", Float32, {-1, 2});
  const Variable w = graph.variable("w", array<float>({1, 2, 3, 4}, {2, 2}));
  const Variable y = graph.setName(matmul(x, w) + graph.constant("b", array<float>({10, 20})), "y");
  graph.setName(sum(square(y)), "loss");
  return graph;
}

Tensor row() { return array<float>({1, -1}, {1, 2}); }

TEST(Graph, RunsForAnyBatchSizeAndReusesPlans) {
  const Graph graph = affine();
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_THAT(graph.run({{"x", row()}}, {"y"})["y"].toVector(), ElementsAre(8, 18));
    EXPECT_THAT(graph.run({{"x", counting({2, 2})}}, {"y"})[0].toVector(), ElementsAre(13, 24, 21, 36));
  }
  EXPECT_EQ(graph.traceCount(), 2);
  EXPECT_EQ(graph.result({{"x", row()}}).item(), 388);
  EXPECT_THAT(graph.run({{"x", row()}}).names(), ElementsAre("loss"));
  EXPECT_EQ(graph.result({{"y:0", row()}}).item(), 2);
}

TEST(Graph, GrowsAndRebindsAfterRunning) {
  Graph graph = affine();
  graph.bind("x", row());
  EXPECT_THAT(graph["y"].eval().toVector(), ElementsAre(8, 18));
  const Variable doubled = graph["y"] * 2;
  graph.bind("w", eye(2));
  EXPECT_THAT(doubled.eval().toVector(), ElementsAre(22, 38));
  graph.bind("b", zeros({2}));
  graph.array("w") *= 3;
  EXPECT_THAT(doubled.eval().toVector(), ElementsAre(6, -6));
  graph.convertToVariable("b");
  graph.convertToConstant("w");
  graph.array("b") += 1;
  EXPECT_THAT(graph.variables(), ElementsAre("b"));
  EXPECT_THAT(doubled.eval().toVector(), ElementsAre(8, -4));
}

TEST(Graph, SharesNoMemoryWithItsCaller) {
  Graph graph;
  const Tensor values = ones({2});
  const Variable total = graph.variable("v", values) + graph.constant("c", values) + values;
  values.assign(5);
  graph["v"].eval().assign(7);
  graph["c"].eval().assign(7);
  EXPECT_THAT(total.eval().toVector(), ElementsAre(3, 3));
}

TEST(Graph, KnowsShapesAsFarAsTheyAreFixed) {
  Graph graph;
  const Variable image = graph.placeholder("image", Float16, {-1, 3, -1, 9});
  const Variable features = convolution(image, ones({5, 3, 3, 3}, Float16));
  EXPECT_THAT(features.shape(), ElementsAre(-1, 5, -1, 7));
  EXPECT_EQ((features * 0.5).dtype(), Float16);
  EXPECT_THAT(argMax(mean(features, {2}), {1}).shape(), ElementsAre(-1, 7));
  EXPECT_THAT(split(features, 7, 3)[6].shape(), ElementsAre(-1, 5, -1, 1));
  EXPECT_THAT(matmul(graph.placeholder("any", Float32, {-1, -1}), ones({4, 3})).shape(), ElementsAre(-1, 3));

  const Unique distinct = uniqueWithCounts(graph.placeholder("ids", Int32, {4}));
  EXPECT_THAT(distinct.values.shape(), ElementsAre(-1));
  EXPECT_THAT(distinct.indices.shape(), ElementsAre(4));
  graph.bind("ids", array<int32_t>({7, 3, 7, 7}));
  EXPECT_THAT(distinct.counts.eval().toVector(), ElementsAre(3, 1));

  const Variable loose = relu(graph.placeholder("loose", Float32));
  EXPECT_THAT(errorOf([&] { loose.shape(); }), HasSubstr(R"(placeholder "loose" takes any rank)"));
}

TEST(Graph, ReportsMistakesWhereTheyAreMade) {
  Graph graph = affine();
  const std::string before = graph.summary();
  EXPECT_THAT(errorOf([&] { matmul(graph["w"], ones({3, 3})); }), AllOf(HasSubstr("matmul"), HasSubstr("[3, 3]")));
  EXPECT_EQ(graph.summary(), before);

  EXPECT_THAT(errorOf([&] { graph.run(); }), HasSubstr(R"(no array was given for placeholder "x")"));
  EXPECT_THAT(errorOf([&] { graph.run({{"x", ones({1, 3})}}); }), HasSubstr("takes float32[-1, 2], not float32[1, 3]"));
  EXPECT_THAT(errorOf([&] { graph.run({{"x", ones({1, 2}, Int32)}}); }), HasSubstr("not int32[1, 2]"));
  EXPECT_THAT(errorOf([&] { graph["los"]; }), HasSubstr(R"(Did you mean "loss")"));
  EXPECT_THAT(errorOf([&] { graph.bind("w", ones({3})); }), HasSubstr("takes float32[2, 2]"));
  EXPECT_THAT(errorOf([&] { graph.variable("w", ones({3})); }), HasSubstr("already has"));
  EXPECT_THAT(errorOf([&] { graph.placeholder("p", Float32, {-2}); }), HasSubstr(R"(placeholder "p")"));
  EXPECT_THAT(errorOf([&] { graph["w"] + affine()["w"]; }), HasSubstr("another graph"));

  graph.setName(graph["y"].reshape({4}), "flat");
  EXPECT_THAT(errorOf([&] { graph.result({{"x", row()}}); }), HasSubstr(R"(node "flat": reshape)"));
}

TEST(Graph, GivesGradients) {
  Graph graph = affine();
  // d loss / dy = 2 y = (16, 36)
  const ExecutionResult result = graph.gradients("loss", {{"x", row()}}, {"w", "x", "b", "y"});
  EXPECT_THAT(result["w"].toVector(), ElementsAre(16, 36, -16, -36));
  EXPECT_THAT(result["x"].toVector(), ElementsAre(88, 192));
  EXPECT_THAT(result["b"].toVector(), ElementsAre(16, 36));
  EXPECT_THAT(result["y"].toVector(), ElementsAre(16, 36));
  EXPECT_THAT(graph.gradients("loss", {{"x", row()}}).names(), ElementsAre("w"));
  EXPECT_THAT(errorOf([&] { gradients(graph["y"], {graph["w"]}); }), HasSubstr("needs a scalar"));
}

TEST(Graph, GradientsAreValuesWithGradientsOfTheirOwn) {
  Graph graph;
  const Variable x = graph.constant("x", scalar(2));
  const Variable alias = x.reshape({});
  const Variable y = alias * x * x;
  const Variable slope = gradients(y, {x})[0];
  EXPECT_EQ(slope.eval().item(), 12);
  EXPECT_EQ(gradients(slope * slope, {x})[0].eval().item(), 288);
  EXPECT_EQ(gradients(y, {alias})[0].eval().item(), 4);
}

TEST(Graph, RunsUnderItsOwnConfig) {
  Graph graph = affine();
  Profiler profiler;
  std::ostringstream log;
  graph.setExecutionConfig(ExecutionConfig{.threads = 1, .profiler = &profiler, .log = &log});
  graph.result({{"x", row()}});
  EXPECT_THAT(profiler.report(), HasSubstr("sum"));
  EXPECT_THAT(log.str(), HasSubstr("(float32[1, 2], float32[2, 2]) -> float32[1, 2]"));
  EXPECT_EQ(executionConfig().profiler, nullptr);
}

TEST(Graph, RunsOnManyThreadsAtOnce) {
  const Graph graph = affine();
  std::vector<std::jthread> threads;
  for (int rows = 1; rows <= 4; ++rows) {
    threads.emplace_back([&, rows] {
      for (int i = 0; i < 20; ++i) EXPECT_EQ(graph.result({{"x", tile(row(), {rows, 1})}}).item(), 388 * rows);
    });
  }
}

TEST(Graph, ListsItself) {
  Graph graph = affine();
  graph.setName(graph["loss"] * 2, "twice");
  EXPECT_THAT(graph.summary(),
              AllOf(HasSubstr("x         float32[-1, 2]  placeholder\n"),
                    HasSubstr("y         float32[-1, 2]  add(matmul_0, b)\n"),
                    HasSubstr("twice     float32[]       mul(loss, 2)\n"), HasSubstr("Outputs: twice")));
}

TEST(GraphFile, KeepsEverything) {
  Graph graph = affine();
  graph.bind("x", row());
  graph.setName(graph.variable("half", full({1}, 1.5, BFloat16)) * 0.5, "scaled");
  graph.setName(equal(graph.constant("words", array<std::string>({"é", "b"})), array<std::string>({"é"})), "same");
  graph.setName(gradients(graph["loss"], {graph["w"]})[0], "slope");
  graph.setName(patches(graph["y"].reshape({1, 1, -1}), {2}, {.padBefore = {1}}, -kInfinity), "windows");
  const Tensors state = whileLoop(
      {scalar(0, Int32), TensorArray(Float32, 1).handle()}, [](const Tensors& s) { return less(s[0], 2); },
      [&](const Tensors& s) { return Tensors{s[0] + 1, TensorArray(s[1]).write(s[0], graph["y"]).handle()}; });
  graph.setName(TensorArray(state[1]).concat(), "twice");
  graph.setOutputs({"scaled", "same", "slope", "windows", "twice"});

  const dl4cpp::test::Scratch scratch;
  graph.save(scratch / "graph.zip");
  ASSERT_TRUE(Graph::isGraphFile(scratch / "graph.zip"));
  const Graph loaded = Graph::load(scratch / "graph.zip");
  EXPECT_EQ(loaded.summary(), graph.summary());
  const ExecutionResult expected = graph.run();
  for (const auto& [name, tensor] : loaded.run().toMap()) EXPECT_TRUE(tensor.equals(expected[name])) << name;
  EXPECT_EQ(expected["scaled"].dtype(), BFloat16);
  EXPECT_THAT(expected["twice"].toVector(), ElementsAre(8, 18, 8, 18));
}

TEST(GraphFile, KeepsExtrasAndWritesNoneUnasked) {
  const dl4cpp::test::Scratch scratch;
  const auto file = scratch / "graph.zip";
  Graph graph = affine();
  graph.save(file);
  EXPECT_THAT(ZipReader(file).read("graph.json"), testing::Not(HasSubstr("extras")));
  EXPECT_TRUE(Graph::load(file).extras().isNull());

  graph.extras().set("classes", Node::list({"cat", "dog"}));
  graph.save(file);
  EXPECT_EQ(toJson(Graph::load(file).extras()), toJson(graph.extras()));
}

TEST(Graph, TellsWhatItKnowsOfAValueBeforeARun) {
  Graph graph = affine();
  graph.setName(abs(graph.placeholder("any", Int32)), "size");
  EXPECT_EQ(graph.dtypeOf("y"), Float32);
  EXPECT_EQ(graph.shapeOf("y"), Shape({-1, 2}));
  EXPECT_EQ(graph.shapeOf("w"), Shape({2, 2}));
  EXPECT_EQ(graph.dtypeOf("any"), Int32);
  EXPECT_EQ(graph.shapeOf("any"), std::nullopt);
  EXPECT_EQ(graph.dtypeOf("size"), std::nullopt);
}

/// What the file computes from its placeholder of shape [-1, 2, 4]. Enumerators are saved by number, so each is here.
Tensors formatOneOutputs(const Tensor& x) {
  const Tensor picks = array<int32_t>({1, 1, 0});
  const Tensor weights = counting({3, 2, 2});
  const Sliding sliding{.stride = {2}, .padBefore = {1}};
  Tensors outputs{variance(x, {2}, Estimate::Population, true),
                  argMin(x, {1}, false, Int16),
                  cumsum(x, 2, {.reversed = true}),
                  sort(x, 1, SortOrder::Descending),
                  topK(x, 2).values,
                  oneHot(argMax(x, {2}), 4, 1),
                  splitSizes(x.permute({2, 0, 1}), {1, -1}, 0)[1],
                  tile(repeat(x.slice(2, -1, 0, -2), 2, 1), {1, 1, 2}).reshape({-1}),
                  convolution(x, weights, {}, sliding),
                  averagePool(x, {2}, sliding, true),
                  layerNorm(x, ones({2}), {}, 1, 0.5),
                  attention(x, x, x, 2, {}, true),
                  whileLoop(
                      {x}, [](const Tensors& s) { return less(normMax(s[0]), 9); },
                      [](const Tensors& s) { return Tensors{s[0] * 2}; })[0]};
  for (const PadMode mode : {PadMode::Constant, PadMode::Reflect, PadMode::Symmetric}) {
    outputs.push_back(pad(x, {0, 0, 2}, {0, 1, 0}, mode, 7));
  }
  for (const ScatterMode mode : {ScatterMode::Update, ScatterMode::Add, ScatterMode::Sub, ScatterMode::Mul,
                                 ScatterMode::Div, ScatterMode::Min, ScatterMode::Max}) {
    outputs.push_back(scatter(x, picks, array<float>({0.5, -0.25, 0.75}), mode, 2));
  }
  for (const LossReduction reduction :
       {LossReduction::None, LossReduction::Sum, LossReduction::MeanByWeight, LossReduction::MeanByNonZeroCount}) {
    outputs.push_back(l1Loss(x, square(x), counting({4}), reduction));
  }
  return outputs;
}

// The file is never written again: every later version has to open it.
TEST(GraphFile, OpensFormatOne) {
  const Tensor x = sin(counting({3, 2, 4}));
  const ExecutionResult saved = Graph::load("tests/nd/fixtures/graph-format-1.zip").run({{"x", x}});
  const Tensors expected = formatOneOutputs(x);
  ASSERT_EQ(saved.size(), expected.size());
  for (int64_t i = 0; i < saved.size(); ++i) EXPECT_TRUE(areClose(saved[i], expected[i], 1e-5)) << saved.names()[i];
}

TEST(GraphFile, RefusesDamage) {
  const dl4cpp::test::Scratch scratch;
  const auto file = scratch / "graph.zip";
  affine().save(file);
  const std::string whole = readFile(file);
  const auto errorAfter = [&](const std::string& from, const std::string& to) {
    const ZipReader archive(file);
    std::vector<std::pair<std::string, std::string>> entries;
    for (const std::string& name : archive.names()) entries.emplace_back(name, archive.read(name));
    entries[0].second.replace(entries[0].second.find(from), from.size(), to);
    writeZip(scratch / "bad.zip", entries);
    return errorOf([&] { Graph::load(scratch / "bad.zip"); });
  };
  EXPECT_THAT(errorAfter("1", "2"), HasSubstr("format version 2"));
  EXPECT_THAT(errorAfter("\"matmul\"", "\"matmull\""), HasSubstr(R"(unknown op "matmull")"));
  EXPECT_THAT(errorAfter("\"w\"", "\"x\""), HasSubstr("already has"));
  EXPECT_THAT(errorAfter("arrays/1", "arrays/0"), HasSubstr("used twice"));
  EXPECT_THAT(errorAfter("[0,", "[9,"), HasSubstr("there is no value 9"));
  EXPECT_THAT(errorAfter("arrays/1", "arrays/9"), ::testing::StartsWith(str(scratch / "bad.zip", ": unknown entry")));
  EXPECT_THAT(errorOf([&] { Graph::load(scratch.write("cut.zip", whole.substr(0, whole.size() / 2))); }),
              HasSubstr("cut.zip"));
  EXPECT_FALSE(Graph::isGraphFile(scratch.write("text", "hello")));
}

TEST(ExecutionResult, ChecksWhatIsAskedFor) {
  const ExecutionResult result({{"t", ones({1})}, {"l", Tensors{ones({1}), ones({2})}}, {"a", Tensor()}});
  EXPECT_EQ(result.list(1).size(), 2);
  EXPECT_TRUE(result.isAbsent(-1));
  EXPECT_THAT(errorOf([&] { result["l"]; }), HasSubstr(R"("l" is a list, not a tensor)"));
  EXPECT_THAT(errorOf([&] { result.list("a"); }), HasSubstr(R"("a" is absent, not a list)"));
  EXPECT_THAT(errorOf([&] { result[3]; }), HasSubstr("no output 3"));
  EXPECT_THAT(errorOf([&] { result.toMap(); }), HasSubstr("is a list"));
  const ExecutionResult lists = ExecutionResult::fromListMap(result.toListMap());
  EXPECT_THAT(lists.names(), ElementsAre("a", "l", "t"));
  EXPECT_EQ(lists.list("t").size(), 1);
  EXPECT_FALSE(ExecutionResult::fromMap({{"a", Tensor()}}).toMap().at("a").defined());
}

}  // namespace
}  // namespace dl4cpp::nd::test
