// The tiny models, and what PyTorch gave for them, come from tests/interop/hugging_face/make_fixtures.py.
#include <gmock/gmock.h>

#include "dl4cpp/interop/hugging_face.h"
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
using test::pretrainedModels;
using testing::HasSubstr;

data::Examples examplesOf(const fs::path& folder) {
  if (exists(folder / "texts.csv")) return folder / "texts.csv";
  data::Images images;
  for (const char* name : {"0.png", "1.png", "2.png"}) images.push_back({.encoded = readFile(folder / name)});
  return images;
}

nd::Tensor answersOf(const Model& model, const data::Examples& examples) {
  nd::Tensors rows;
  for (const data::Prediction& prediction : model.predict(examples))
    rows.push_back(nd::array(prediction.probabilities.empty() ? prediction.amounts : prediction.probabilities));
  return nd::stack(rows);
}

TEST(Pretrained, EachFamilyAnswersRawExamplesAsPyTorchDoesAlsoOnceSavedOrExported) {
  const test::Scratch scratch;
  for (const char* family : {"resnet", "timm", "vit", "bert", "distilbert", "sentences"}) {
    const fs::path folder = pretrainedModels() / family;
    const Model model = Model::open(folder);
    EXPECT_THAT(model.summary(), HasSubstr(exists(folder / "texts.csv") ? "subwords" : "image.loader"));
    model.save(scratch / "model.h5");
    model.saveOnnx(scratch / "model.onnx", {.bare = exists(folder / "texts.csv")});
    for (const Model& own : {model, Model::open(scratch / "model.h5"), Model::open(scratch / "model.onnx")})
      EXPECT_TRUE(areClose(answersOf(own, examplesOf(folder)), nd::readNpy(folder / "expected.npy"), 1e-5)) << family;
  }
  EXPECT_THAT(Model::open(pretrainedModels() / "vit").signature().outputs[0].classes,
              testing::ElementsAre("cat", "dog", "cat (2)"));
}

TEST(Pretrained, EachFamilyHasPyTorchsGradients) {
  for (const std::string family : {"resnet", "timm", "vit", "bert", "distilbert", "gpt2"}) {
    const fs::path folder = pretrainedModels() / family;
    nn::ComputationGraph network = interop::importHuggingFace(folder);
    const nd::Tensor labels = nd::readNpy(folder / "labels.npy");
    data::MultiDataSet batch;
    if (family == "gpt2") {
      batch.features = {nd::readNpy(folder / "ids.npy")};
      batch.labels = {labels.expandDims(1)};
      EXPECT_TRUE(
          areClose(network.outputSingle(batch.features[0]).transpose(), nd::readNpy(folder / "expected.npy"), 1e-6));
    } else {
      batch = network.preprocessing()->open(examplesOf(folder), {.labels = false}).batches->next();
      batch.labels = {nd::oneHot(labels, 3)};
    }
    network.computeGradientAndScore(batch);
    const nn::NamedTensors gradients = network.gradientTable();
    const nn::ComputationGraph expected = interop::importHuggingFace(folder / "gradients");
    for (const auto& [name, values] : expected.paramTable()) {
      if (name.ends_with("_mean") || name.ends_with("_var")) continue;
      EXPECT_TRUE(areClose(gradients.at(name), values, 1e-4)) << family << ": " << name;
    }
  }
}

TEST(Pretrained, TokenizersAgreeWithTheTokenizersLibrary) {
  for (const std::string family : {"bert", "distilbert", "gpt2"}) {
    const data::Subwords subwords(readJson(pretrainedModels() / family / "tokenizer.json"));
    for (const auto& [text, ids] :
         fromNode<std::vector<std::array<Node, 2>>>(readJson(pretrainedModels() / family / "tokens.json"))) {
      EXPECT_EQ(subwords.encode(text.asString()), fromNode<data::Subwords::Ids>(ids))
          << family << ": " << text.asString();
      std::string decoded;
      for (const int32_t id : subwords.encode(text.asString())) decoded += subwords.decode(id);
      EXPECT_TRUE(family != "gpt2" || decoded == text.asString()) << decoded;
    }
  }
}

TEST(Pretrained, GenerationFollowsPyTorchAndItsOptions) {
  const fs::path folder = pretrainedModels() / "gpt2";
  const Model model = Model::open(folder);
  std::string expected;
  for (const int32_t id : fromNode<data::Subwords::Ids>(readJson(folder / "written.json")))
    expected += model.signature().inputs[0].subwords->decode(id);
  // The text goes on past the model's 24 positions.
  std::string streamed;
  const std::string greedy =
      generate(model, "The cat sat",
               {.maxTokens = 30, .temperature = 0, .onText = [&](std::string_view text) { streamed += text; }});
  EXPECT_THAT(greedy, testing::StartsWith(expected));
  EXPECT_EQ(streamed, greedy);
  EXPECT_EQ(generate(model, "The cat sat", {.maxTokens = 30, .topK = 1}), greedy);
  EXPECT_EQ(generate(model, "The cat sat", {.maxTokens = 30, .topP = 1e-6}), greedy);
  EXPECT_EQ(generate(model, "", {.maxTokens = 6, .seed = 1}), generate(model, "", {.maxTokens = 6, .seed = 1}));
  EXPECT_NE(generate(model, "", {.maxTokens = 6, .seed = 1}), generate(model, "", {.maxTokens = 6, .seed = 2}));
  EXPECT_THAT(errorOf([] { generate(Model::open(pretrainedModels() / "bert"), "a"); }), HasSubstr("cannot write"));
}

TEST(Pretrained, PicklesDamagedWeightsAndUnknownSettingsAreRefused) {
  const test::Scratch scratch;
  fs::copy(pretrainedModels() / "bert", scratch / "bert");
  const auto refusal = [&] { return errorOf([&] { Model::open(scratch / "bert"); }); };
  const std::string weights = readFile(scratch / "bert/model.safetensors");
  scratch.write("bert/model.safetensors", weights.substr(0, weights.size() - 40));
  EXPECT_THAT(refusal(), HasSubstr("beyond the end of the file"));
  scratch.write("bert/model.safetensors", std::string(64, '\xff'));
  EXPECT_THAT(refusal(), HasSubstr("damaged"));
  fs::rename(scratch / "bert/model.safetensors", scratch / "bert/pytorch_model.bin");
  EXPECT_THAT(refusal(), HasSubstr("pickle"));
  scratch.write("bert/model.safetensors", weights);
  Node config = readJson(scratch / "bert/config.json");
  config.set("position_embedding_type", "relative_key");
  scratch.write("bert/config.json", toJson(config));
  EXPECT_THAT(refusal(), HasSubstr("position_embedding_type"));
  scratch.write("bert/config.json", R"({"model_type": "llama"})");
  EXPECT_THAT(refusal(), HasSubstr("bert, distilbert, gpt2, resnet, timm, vit"));
}

}  // namespace
}  // namespace dl4cpp::run
