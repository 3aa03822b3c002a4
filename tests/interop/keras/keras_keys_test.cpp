#include <gmock/gmock.h>

#include <highfive/H5File.hpp>

#include "dl4cpp/interop/keras.h"
#include "dl4cpp/nn/transfer_learning.h"
#include "interop/keras/fixtures.h"
#include "support/errors.h"

// Whatever a file says is followed or refused by name. Most of these tests change the fixture `fit_classifier`.
namespace dl4cpp::test::keras {
namespace {

using interop::importKeras;
using testing::AllOf;
using testing::HasSubstr;

constexpr size_t kConv = 1;
constexpr size_t kClasses = 5;

path classifier() { return fixtures("keras3") / "fit_classifier"; }
data::MultiDataSet batchOf(const path& folder) { return {arrays(folder, "in"), arrays(folder, "labels")}; }

void setInLayer(Node& model, size_t layer, const char* key, const char* json) {
  layersOf(model)[layer].find("config")->set(key, parseJson(json));
}

Node& compiled(Node& model) { return *model.find("compile_config"); }
Node& optimizerOf(Node& model) { return *compiled(model).find("optimizer")->find("config"); }

/// Checks that the changed model runs as before, and returns why it does not train.
std::string trainingErrorWith(const std::function<void(Node&)>& change) {
  const Scratch scratch;
  nn::ComputationGraph net = importKeras(withConfig(scratch, change));
  expectOutputs(net, classifier(), "out", 1e-5);
  return errorOf<UnsupportedError>([&] { net.fit(batchOf(classifier())); });
}

/// Unpacks a fixture, and lets `change` at its weights.
path withWeights(const Scratch& scratch, const std::function<void(HighFive::File&)>& change) {
  const ZipReader zip(classifier() / "model.keras");
  for (const std::string& name : zip.names()) scratch.write(path("model") / name, zip.read(name));
  HighFive::File file((scratch / "model/model.weights.h5").string(), HighFive::File::ReadWrite);
  change(file);
  return scratch / "model";
}

/// Imports a model without weights that has one layer, as `entry` gives it, on images of 4 x 4 x 2.
nn::ComputationGraph withOneLayer(const char* entry, const char* arguments = R"("kwargs": {})",
                                  const char* version = "3.16.0") {
  const Scratch scratch;
  scratch.write("metadata.json", str(R"({"keras_version": ")", version, "\"}"));
  scratch.write("config.json", str(R"({"class_name": "Functional", "config": {
      "input_layers": ["x", 0, 0], "output_layers": ["y", 0, 0], "layers": [
        {"name": "x", "class_name": "InputLayer", "config": {"batch_shape": [null, 4, 4, 2]}, "inbound_nodes": []},
        {"name": "y", )",
                                   entry, R"(, "inbound_nodes": [{)", arguments, R"(,
         "args": [{"class_name": "__keras_tensor__", "config": {"keras_history": ["x", 0, 0]}}]}]}]}})"));
  HighFive::File((scratch / "model.weights.h5").string(), HighFive::File::Truncate).flush();
  return importKeras(scratch.path());
}

TEST(KerasKeys, AKeyThatNoMapperReadsStopsTheImport) {
  const Scratch scratch;
  const path file = withConfig(scratch, [](Node& model) {
    setInLayer(model, kConv, "standardize_kernel", "true");
    setInLayer(model, kClasses, "groups", "3");
    layersOf(model)[kClasses].set("sharding", "rows");
    model.find("config")->set("temperature", 2);
  });
  EXPECT_THAT(errorOf<UnsupportedError>([&] { importKeras(file); }),
              AllOf(HasSubstr(R"(Conv2D with standardize_kernel=true, in "conv")"),
                    HasSubstr(R"(Dense with groups=3, in "classes")"), HasSubstr("Dense with sharding=rows"),
                    HasSubstr("Sequential with temperature=2, in the model")));
}

