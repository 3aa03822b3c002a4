#include <gmock/gmock.h>

#include <sstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/tensorflow.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/graph_trainer.h"
#include "interop/tensorflow/text_graphs.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::interop {
namespace {

using dl4cpp::test::errorOf;
using nd::test::areClose;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::filesystem::path kFixtures = "tests/interop/tensorflow/fixtures";

std::string constant(const std::string& name, const std::string& tensor) {
  return node(name, "Const", {}, attr("value", "tensor { " + tensor + " }"));
}

std::string floats(const std::string& name, int64_t size, const std::string& values) {
  return constant(name, str("dtype: DT_FLOAT tensor_shape { dim { size: ", size, " } } ", values));
}

std::string integers(const std::string& name, int64_t size, const std::string& value) {
  return constant(name, str("dtype: DT_INT32 tensor_shape { dim { size: ", size, " } } int_val: ", value));
}

/// `x`, with one pixel.
std::string image(int64_t channels) {
  const std::string one = "dim { size: 1 } ";
  return constant("x", str("dtype: DT_FLOAT tensor_shape { ", one, one, one, "dim { size: ", channels, " } }"));
}

/// A function of one argument that passes it through `op` so many times.
std::string function(const std::string& name, const std::string& op, int times) {
  std::string text =
      str("library { function { signature { name: '", name, "' input_arg { name: 'n0' } output_arg { name: 'y' } } ");
  for (int i = 0; i < times; ++i) text += node(str('n', i + 1), op, {str('n', i)}, "", "node_def");
  return text + str("ret { key: 'y' value: 'n", times, ":y:0' } } }\n");
}

std::string functions(int count, int callsEach) {
  std::string text = function("f0", "Neg", 1);
  for (int i = 1; i < count; ++i) text += function(str('f', i), str('f', i - 1), callsEach);
  for (size_t at = 0; (at = text.find("}\nlibrary {")) != std::string::npos;) text.erase(at, 11);
  return floats("x", 1, "float_val: 2") + node("y", str('f', count - 1), {"x"}) + text;
}

TEST(TensorFlowImport, ReadsBinaryAndTextFromFilesAndStreams) {
  const auto recorded = nd::readNpz(kFixtures / "mlp.npz");
  std::string fromWindows = "\xEF\xBB\xBF# An MLP\r\n\r\n";
  for (const char letter : readFile(kFixtures / "mlp.pbtxt")) fromWindows += letter == '\n' ? "\r\n" : str(letter);
  for (const nd::Graph& graph : {importTensorFlow(kFixtures / "mlp.pb"), importTensorFlow(kFixtures / "mlp.pbtxt"),
                                 imported(readFile(kFixtures / "mlp.pb")), imported(fromWindows)}) {
    EXPECT_THAT(graph.placeholders(), ElementsAre("input"));
    EXPECT_THAT(graph.outputs(), ElementsAre("Identity"));
    EXPECT_THAT(graph["output:0"].shape(), ElementsAre(-1, 3));
    EXPECT_TRUE(areClose(graph.result({{"input", recorded.at("input")}}), recorded.at("output"), 1e-6));
  }
}

TEST(TensorFlowImport, AByteOrderMarkDecidesTheEncodingOfText) {
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char letter : floats("x", 1, "float_val: 3") + node("y", "Neg", {"x"})) {
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  EXPECT_EQ(imported(little).result().item(), -3);
  EXPECT_EQ(imported(big).result().item(), -3);
}

TEST(TensorFlowImport, ErrorsCarryTheirPlace) {
  const dl4cpp::test::Scratch scratch;
  const auto placeOfError = [&](const std::string& text) {
    try {
      importTensorFlow(scratch.write("graph.pbtxt", text));
    } catch (const InputError& error) {
      EXPECT_EQ(error.place().file, scratch / "graph.pbtxt");
      return error.place();
    }
    return Place();
  };
  const Place syntax = placeOfError("node {\n  name: 7\n}");
  EXPECT_EQ(syntax.line, 2);
  EXPECT_EQ(syntax.column, 9);
  EXPECT_EQ(placeOfError(node("a", "Neg", {"b"})).name, "a");
}

TEST(TensorFlowImport, TellsItsFilesByTheirContent) {
  const dl4cpp::test::Scratch scratch;
  EXPECT_TRUE(isTensorFlowModel(kFixtures / "mlp.pb"));
  EXPECT_TRUE(isTensorFlowModel(kFixtures / "mlp.pbtxt"));
  EXPECT_FALSE(isTensorFlowModel(kFixtures / "mlp.npz"));
  EXPECT_FALSE(isTensorFlowModel(scratch.write("run.yaml", "\n\n\nnodes: {seed: 1}\n")));
  scratch.write("saved/saved_model.pb", "\x08\x01\x12\x01x");
  EXPECT_TRUE(isTensorFlowModel(scratch / "saved"));
  EXPECT_THAT(errorOf([&] { importTensorFlow(scratch / "saved"); }), HasSubstr("saved_model.pb is cut short"));
}

TEST(TensorFlowImport, AGraphThatAnEarlierReleaseSavedStillRuns) {
  const auto recorded = nd::readNpz(kFixtures / "mlp.npz");
  const nd::Graph graph = nd::Graph::load(kFixtures / "mlp-saved-by-0.1.zip");
  EXPECT_TRUE(areClose(graph.result({{"input", recorded.at("input")}}), recorded.at("output"), 1e-6));
}

TEST(TensorFlowImport, FineTunesOnceConstantsAreVariables) {
  nd::Graph graph = importTensorFlow(kFixtures / "mlp.pb");
  for (const std::string& name : graph.constants()) graph.convertToVariable(name);
  graph.setName(nd::mcxentLoss(graph["output"], graph.placeholder("labels", nd::DataType::Float32, {-1, 3})), "loss");
  nn::GraphTrainer trainer(graph,
                           {.loss = "loss", .updater = nn::Adam(0.1), .features = {"input"}, .labels = {"labels"}});
  const nd::Tensor x = nd::readNpz(kFixtures / "mlp.npz").at("input");
  const nd::Tensor classes = nd::array<int64_t>({0, 1, 2, 1, 0});
  const data::DataSet batch(x, nd::oneHot(classes, 3));
  EXPECT_GT(trainer.fit(batch), 0.5);
  for (int step = 0; step < 60; ++step) trainer.fit(batch);
  EXPECT_LT(trainer.fit(batch), 0.05);
  EXPECT_TRUE(nd::argMax(graph.result({{"input", x}}), {1}).equals(classes));
}

TEST(TensorFlowImport, FollowsTheHabitsOfOldGraphs) {
  const std::string three = constant("three", "dtype: DT_INT32 tensor_shape {} int_val: 3");
  const nd::Graph graph =
      imported(node("top", "TopK", {"x", "^close"}, attr("k", "i: 1")) +
               node("unfed", "Placeholder", {}, attr("dtype", "type: DT_BOOL")) +
               node("x", "Placeholder", {}, attr("dtype", "type: DT_FLOAT") + attr("shape", "shape {}")) + three +
               node("array", "TensorArrayV3", {"three"}, attr("dtype", "type: DT_FLOAT")) +
               node("close", "TensorArrayCloseV3", {"array"}));
  EXPECT_THAT(graph.placeholders(), ElementsAre("x", "unfed"));
  EXPECT_THAT(graph.outputs(), ElementsAre("top", "top:1"));
  EXPECT_THAT(graph.run({{"x", nd::array<float>({4, 9, 2})}}, {"top", "close"})["top"].toVector(), ElementsAre(9));
}

TEST(TensorFlowImport, RandomOpsDrawAfreshInEveryNodeAndRun) {
  const nd::Graph graph = imported(constant("shape", "dtype: DT_INT32 tensor_shape { dim { size: 1 } } int_val: 8") +
                                   node("a", "RandomUniform", {"shape"}, attr("dtype", "type: DT_BFLOAT16")) +
                                   node("b", "RandomUniform", {"shape"}, attr("dtype", "type: DT_BFLOAT16")));
  const nd::ExecutionResult first = graph.run();
  EXPECT_EQ(first["a"].dtype(), nd::DataType::BFloat16);
  EXPECT_FALSE(first["a"].equals(first["b"]));
  EXPECT_FALSE(first["a"].equals(graph.run()["a"]));
}

TEST(TensorFlowImport, ListsAllThatIsUnsupportedAtOnce) {
  const std::string text = floats("x", 1, "") + node("fine", "Neg", {"x"}) + node("a", "FFT", {"x"}) +
                           node("b", "FFT", {"x"}) + node("weights", "VariableV2") +
                           node("c", "Cast", {"x"}, attr("DstT", "type: DT_COMPLEX64")) +
                           node("q", "Placeholder", {}, attr("dtype", "type: DT_QINT8")) + node("call", "f", {"q"}) +
                           function("f", "PyFunc", 1);
  EXPECT_THAT(errorOf<UnsupportedError>([&] { imported(text); }),
              AllOf(HasSubstr(R"(op FFT, in "a", "b")"), HasSubstr(R"(dtype DT_COMPLEX64, in "c")"),
                    HasSubstr(R"(dtype DT_QINT8, in "q")"), HasSubstr(R"(op PyFunc, in "n1" of function "f")"),
                    HasSubstr("Freeze it"), Not(HasSubstr("fine"))));
  EXPECT_EQ(imported(text, {"fine:0"}).result().item(), 0);
}

TEST(TensorFlowImport, RefusesMalformedGraphs) {
  const std::string x = floats("x", 1, "");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a TensorFlow GraphDef"},
      {"\x89PNG\r\n", "not a TensorFlow GraphDef"},
      {"node {\n name: 'x'\n op: ", "<stream>:3:"},
      {x + x, R"(two nodes are named "x")"},
      {node("a", "Neg", {"b"}), R"(node "a": there is no node named "b")"},
      {x + node("a", "Neg", {"x:1"}), R"(node "x" has no output 1)"},
      {x + node("a", "Neg", {"x:-1"}), "number of an output"},
      {x + node("a", "AddV2", {"x"}), "AddV2 cannot take 1 inputs"},
      {node("a", "Neg", {"b"}) + node("b", "Neg", {"a"}), "cycle"},
      {x + node("a", "Neg", {"x", "^a"}), "cycle"},
      {x + node("a", "Exit", {"x"}), "does not follow"},
      {x + node("m", "Merge", {"x", "n"}) + node("n", "NextIteration", {"m"}), "one Enter with one NextIteration"},
      {x + node("e", "Enter", {"x"}), "no frame_name"},
      {x + node("a", "f", {"x"}) + function("f", "f", 1), "calls itself"},
      {x + node("a", "While", {"x"}, attr("body", "func { name: 'g' }")), R"(no function named "g")"},
      {functions(40, 1), "nested past the limit of 16"},
      {functions(12, 10), "limit of 500000 nodes"},
      {floats("x", 1LL << 40, "float_val: 1 float_val: 2"), "the constants are past the limit"},
      {floats("x", -5, ""), R"(node "x")"},
      {floats("x", 2, "tensor_content: 'abc'"), "3 bytes for float32[2]"},
      {floats("x", 1, "float_val: [1, 2]"), "2 values for float32[1]"},
      {image(1'000'000) + node("a", "LRN", {"x"}, attr("depth_radius", "i: 900000")), "past the limit of 20000"},
      {image(1) + integers("n", 2, "16000000") + node("a", "ResizeArea", {"x", "n"}), "not the size of an image"},
      {x + node("a", "Unpack", {"x"}, attr("num", "i: 9000000000")), "every call and output written out"},
      {constant("n", "dtype: DT_INT64 tensor_shape { dim { size: 2 } } int64_val: 100000000") + x +
           node("a", "Fill", {"n", "x"}) + node("b", "L2Loss", {"a"}),
       R"(node "a": tf.Fill: float32[100000000, 100000000] is past the limit)"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(errorOf([&] { imported(text).run(); }), HasSubstr(message));
  EXPECT_EQ(imported(functions(3, 3)).result().item(), -2);
}

TEST(TensorFlowImport, SurvivesEveryTruncationAndAFlipOfEveryByte) {
  const std::string bytes = readFile(kFixtures / "mlp.pb");
  const nd::NamedTensors feeds{{"input", nd::ones({2, 4})}};
  size_t refused = 0;
  for (size_t place = 0; place < bytes.size(); ++place) {
    std::string flipped = bytes;
    flipped[place] = static_cast<char>(flipped[place] ^ (1 << place % 8));
    for (const std::string& damaged : {bytes.substr(0, place), flipped}) {
      try {
        imported(damaged).run(feeds);
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, bytes.size());
  EXPECT_THAT(errorOf([&] { imported(bytes.substr(0, 300)); }), HasSubstr("cut short"));
}

TEST(TensorFlowImport, TakesAChainLongerThanTheStack) {
  std::string text;
  for (int i = 30'000; i > 0; --i) text += node(str('n', i), "Identity", {str('n', i - 1)});
  EXPECT_EQ(imported(text + floats("n0", 1, "float_val: 3")).result().item(), 3);
}

}  // namespace
}  // namespace dl4cpp::interop
