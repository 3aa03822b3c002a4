#include "dl4cpp/interop/keras.h"

#include <gmock/gmock.h>

#include <highfive/H5File.hpp>

#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/nn/transfer_learning.h"
#include "interop/keras/fixtures.h"
#include "keras/table.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::test::keras {
namespace {

using interop::importKeras;
using testing::AllOf;
using testing::HasSubstr;

/// Runs `check` on each case that has the file `needed`, from each version and in each format.
void forEachModel(const std::vector<path>& sets, const char* needed, size_t atLeast,
                  const std::function<void(const path&, const path&)>& check) {
  size_t count = 0;
  for (const path& set : sets) {
    for (const auto& folder : std::filesystem::directory_iterator(set)) {
      if (!exists(folder.path() / needed)) continue;
      ++count;
      for (const char* file : {"model.h5", "model.keras"}) {
        if (!exists(folder.path() / file)) continue;
        SCOPED_TRACE(str(set.filename(), '/', folder.path().filename(), '/', file));
        EXPECT_NO_THROW(check(folder.path() / file, folder.path()));
      }
    }
  }
  EXPECT_GE(count, atLeast);
}

std::vector<path> bothVersions() { return {fixtures("keras2"), fixtures("keras3")}; }

/// make.py can write any number of these to a folder, which the variable then names.
std::vector<path> randomModels() {
  const char* folder = std::getenv("DL4CPP_KERAS_CASES");
  return {folder != nullptr ? path(folder) : fixtures("random")};
}

void expectKerasOutputs(const path& file, const path& folder) {
  EXPECT_TRUE(interop::isKerasModel(file));
  expectOutputs(importKeras(file), folder, "out", 1e-5);
}

void expectKerasTraining(nn::ComputationGraph net, const path& folder) {
  const data::MultiDataSet batch{arrays(folder, "in"), arrays(folder, "labels")};
  for (const double expected : nd::readNpy(folder / "scores.npy").toVector()) {
    net.fit(batch);
    ASSERT_NEAR(net.score(), expected, 1e-4 * std::abs(expected)) << "at step " << net.progress().iteration;
  }
  expectOutputs(net, folder, "trained", 1e-4);
}

TEST(Keras, GivesKerasOutputs) { forEachModel(bothVersions(), "out0.npy", 62, expectKerasOutputs); }

TEST(Keras, GivesKerasOutputsOnRandomModels) { forEachModel(randomModels(), "out0.npy", 2, expectKerasOutputs); }

TEST(Keras, SavesAsADl4cppModel) {
  const Scratch scratch;
  for (const auto& folder : std::filesystem::directory_iterator(fixtures("keras3"))) {
    SCOPED_TRACE(folder.path().filename());
    importKeras(folder.path() / "model.keras").save(scratch / "model.h5");
    EXPECT_FALSE(interop::isKerasModel(scratch / "model.h5"));
    expectOutputs(nn::ComputationGraph::load(scratch / "model.h5"), folder.path(), "out", 1e-5);
  }
}

TEST(Keras, TrainsAsKerasDoes) {
  forEachModel(bothVersions(), "scores.npy", 12,
               [](const path& file, const path& folder) { expectKerasTraining(importKeras(file), folder); });
}

// Going through a file shows that every setting is saved.
TEST(Keras, TrainsAsKerasDoesOnRandomModels) {
  const Scratch scratch;
  forEachModel(randomModels(), "scores.npy", 2, [&](const path& file, const path& folder) {
    importKeras(file).save(scratch / "model.h5");
    expectKerasTraining(nn::ComputationGraph::load(scratch / "model.h5"), folder);
  });
}

TEST(Keras, KeepsNamesForTransferLearning) {
  const path folder = fixtures("keras3") / "fit_classifier";
  const nn::ComputationGraph original = importKeras(folder / "model.keras");
  EXPECT_EQ(original.config().model.inputs[0].first, "image");
  nn::ComputationGraph net =
      nn::TransferLearning(original).setFeatureExtractor("features").nOutReplace("classes", 2).build();
  const data::MultiDataSet batch{arrays(folder, "in"), {nd::oneHot(nd::array<int64_t>({0, 1, 1}), 2)}};
  const double before = net.score(batch);
  for (int step = 0; step < 10; ++step) net.fit(batch);
  EXPECT_LT(net.score(batch), before);
  for (const char* name : {"conv_W", "norm_mean"}) EXPECT_TRUE(net.getParam(name).equals(original.getParam(name)));
}

TEST(Keras, OpensAnUnpackedArchive) {
  const path folder = fixtures("keras3") / "nested_and_shared";
  const Scratch scratch;
  const ZipReader zip(folder / "model.keras");
  for (const std::string& name : zip.names()) scratch.write(name, zip.read(name));
  EXPECT_TRUE(interop::isKerasModel(scratch.path()));
  expectOutputs(importKeras(scratch.path()), folder, "out", 1e-5);
}

TEST(Keras, NamesEverythingThatIsMissingAtOnce) {
  EXPECT_THAT(errorOf<UnsupportedError>([] { importKeras(fixtures("refused") / "missing.h5"); }),
              AllOf(HasSubstr(R"(Lambda, in "twice", "top/more")"), HasSubstr(R"(activation sparsemax, in "top/head")"),
                    HasSubstr(R"(UpSampling2D with interpolation=bicubic, in "up")")));
}

TEST(Keras, RunsButDoesNotTrainWithAnUnknownLossOrOptimizer) {
  const data::MultiDataSet batch{{nd::ones({1, 3})}, {nd::ones({1, 2})}};
  for (const auto& [file, missing] : {std::pair{"lion.keras", "the optimizer Lion"}, {"dice.h5", "the loss Dice"}}) {
    nn::ComputationGraph net = importKeras(fixtures("refused") / file);
    EXPECT_EQ(net.output(batch.features)[0].shape(), (nd::Shape{1, 2}));
    EXPECT_THAT(errorOf([&] { net.fit(batch); }), HasSubstr(missing));
  }
}

TEST(Keras, RefusesBadFiles) {
  const Named<const char*> cases{
      {"external_link.h5", "is a link"},
      {"soft_link.h5", "is a link"},
      {"external_storage.h5", "outside the file"},
      {"virtual_storage.h5", "outside the file"},
      {"plugin.h5", "filter other than gzip"},
      {"huge_array.h5", "does not hold that many values"},
      {"wrong_shape.h5", R"(layer "first": its weights do not fit)"},
      {"cycle.h5", "round in a circle"},
      {"only.weights.h5", "only weights"},
  };
  for (const auto& [name, message] : cases) {
    const path file = fixtures("refused") / name;
    EXPECT_TRUE(interop::isKerasModel(file)) << name;
    EXPECT_THAT(errorOf([&] { importKeras(file); }), AllOf(HasSubstr(name), HasSubstr(message)));
  }
}

TEST(Keras, RefusesFilesThatAreCutShort) {
  const Scratch scratch;
  for (const char* name : {"model.h5", "model.keras"}) {
    const std::string whole = readFile(fixtures("keras3") / "fit_classifier" / name);
    for (const size_t size : {size_t{9}, whole.size() / 3, whole.size() - 1}) {
      EXPECT_THAT(errorOf([&] { importKeras(scratch.write(name, whole.substr(0, size))); }), HasSubstr("cut short"));
    }
  }
}

TEST(Keras, RefusesAbsurdConfigs) {
  const Scratch scratch;
  const auto errorWith = [&](const std::function<void(Node&)>& change) {
    return errorOf([&] { importKeras(withConfig(scratch, change)); });
  };
  const auto setting = [&](size_t layer, const char* key, const char* json) {
    return errorWith([&](Node& model) { layersOf(model)[layer].find("config")->set(key, parseJson(json)); });
  };
  EXPECT_THAT(setting(0, "batch_shape", "[null, 1000000, 1000000, 2]"), HasSubstr(R"(input "image": shape)"));
  EXPECT_THAT(setting(0, "batch_shape", "[null, -5, 5, 2]"), HasSubstr("is not possible"));
  EXPECT_THAT(setting(1, "filters", "1000000000000"), HasSubstr(R"(layer "conv")"));
  EXPECT_THAT(setting(1, "strides", "[0, 0]"), HasSubstr(R"(layer "conv")"));
  EXPECT_THAT(setting(5, "units", R"("many")"), HasSubstr(R"(layer "classes")"));
  EXPECT_THAT(errorWith([](Node& model) { layersOf(model)[5].set("module", "my_layers"); }),
              HasSubstr("my_layers.Dense"));
  EXPECT_THAT(errorWith([](Node& model) { model.set("class_name", "MyModel"); }), HasSubstr("Python code"));

  // Each level calls the one inside it twice, which makes 2^20 calls in all.
  const auto doubling = [](Node& model) {
    std::string inner = R"("class_name": "Identity", "config": {"trainable": true})";
    for (int level = 0; level < 20; ++level) {
      inner = str(R"("class_name": "Functional", "config": {"input_layers": ["x", 0, 0], "output_layers": ["x", 0, 0],
          "layers": [{"name": "x", "class_name": "InputLayer", "config": {}, "inbound_nodes": []},
                     {"name": "inner", "inbound_nodes": [{"args": []}, {"args": []}], )",
                  inner, "}]}");
    }
    model = parseJson(str('{', inner, '}'));
  };
  EXPECT_THAT(errorWith(doubling), HasSubstr("more than 10000 connections"));
}

TEST(Keras, RmsNormalizationFollowsItsFormula) {
  const Scratch scratch;
  // Examples have 2 steps of 3 features, and the scale is 1, 2, 3 and so on.
  const auto imported = [&](const char* options, const std::vector<size_t>& sizes) {
    scratch.write("m/metadata.json", R"({"keras_version": "3.10.0"})");
    scratch.write("m/config.json", str(R"({"class_name": "Sequential", "config": {"name": "s", "layers": [
        {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 2, 3]}},
        {"module": "keras.layers", "class_name": "RMSNormalization",
         "config": {"name": "norm", "trainable": true, "epsilon": 0.5)",
                                       options, "}}]}}"));
    const std::vector<float> scale{1, 2, 3, 4, 5, 6};
    HighFive::File((scratch / "m/model.weights.h5").string(), HighFive::File::Truncate)
        .createDataSet<float>("layers/rms_normalization/vars/0", HighFive::DataSpace(sizes))
        .write_raw(scale.data());
    return importKeras(scratch / "m");
  };
  const std::vector<float> x{1, -2, 3, 0.5, 4, -1};
  const auto expectOver = [&](size_t count, const nn::ComputationGraph& net) {
    const std::vector<double> y = net.output(nd::Tensors{nd::array(x, {1, 2, 3})})[0].toVector();
    ASSERT_EQ(y.size(), x.size());
    for (size_t i = 0; i < x.size(); ++i) {
      const float* group = &x[i - i % count];
      const double meanSquare = std::inner_product(group, group + count, group, 0.0) / static_cast<double>(count);
      EXPECT_NEAR(y[i], x[i] / std::sqrt(meanSquare + 0.5) * static_cast<double>(1 + i % count), 1e-5) << i;
    }
  };
  expectOver(3, imported(R"(, "axis": -1)", {3}));
  expectOver(6, imported(R"(, "axis": [-2, -1])", {2, 3}));
  EXPECT_THAT(errorOf([&] { imported(R"(, "axis": [1])", {2}); }), HasSubstr("other than the last"));
  EXPECT_THAT(errorOf([&] { imported("", {3}); }), HasSubstr("custom layer"));
}

TEST(Keras, ReadsTheBareNaNAndInfinityThatPythonWrites) {
  const Node read = interop::keras::parseConfig(R"({"a": [NaN, -Infinity, Infinity], "b \"NaN": "NaN, Infinity"})", "");
  const std::vector<double> numbers = interop::keras::arrayOf(read.at("a")).toVector();
  EXPECT_THAT(numbers, testing::ElementsAre(testing::IsNan(), -HUGE_VAL, HUGE_VAL));
  EXPECT_EQ(read.at("b \"NaN").asString(), "NaN, Infinity");
}

TEST(Keras, TheManualListsTheTable) {
  const path page = "docs/keras.md";
  const std::string heading = "## Supported layers\n\n";
  const std::string text = readFile(page);
  ASSERT_THAT(text, HasSubstr(heading));
  const std::string current = text.substr(0, text.find(heading)) + heading + interop::keras::supportedLayers();
  if (std::getenv("DL4CPP_UPDATE_DOCS") != nullptr) writeFile(page, current);
  EXPECT_TRUE(readFile(page) == current) << "Run this test with DL4CPP_UPDATE_DOCS=1.";
}

}  // namespace
}  // namespace dl4cpp::test::keras