TEST(KerasKeys, NullAndHarmlessKeysStopNothing) {
  const Scratch scratch;
  const path file = withConfig(scratch, [](Node& model) {
    setInLayer(model, kConv, "standardize_kernel", "null");
    setInLayer(model, kConv, "scale_initializer", R"("ones")");
    setInLayer(model, kClasses, "groups", "1");
  });
  expectOutputs(importKeras(file), classifier(), "out", 1e-5);
}

TEST(KerasKeys, AnArgumentThatNoMapperReadsStopsTheImport) {
  const char* sum = R"("class_name": "Sum", "config": {"axis": 1})";
  EXPECT_EQ(withOneLayer(sum).outputSingle(nd::ones({1, 4, 4, 2})).toVector(), std::vector<double>(8, 4));
  EXPECT_THAT(errorOf([&] { withOneLayer(sum, R"("kwargs": {"where": [true, false]})"); }),
              HasSubstr(R"(ops.Sum with where, in "y")"));
}

TEST(KerasKeys, AnActivationOrAClassOfOnesOwnIsNotTakenForKerass) {
  const Scratch scratch;
  const path file = withConfig(scratch, [](Node& model) {
    setInLayer(model, kConv, "activation", R"({"class_name": "LeakyReLU", "config": {"ceiling": 3}})");
    layersOf(model)[kClasses].set("module", {});
    layersOf(model)[kClasses].set("registered_name", "mine>Dense");
  });
  EXPECT_THAT(errorOf([&] { importKeras(file); }), AllOf(HasSubstr("activation LeakyReLU"), HasSubstr("mine>Dense")));
}

TEST(KerasKeys, WeightsThatNoLayerTakesStopTheImport) {
  const Scratch scratch;
  const path folder = withWeights(
      scratch, [](HighFive::File& file) { file.createDataSet("layers/flatten/vars/0", std::vector<float>{1, 2}); });
  EXPECT_THAT(errorOf<UnsupportedError>([&] { importKeras(folder); }), HasSubstr("layers/flatten/vars/0"));
}

TEST(KerasKeys, WeightsAreFoundWhereWindowsAndOlderVersionsPutThem) {
  for (const std::string prefix : {"layers\\", "_layer_checkpoint_dependencies/", "_layer_checkpoint_dependencies\\"}) {
    const Scratch scratch;
    const path folder = withWeights(scratch, [&](HighFive::File& file) {
      for (const std::string& name : file.getGroup("layers").listObjectNames())
        file.rename("layers/" + name, prefix + name);
    });
    expectOutputs(importKeras(folder), classifier(), "out", 1e-5);
  }
}

TEST(KerasKeys, ALayersTrainingOptionStopsOnlyTraining) {
  const auto errorWith = [](size_t layer, const char* key, const char* json) {
    return trainingErrorWith([&](Node& model) { setInLayer(model, layer, key, json); });
  };
  EXPECT_THAT(errorWith(kClasses, "kernel_regularizer", R"({"class_name": "OrthogonalRegularizer", "config": {}})"),
              AllOf(HasSubstr(R"("classes")"), HasSubstr("kernel_regularizer=OrthogonalRegularizer")));
  EXPECT_THAT(errorWith(kConv, "kernel_regularizer", R"({"class_name": "L2", "config": {"l2": 1, "centre": 1}})"),
              HasSubstr("kernel_regularizer=L2"));
  EXPECT_THAT(errorWith(kConv, "bias_constraint", R"({"class_name": "Mine", "config": {}})"),
              HasSubstr("bias_constraint=Mine"));
  EXPECT_THAT(errorWith(kConv, "activity_regularizer", R"("mine")"), HasSubstr("activity_regularizer=mine"));
  EXPECT_THAT(errorWith(kConv, "lora_rank", "2"), HasSubstr("lora_rank=2"));
  EXPECT_THAT(errorWith(kConv, "stateful", "true"), HasSubstr("stateful=true"));
}

