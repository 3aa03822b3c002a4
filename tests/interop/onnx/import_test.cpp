#include <gmock/gmock.h>

#include <onnx/defs/parser.h>

#include <set>

#include "dl4cpp/interop/graph_network.h"
#include "dl4cpp/interop/onnx.h"
#include "dl4cpp/nd/internal/graph_parts.h"
#include "dl4cpp/nd/internal/recording.h"
#include "dl4cpp/nd/npy.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/unpacked.h"

namespace dl4cpp::interop {
namespace {

namespace fs = std::filesystem;
using nd::test::areClose;
using test::errorOf;
using test::onnxCases;
using testing::AllOf;
using testing::HasSubstr;

nd::NamedTensors arraysIn(const fs::path& folder) {
  nd::NamedTensors arrays;
  for (const fs::path& file : fs::directory_iterator(folder)) arrays[file.stem().string()] = nd::readNpy(file);
  return arrays;
}

::onnx::ModelProto parsed(const std::string& graph, int opset = 18) {
  ::onnx::ModelProto model;
  const std::string text = str("<ir_version: 9, opset_import: [\"\" : ", opset, ", \"own\" : 1]> ", graph);
  const auto status = ::onnx::OnnxParser::Parse(model, text.c_str());
  EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
  return model;
}

nd::Graph graphOf(const std::string& graph, int opset = 18) {
  return decodeOnnx(parsed(graph, opset).SerializeAsString());
}

constexpr const char* kDraws =
    R"(g (float[1000, 2] x) => (float[] a, float[] b, float[] c, float[] d, float[] e, int32[] f) {
  a = RandomNormal <shape = [4000], mean = 3.0> ()
  b = RandomNormalLike <scale = 2.0> (x)
  c = RandomUniform <shape = [4000], low = 1.0, high = 2.0> ()
  d = RandomUniformLike (x)
  e = Bernoulli (x)
  logs = Log (x)
  f = Multinomial <sample_size = 4> (logs) })";

TEST(Onnx, EveryOpAgreesWithOnnxRuntimeAlsoOnceSaved) {
  const test::Scratch scratch;
  std::set<std::string_view> seen;
  const auto note = [&](const nd::Graph& graph) {
    for (const std::string& output : graph.outputs()) {
      for (const nd::GraphNode& node : nd::nodesBehind(graph, output)) seen.insert(node.op->name);
    }
  };
  for (const fs::path& folder : fs::directory_iterator(onnxCases())) {
    SCOPED_TRACE(folder.filename().string());
    try {
      importOnnx(folder / "model.onnx").save(scratch / "graph.zip");
      const nd::Graph graph = nd::Graph::load(scratch / "graph.zip");
      const nd::ExecutionResult results = graph.run(arraysIn(folder / "inputs"));
      for (const auto& [name, expected] : arraysIn(folder / "outputs")) {
        EXPECT_EQ(toString(results[name].dtype()), toString(expected.dtype())) << name;
        EXPECT_TRUE(areClose(results[name], expected, nd::isHalf(expected.dtype()) ? 1e-3 : 2e-5)) << name;
      }
      note(graph);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
  note(graphOf(kDraws));
  for (const nd::Op* op : nd::registeredOps())
    EXPECT_TRUE(!op->name.starts_with("onnx.") || seen.contains(op->name)) << op->name << " has no case";
}

TEST(Onnx, DrawsHaveTheirDistributionsAndChange) {
  const nd::Graph graph = graphOf(kDraws);
  const nd::NamedTensors feeds{{"x", nd::array<float>({0.25, 0.75}).broadcastTo({1000, 2})}};
  const nd::ExecutionResult drawn = graph.run(feeds);
  for (const auto& [name, mean] : {std::pair("a", 3.0), {"b", 0}, {"c", 1.5}, {"d", 0.5}, {"e", 0.5}, {"f", 0.75}})
    EXPECT_NEAR(nd::mean(drawn[name].castTo(nd::DataType::Float64)).item(), mean, 0.2) << name;
  EXPECT_NEAR(nd::standardDeviation(drawn["b"]).item(), 2, 0.2);
  EXPECT_FALSE(graph.run(feeds)["a"].equals(drawn["a"]));
}

TEST(Onnx, AttentionLayerNormAndGeluTakeTheFusedOps) {
  const nd::Graph graph = importOnnx(onnxCases() / "transformer/model.onnx");
  const auto body = [&](nd::Tracer& tracer, const nd::Tensors& x) { return graph.trace(tracer, {{"x", x[0]}}, {"y"}); };
  std::vector<std::string> ops;
  for (const nd::Recording::Node& node : nd::record(body, {{nd::DataType::Int64, {3, 9}}}).nodes)
    ops.emplace_back(node.op->name);
  EXPECT_THAT(ops, testing::IsSupersetOf({"attend", "layer_norm", "gelu", "linear"}));
  EXPECT_THAT(ops, testing::Each(testing::Not(testing::AnyOf("softmax", "erf", "matrix_product"))));
}

TEST(Onnx, AnOldOpsetIsConverted) {
  const nd::Graph graph =
      graphOf("g (float[2, 3] x, float[3] b) => (float[2, 3] y) { y = Add <broadcast = 1> (x, b) }", 6);
  EXPECT_EQ(graph.result({{"x", nd::ones({2, 3})}, {"b", nd::test::counting({3})}}).toVector(),
            (std::vector<double>{1, 2, 3, 1, 2, 3}));
}

TEST(Onnx, OneErrorListsAllThatIsMissingUnlessNoOutputNeedsIt) {
  const std::string bytes = parsed(R"(g (float[2] x) => (float[2] a, float[2] b, float[2] c) {
    fine = Relu (x)
    a = own.Magic (fine)
    b = Cast <to = 17> (x)
    c = StringConcat (x, x) })",
                                   20)
                                .SerializeAsString();
  EXPECT_THAT(errorOf<UnsupportedError>([&] { decodeOnnx(bytes); }),
              AllOf(HasSubstr("op own.Magic, in \"a\""), HasSubstr("dtype FLOAT8E4M3FN, in \"b\""),
                    HasSubstr("op StringConcat")));
  EXPECT_EQ(decodeOnnx(bytes, {"fine"}).result({{"x", nd::array<float>({-1, 2})}}).toVector(),
            (std::vector<double>{0, 2}));
}

