#include "dl4cpp/c_api.h"

#include <dlpack/dlpack.h>
#include <gmock/gmock.h>

#include <array>

#include "dl4cpp/nd/npy.h"
#include "dl4cpp/run/run.h"
#include "support/unpacked.h"

namespace dl4cpp::run {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Handle = std::unique_ptr<dl4cpp_model, void (*)(dl4cpp_model*)>;

Handle opened(const std::filesystem::path& path) {
  dl4cpp_model* model = nullptr;
  EXPECT_EQ(dl4cpp_model_open(path.c_str(), &model), DL4CPP_OK) << dl4cpp_last_error();
  return {model, dl4cpp_model_free};
}

/// Makes a call whose last argument receives JSON.
Node jsonOf(auto call, auto... arguments) {
  char* text = nullptr;
  if (call(arguments..., &text) != DL4CPP_OK) throw Error(dl4cpp_last_error());
  const std::unique_ptr<char, void (*)(char*)> owner(text, dl4cpp_text_free);
  return parseJson(text);
}

TEST(CApi, ImagesAndTextsGetPyTorchsAnswers) {
  const std::filesystem::path models = test::pretrainedModels();
  const std::string image = readFile(models / "vit/1.png");
  const Node seen = jsonOf(dl4cpp_predict_image, opened(models / "vit").get(), image.data(), image.size());
  EXPECT_NEAR(seen.items().at(0).at("probability_dog").asDouble(), nd::readNpy(models / "vit/expected.npy").at({1, 1}),
              1e-5);
  const Node read =
      jsonOf(dl4cpp_predict_text, opened(models / "bert").get(), "The cat sat on the mat, and it didn't move.");
  EXPECT_NEAR(read.items().at(0).at("probability_dog").asDouble(), nd::readNpy(models / "bert/expected.npy").at({0, 1}),
              1e-5);
}

TEST(CApi, ACancelledRunResumesAndItsModelOpensFromBytes) {
  const test::Scratch scratch;
  const auto cancel = [](const dl4cpp_progress* progress, void* /*context*/) -> int32_t {
    return progress->epochs_done > 2;
  };
  const std::string folder = scratch / "run";
  ASSERT_EQ(dl4cpp_train("configs/iris.yaml", folder.c_str(), 0, cancel, nullptr, nullptr), DL4CPP_CANCELLED);
  ASSERT_EQ(dl4cpp_train("configs/iris.yaml", folder.c_str(), 0, nullptr, nullptr, nullptr), DL4CPP_BAD_INPUT);
  ASSERT_EQ(dl4cpp_train("configs/iris.yaml", folder.c_str(), 1, nullptr, nullptr, nullptr), DL4CPP_OK);

  const char* row = R"({"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2})";
  const data::Predictions expected =
      train(Config::read("configs/iris.yaml")).model.predict(rowsFromJson(parseJson(row)));
  Model::open(folder).save(scratch / "run/model.onnx");
  for (const char* name : {"run/model.h5", "run/model.onnx"}) {
    const std::string bytes = readFile(scratch / name);
    dl4cpp_model* model = nullptr;
    ASSERT_EQ(dl4cpp_model_open_bytes(bytes.data(), bytes.size(), &model), DL4CPP_OK) << dl4cpp_last_error();
    const Handle owner(model, dl4cpp_model_free);
    ASSERT_EQ(dl4cpp_model_set_threads(model, 1), DL4CPP_OK);
    EXPECT_NEAR(jsonOf(dl4cpp_predict_rows, model, row).items().at(0).at("probability_setosa").asDouble(),
                expected[0].probability, 1e-6);
    EXPECT_EQ(jsonOf(dl4cpp_model_signature, model).at("outputs").items().at(0).at("classes").size(), 3);
  }
}

TEST(CApi, FailuresAreAStatusAndAMessage) {
  dl4cpp_model* model = nullptr;
  EXPECT_EQ(dl4cpp_model_open_bytes("nothing", 7, &model), DL4CPP_BAD_INPUT);
  EXPECT_THAT(dl4cpp_last_error(), StartsWith("<bytes>"));
  EXPECT_EQ(dl4cpp_model_open(nullptr, &model), DL4CPP_BAD_INPUT);
  EXPECT_THAT(dl4cpp_last_error(), HasSubstr("\"path\" is null"));
  EXPECT_EQ(model, nullptr);
  dl4cpp_tensor* tensor = nullptr;
  const int64_t size = -1;
  EXPECT_EQ(dl4cpp_tensor_create("float32", 1, &size, "", &tensor), DL4CPP_BAD_INPUT);
  EXPECT_EQ(dl4cpp_tensor_create("string", 0, nullptr, "", &tensor), DL4CPP_UNSUPPORTED);
  EXPECT_EQ(dl4cpp_tensor_create("float", 0, nullptr, "", &tensor), DL4CPP_BAD_INPUT);
}

TEST(CApi, TensorsRunAndPassThroughDlpack) {
  const test::Scratch scratch;
  nn::ComputationGraph network(nn::GraphConfig::fromYaml(
      "model: {inputs: {x: {type: feed_forward, size: 3}}, layers: [{type: dense, n_out: 1, activation: identity}]}"));
  network.setParams(nd::ones({4}));
  network.save(scratch / "sum.h5");
  const Handle model = opened(scratch / "sum.h5");

  // These are two rows, column by column.
  std::array<float, 6> values{1, 10, 2, 20, 3, 30};
  std::array<int64_t, 2> shape{2, 3};
  std::array<int64_t, 2> strides{1, 2};
  int deleted = 0;
  DLManagedTensorVersioned given{{1, 0},
                                 &deleted,
                                 [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); },
                                 0,
                                 {values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), strides.data(), 0}};
  std::array<dl4cpp_tensor*, 2> inputs{};
  ASSERT_EQ(dl4cpp_tensor_from_dlpack(&given, inputs.data()), DL4CPP_OK);
  ASSERT_EQ(dl4cpp_tensor_create("float32", 2, shape.data(), dl4cpp_tensor_values(inputs[0]), &inputs[1]), DL4CPP_OK);
  for (dl4cpp_tensor* input : inputs) {
    dl4cpp_tensor* output = nullptr;
    ASSERT_EQ(dl4cpp_run(model.get(), 1, nullptr, &input, 1, nullptr, &output), DL4CPP_OK) << dl4cpp_last_error();
    EXPECT_STREQ(dl4cpp_tensor_dtype(output), "float32");
    EXPECT_THAT(nd::Shape(dl4cpp_tensor_shape(output), dl4cpp_tensor_shape(output) + dl4cpp_tensor_rank(output)),
                ElementsAre(2, 1));
    DLManagedTensorVersioned* view = nullptr;
    ASSERT_EQ(dl4cpp_tensor_to_dlpack(output, &view), DL4CPP_OK);
    dl4cpp_tensor_free(output);
    dl4cpp_tensor_free(input);
    const auto* sums = static_cast<const float*>(view->dl_tensor.data);
    EXPECT_THAT(std::vector(sums, sums + 2), ElementsAre(7, 61));
    view->deleter(view);
  }
  given.dl_tensor.device.device_type = kDLCUDA;
  EXPECT_EQ(dl4cpp_tensor_from_dlpack(&given, inputs.data()), DL4CPP_UNSUPPORTED);
  EXPECT_EQ(deleted, 2);
}

}  // namespace
}  // namespace dl4cpp::run
