#include "tensorflow/attributes.h"

#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/interop/tensorflow.h"
#include "interop/tensorflow/text_graphs.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "tensorflow/graph_def.h"
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

using dl4cpp::test::errorOf;
using nd::test::kInfinity;
using nd::test::kNaN;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string placeholder(const std::string& name, const std::string& type = "DT_FLOAT") {
  return node(name, "Placeholder", {}, attr("dtype", "type: " + type));
}

TEST(TensorFlowAttributes, OneThatIsNotKnownStopsTheLoadWhateverItsValue) {
  for (const char* value : {"b: true", "list { }", "list { s: 'Relu' }", "shape { unknown_rank: true }"}) {
    const std::string text = placeholder("x") + node("y", "Neg", {"x"}, attr("fused_ops", value));
    EXPECT_THAT(errorOf<UnsupportedError>([&] { imported(text); }),
                HasSubstr(R"(attribute "fused_ops" of Neg, in "y")"));
  }
  EXPECT_THAT(errorOf([] { imported(placeholder("x") + node("y", "Relu", {"x"}, attr("alpha", "f: 1"))); }),
              HasSubstr(R"("alpha" of Relu)"));
  EXPECT_THAT(errorOf([] { imported(placeholder("x") + node("y", "Neg", {"x"}, attr("_kernel", "s: 'mine'"))); }),
              HasSubstr("_kernel"));
  EXPECT_NO_THROW(imported(placeholder("x") + node("y", "Neg", {"x"}, attr("_class", "list { s: 'loc:@x' }"))));
}

/// A mapper that reads an attribute throws if it is of the wrong kind, and no attribute of TensorFlow's is a subgraph.
TEST(TensorFlowAttributes, MappersReadAllThatTheTableSaysTheyDo) {
  const char* file = "tests/interop/tensorflow/fixtures/cases.pb";
  const GraphDef def = parseGraphDef(readFile(file), file);
  const Graph graph = importTensorFlow(file);
  const auto isObeyed = [&](const NodeDef& source, std::string_view attribute) {
    Tensors inputs;
    for (const std::string& input : source.inputs) {
      if (!input.starts_with('^')) inputs.push_back(graph[input].eval());
    }
    const Mapper& mapper = *findMapper(source.op);
    if (std::ssize(inputs) < mapper.inputs) inputs.push_back(graph.array("random#seed"));
    try {
      mapper.expand(inputs, source.attributes.with({attribute, std::shared_ptr<const Subgraph>()}));
    } catch (const Error& error) {
      return std::string_view(error.what()).find(attribute) != std::string_view::npos;
    }
    return false;
  };

  // The importer itself reads the first two. The others matter only for an error or for inputs that no case has.
  const std::set<std::string_view> elsewhere{"num_partitions", "num_split", "message", "resize_if_index_out_of_bounds"};
  for (const auto& [op, attribute] : readAttributes()) {
    if (findMapper(op) == nullptr || elsewhere.contains(attribute)) continue;
    std::vector<const NodeDef*> nodes;
    for (const NodeDef& source : def.main.nodes) {
      if (source.op == op && graph.contains(source.name)) nodes.push_back(&source);
    }
    const auto obeys = [&](const NodeDef* source) { return isObeyed(*source, attribute); };
    EXPECT_TRUE(nodes.empty() || std::ranges::any_of(nodes, obeys)) << op << " does not read " << attribute;
  }
}

TEST(TensorFlowAttributes, BadIndicesAreIgnoredOnRequest) {
  const auto result = [](const std::string& op, const std::vector<std::string>& inputs, const std::string& policy) {
    const Graph graph = imported(placeholder("x") + placeholder("at", "DT_INT32") + placeholder("new") +
                                 node("y", op, inputs, attr("bad_indices_policy", "s: '" + policy + "'")));
    return graph
        .result({{"x", nd::test::counting({2, 2}) + 1},
                 {"at", array<int32_t>({1, 0, 0, 2, -1, 0}, {3, 2})},
                 {"new", array<float>({10, 20, 30})}})
        .toVector();
  };
  EXPECT_THAT(result("GatherNd", {"x", "at"}, "IGNORE"), ElementsAre(3, 0, 0));
  EXPECT_THAT(result("TensorScatterAdd", {"x", "at", "new"}, "IGNORE"), ElementsAre(1, 2, 13, 4));
  EXPECT_THAT(errorOf([&] { result("GatherNd", {"x", "at"}, "ERROR"); }), HasSubstr("out of range"));
}

TEST(TensorFlowAttributes, ACustomGradientStopsOnlyGradients) {
  const std::string custom =
      attr("T", "list { type: DT_FLOAT type: DT_FLOAT }") + attr("_gradient_op_type", "s: 'Mine'");
  const NamedTensors feeds{{"x", scalar(0)}};
  const Graph reversal = imported(placeholder("x") + node("y", "IdentityN", {"x", "x"}, custom));
  EXPECT_EQ(reversal.run({{"x", scalar(2)}}, {"y"})[0].item(), 2);
  EXPECT_THAT(errorOf([&] { reversal.gradients("y", feeds, {"x"}); }),
              AllOf(HasSubstr("_gradient_op_type"), HasSubstr("Mine")));

  const Graph silu = imported(placeholder("x") + node("gate", "Sigmoid", {"x"}) +
                              node("product", "Mul", {"x", "gate"}) + node("y", "IdentityN", {"product", "x"}, custom));
  EXPECT_EQ(silu.gradients("y", feeds, {"x"})[0].item(), 0.5);
}

TEST(TensorFlowConventions, ArgMaxAndArgMinPassOverNaN) {
  const auto positions = [](const std::string& op) {
    const Tensor x = array<double>({1, kNaN, 3, kNaN, 3, 1, kNaN, kNaN, kNaN, kNaN, -kInfinity, kNaN}, {4, 3});
    return imported(placeholder("x", "DT_DOUBLE") + placeholder("axis", "DT_INT32") + node("y", op, {"x", "axis"}))
        .result({{"x", x}, {"axis", scalar(1, DataType::Int32)}})
        .toVector();
  };
  EXPECT_THAT(positions("ArgMax"), ElementsAre(2, 1, 0, 0));
  EXPECT_THAT(positions("ArgMin"), ElementsAre(0, 2, 0, 1));
}

TEST(TensorFlowConventions, WhatFreezingALoopLeavesBehindIsNoInput) {
  const Graph graph = imported(placeholder("x") + placeholder("unused_control_flow_input", "DT_VARIANT") +
                               placeholder("unused_control_flow_input_1") + node("y", "Neg", {"x"}));
  EXPECT_THAT(graph.placeholders(), ElementsAre("x"));
}

}  // namespace
}  // namespace dl4cpp::interop::tensorflow