TEST(KerasKeys, SuchARefusalOutlastsAnotherUpdaterAndSavingButNotFreezing) {
  const Scratch scratch;
  importKeras(withConfig(scratch, [](Node& model) {
    setInLayer(model, kConv, "lora_rank", "2");
  })).save(scratch / "a.h5");
  const nn::ComputationGraph original = nn::ComputationGraph::load(scratch / "a.h5");
  const data::MultiDataSet batch = batchOf(classifier());
  EXPECT_THAT(errorOf([&] { nn::TransferLearning(original).updater(nn::Sgd()).build().fit(batch); }),
              HasSubstr("lora_rank"));

  nn::ComputationGraph net = nn::TransferLearning(original).freeze("conv").build();
  net.fit(batch);
  EXPECT_FALSE(net.getParam("classes_W").equals(original.getParam("classes_W")));
}

TEST(KerasKeys, ASettingOfCompileStopsOnlyTraining) {
  const auto withLoss = [](const char* json) {
    return trainingErrorWith([&](Node& model) { compiled(model).set("loss", parseJson(json)); });
  };
  const auto withOptimizer = [](const char* key, const char* json) {
    return trainingErrorWith([&](Node& model) { optimizerOf(model).set(key, parseJson(json)); });
  };
  EXPECT_THAT(trainingErrorWith([](Node& model) { compiled(model).set("curriculum", 3); }), HasSubstr("curriculum=3"));
  EXPECT_THAT(withLoss(R"({"class_name": "CategoricalCrossentropy", "config": {"reduction": null}})"),
              HasSubstr("reduction=None"));
  EXPECT_THAT(withLoss(R"({"class_name": "CategoricalCrossentropy", "config": {"gamma": 2}})"), HasSubstr("gamma=2"));
  EXPECT_THAT(withLoss(R"({"classes": "mse", "other": "mae"})"), HasSubstr(R"(for no output, "other")"));
  EXPECT_THAT(withOptimizer("dampening", "0.5"), HasSubstr("SGD with dampening=0.5"));
  EXPECT_THAT(withOptimizer("gradient_accumulation_steps", "4"), HasSubstr("gradient_accumulation_steps=4"));
  EXPECT_THAT(withOptimizer("learning_rate", R"({"class_name": "CosineDecay", "config": {"hold": 5}})"),
              HasSubstr("CosineDecay with hold=5"));
}

constexpr const char* kDropsExamples =
    R"("class_name": "Dropout", "config": {"trainable": true, "rate": 0.5, "noise_shape": [null, 1, 1, 1]})";

/// Checks that each example is all 0 or all 2, and that both occur.
void expectWholeExamplesDropped(const nd::Tensor& y) {
  const nd::Tensor lowest = nd::min(y, {1, 2, 3});
  EXPECT_TRUE(lowest.equals(nd::max(y, {1, 2, 3})));
  EXPECT_THAT(lowest.toVector(),
              AllOf(testing::Each(testing::AnyOf(0, 2)), testing::Contains(0), testing::Contains(2)));
}

TEST(KerasKeys, DropoutFollowsItsNoiseShape) {
  expectWholeExamplesDropped(withOneLayer(kDropsExamples).feedForward({nd::ones({32, 4, 4, 2})}, {}, true).at("y"));
}

TEST(KerasKeys, TheTrainingArgumentHoldsInTheVersionsThatObeyIt) {
  const nd::Tensor x = nd::ones({32, 4, 4, 2});
  const char* always = R"("kwargs": {"training": true})";
  expectWholeExamplesDropped(withOneLayer(kDropsExamples, always).outputSingle(x));
  EXPECT_TRUE(withOneLayer(kDropsExamples, always, "3.15.1").outputSingle(x).equals(x));
}

}  // namespace
}  // namespace dl4cpp::test::keras