TEST(Onnx, DamagedAndOversizedModelsAreRefused) {
  EXPECT_THAT(errorOf([] { decodeOnnx(readFile(onnxCases() / "pictures/model.onnx").substr(0, 400)); }),
              HasSubstr("damaged"));
  EXPECT_THAT(errorOf([] { graphOf("g (float[2] x) => (float[2] y) { y = Relu (z) }"); }), HasSubstr("gives \"z\""));
  EXPECT_THAT(errorOf([] { graphOf("g (float[2] x) => (float[2] y) { y = Relu <slope = 1> (x) }"); }),
              HasSubstr("slope"));
  EXPECT_THAT(errorOf([] { graphOf("g (float[2] x) => (float[2] y) { y = Relu (x) }", 99); }), HasSubstr("opset 99"));

  std::string calls = "g (float[2] x) => (float[2] y) { y = own.F0 (x) }";
  for (int i = 0; i < 12; ++i) {
    const std::string next = str("own.F", i + 1);
    calls += str(R"(<domain: "own", opset_import: ["own" : 1]> F)", i, " (a) => (e) { b = ", next, " (a) c = ", next,
                 " (b) d = ", next, " (c) e = ", next, " (d) }");
  }
  EXPECT_THAT(errorOf([&] { graphOf(calls); }), HasSubstr("past the limit of 500000 nodes"));
}

TEST(Onnx, ExternalDataMustLieInsideTheFolder) {
  const test::Scratch scratch;
  const std::vector<float> values{0, 3, 4};
  for (const char* file : {"model/data/w.bin", "secret.bin"})
    scratch.write(file, {reinterpret_cast<const char*>(values.data()), 12});
  fs::create_symlink(scratch / "secret.bin", scratch / "model/link.bin");
  const auto open = [&](const std::string& location, const char* offset = "4") {
    ::onnx::ModelProto model = parsed("g () => (float[2] y) <float[2] w = {0, 0}> { y = Neg (w) }");
    ::onnx::TensorProto& tensor = *model.mutable_graph()->mutable_initializer(0);
    tensor.set_data_location(::onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair("location", location), {"offset", offset}}) {
      ::onnx::StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return importOnnx(scratch.write("model/model.onnx", model.SerializeAsString()));
  };
  EXPECT_EQ(open("data/w.bin").result().toVector(), (std::vector<double>{-3, -4}));
  EXPECT_THAT(errorOf([&] { open("data/w.bin", "8"); }), HasSubstr("too short"));
  for (const std::string& outside :
       {std::string("../secret.bin"), std::string("link.bin"), (scratch / "secret.bin").string()})
    EXPECT_THAT(errorOf([&] { open(outside); }), HasSubstr("no file inside the model's folder"));
}

TEST(Onnx, AGraphOfOneBatchSizeBecomesANetworkForAny) {
  const nd::Graph graph =
      graphOf(R"(g (float[2, 2] x) => (float[2, 1] y) <float[2, 1] w = {1, 10}, int64[2] shape = {2, 2}> {
    same = Reshape (x, shape)
    y = MatMul (same, w) })");
  const nn::ComputationGraph network = networkOf(graph, {"y"});
  EXPECT_EQ(network.numParams(), 2);
  EXPECT_EQ(network.outputSingle(nd::test::counting({3, 2})).toVector(), (std::vector<double>{10, 32, 54}));
}

}  // namespace
}  // namespace dl4cpp::interop
