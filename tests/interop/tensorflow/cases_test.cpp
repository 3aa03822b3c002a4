// Every case of cases.py against what TensorFlow gave for it.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/tensorflow.h"
#include "dl4cpp/nd/npy.h"
#include "nd/tensors.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "tensorflow/mapper.h"
#include "tensorflow/support_check.h"

namespace dl4cpp::interop::tensorflow {
namespace {

using testing::HasSubstr;

constexpr const char* kCases = "tests/interop/tensorflow/fixtures/cases.pb";

struct Case {
  NamedTensors results;
  NamedTensors gradients;
  NamedTensors inputs;
};

class TensorFlowCases : public testing::Test {
 protected:
  TensorFlowCases() {
    for (const auto& [name, array] : readNpz("tests/interop/tensorflow/fixtures/cases.npz")) {
      Case& entry = cases[name.substr(0, name.find('/'))];
      (name.find("/out") != std::string::npos ? entry.results : entry.gradients)[name] = array;
    }
    for (const std::string& name : graph.constants()) {
      const size_t slash = name.find('/');
      if (name.find("/in") == slash && name.find_first_not_of("0123456789", slash + 3) == std::string::npos) {
        cases.at(name.substr(0, slash)).inputs[name] = graph.array(name);
      }
    }
  }

  void forEachCase(const std::function<void(const std::string&, const Case&)>& check) const {
    for (const auto& [name, entry] : cases) {
      try {
        check(name, entry);
      } catch (const Error& error) {
        ADD_FAILURE() << name << ": " << error.what();
      }
    }
  }

  static Graph::Names namesOf(const NamedTensors& tensors) {
    Graph::Names names;
    for (const auto& [name, tensor] : tensors) names.push_back(name);
    return names;
  }

  static void expectSame(const ExecutionResult& actual, const NamedTensors& expected) {
    for (const auto& [name, wanted] : expected) {
      const DataType dtype = wanted.dtype();
      const double tolerance = isHalf(dtype) ? 2e-3 : dtype == DataType::Float32 ? 2e-5 : isFloating(dtype) ? 1e-12 : 0;
      EXPECT_EQ(toString(actual[name].dtype()), toString(dtype)) << name;
      EXPECT_TRUE(nd::test::areClose(actual[name], wanted, tolerance)) << name;
    }
  }

  Graph graph = importTensorFlow(kCases);
  std::map<std::string, Case> cases;
};

TEST_F(TensorFlowCases, GiveTensorFlowsResultsFromFeeds) {
  forEachCase(
      [&](const std::string&, const Case& c) { expectSame(graph.run(c.inputs, namesOf(c.results)), c.results); });
}

TEST_F(TensorFlowCases, GiveTensorFlowsResultsFromConstantsOnceSavedAndLoaded) {
  const dl4cpp::test::Scratch scratch;
  graph.save(scratch / "graph.zip");
  const Graph loaded = Graph::load(scratch / "graph.zip");
  forEachCase([&](const std::string&, const Case& c) { expectSame(loaded.run({}, namesOf(c.results)), c.results); });
}

TEST_F(TensorFlowCases, GiveTensorFlowsGradients) {
  forEachCase([&](const std::string& name, const Case& c) {
    if (c.gradients.empty()) return;
    const Tensor& first = c.results.at(name + "/out0");
    const Tensor weights = sin((positions(first.size()) + 1).castTo(first.dtype())).reshape(first.shape());
    graph.setName(sum(graph[name + "/out0"] * weights), name + "/loss");
    expectSame(graph.gradients(name + "/loss", c.inputs, namesOf(c.gradients)), c.gradients);
  });
}

TEST_F(TensorFlowCases, NetworksAndCountedLoopsCompileToOnePlan) {
  for (const std::string name : {"small_network", "recurrence_frames", "recurrence_functions"}) {
    const int64_t before = graph.traceCount();
    for (int run = 0; run < 2; ++run) graph.run(cases[name].inputs, {name + "/out0"});
    EXPECT_EQ(graph.traceCount(), before + 1) << name;
  }
}

TEST_F(TensorFlowCases, BiasesBatchNormsAndRelusFoldIntoTheirLayers) {
  const NamedTensors image{*cases["small_network"].inputs.begin()};
  graph.run(image, {"small_network/out0"});
  Profiler profiler;
  graph.setExecutionConfig(ExecutionConfig{.profiler = &profiler});
  graph.run(image, {"small_network/out0"});
  EXPECT_THAT(profiler.report(), testing::AllOf(HasSubstr("convolution"), HasSubstr("max_pool"), HasSubstr("linear")));
  EXPECT_THAT(profiler.report(), testing::Not(testing::ContainsRegex("add|mul|relu|patches")));
}

TEST_F(TensorFlowCases, ALoopTooLongToUnrollRefusesAGradient) {
  graph.setName(sum(graph["long_loop/out0"]), "loss");
  EXPECT_THAT(dl4cpp::test::errorOf([&] { graph.gradients("loss", {}, {"long_loop/in0"}); }), HasSubstr("no gradient"));
}

TEST_F(TensorFlowCases, AssertionsAreChecked) {
  for (const std::string name : {"checks_frames", "checks_functions"}) {
    const auto errorFor = [&](float value) {
      return dl4cpp::test::errorOf([&] { graph.run({{name + "/in0", full({3}, value)}}, {name + "/out0"}); });
    };
    EXPECT_THAT(errorFor(2), HasSubstr("assertion failed"));
    EXPECT_THAT(errorFor(-HUGE_VALF), HasSubstr("NaN or infinity"));
  }
}

TEST(TensorFlowOps, EachHasACase) {
  const GraphDef def = parseGraphDef(readFile(kCases), kCases);
  std::set<std::string, std::less<>> used{"TopK", "TensorArrayCloseV3"};  // import_test.cpp has these.
  for (const NodeDef& node : def.main.nodes) used.insert(node.op);
  for (const auto& [name, function] : def.library) {
    for (const NodeDef& node : function.nodes) used.insert(node.op);
  }
  for (const Mapper* mapper : allMappers()) EXPECT_TRUE(used.contains(mapper->name)) << mapper->name;
}

/// Set DL4CPP_UPDATE_DOCS to bring the page up to date.
TEST(TensorFlowOps, TheManualListsThemAll) {
  std::set<std::string_view> names(structuralOps().begin(), structuralOps().end());
  for (const Mapper* mapper : allMappers()) names.insert(mapper->name);
  std::string list = str("There are ", names.size(), ".\n\n| | Ops |\n|---|---|");
  for (char initial = 0; const std::string_view name : names) {
    list += name[0] == initial ? ", " : str(initial == 0 ? "" : " |", "\n| ", name[0], " | ");
    list += name;
    initial = name[0];
  }
  const std::string page = readFile("docs/tensorflow.md");
  const std::string heading = "## Supported ops\n\n";
  const std::string current = str(page.substr(0, page.find(heading)), heading, list, " |\n");
  if (std::getenv("DL4CPP_UPDATE_DOCS") != nullptr) writeFile("docs/tensorflow.md", current);
  EXPECT_TRUE(readFile("docs/tensorflow.md") == current) << "run this test with DL4CPP_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace dl4cpp::interop::tensorflow
