#include <gmock/gmock.h>

#include <random>

#include "dl4cpp/interop/dl4j.h"
#include "interop/dl4j/fixture.h"
#include "support/errors.h"

namespace dl4cpp::interop {
namespace {

using test::Dl4jFixture;
using test::edited;
using test::errorOf;
using test::replaced;
using testing::AllOf;
using testing::HasSubstr;

std::string refusalOf(const std::filesystem::path& file) {
  return errorOf([&] { importDl4j(file); });
}

TEST(Dl4jImport, TellsItsFilesByContent) {
  const Dl4jFixture fixture("dense");
  EXPECT_TRUE(isDl4jModel(fixture.scratch().write("model.bin", readFile(fixture.model()))));
  EXPECT_FALSE(isDl4jModel(fixture.scratch().write("text.zip", "seed: 1")));
  EXPECT_FALSE(isDl4jModel(fixture.scratch().write("cut.zip", readFile(fixture.model()).substr(0, 100))));
  EXPECT_FALSE(isDl4jModel(fixture.scratch().path()));
  EXPECT_FALSE(isDl4jModel(edited(fixture, "configuration.json", [](std::string& json) { json.clear(); })));
}

TEST(Dl4jImport, InfersInputTypes) {
  using nn::InputType;
  using nn::kUnknown;
  const auto typeOf = [](const std::string& name) {
    return importDl4j(Dl4jFixture(name).model()).config().model.inputs.at(0).second;
  };
  EXPECT_EQ(typeOf("dense"), InputType::feedForward(3));
  EXPECT_EQ(typeOf("time_distributed"), InputType::recurrent(2));
  EXPECT_EQ(typeOf("conv2d"), InputType::convolutional(kUnknown, kUnknown, 2));
  EXPECT_EQ(typeOf("lenet"), InputType::convolutional(5, 4, 1));
  EXPECT_TRUE(typeOf("nhwc").channelsLast);
}

TEST(Dl4jImport, TakesInputTypesFromTheCaller) {
  const Dl4jFixture fixture("conv2d");
  const auto net = importDl4j(fixture.model(), {nn::InputType::convolutional(5, 4, 2)});
  EXPECT_EQ(net.layers().back().output, nn::InputType::convolutional(3, 3, 3));
  EXPECT_THAT(errorOf([&] { importDl4j(fixture.model(), nn::InputTypes(2)); }), HasSubstr("2 input types"));
}

TEST(Dl4jImport, NamesLayersAsDl4jDoes) {
  const auto net = importDl4j(Dl4jFixture("lenet").model());
  std::vector<std::string> names;
  for (const nn::LayerInfo& layer : net.layers()) names.push_back(layer.name);
  EXPECT_THAT(names, testing::ElementsAre("0", "1", "2_preprocessor", "2", "3"));
  EXPECT_EQ(net.progress(), (nn::Progress{.iteration = 1, .epoch = 1}));
}

TEST(Dl4jImport, KeepsRandomLayersRandomInTrainingOnly) {
  for (const char* name : {"dropout", "alphadropout", "gaussiandropout", "gaussiannoise", "spatial_dropout",
                           "dropconnect", "weightnoise", "activation_rrelu"}) {
    const Dl4jFixture fixture(name);
    const auto net = importDl4j(fixture.model());
    EXPECT_NE(net.score(fixture.batch(), true), net.score(fixture.batch(), false)) << name;
  }
}

TEST(Dl4jImport, NamesEveryUnsupportedLayerAtOnce) {
  const Dl4jFixture fixture("capsules");
  const std::filesystem::path file = replaced(fixture, "org.deeplearning4j.nn.conf.layers.Capsule", "com.acme.Capsule");
  EXPECT_THAT(errorOf<UnsupportedError>([&] { importDl4j(file); }),
              AllOf(HasSubstr("edited.zip"), HasSubstr(R"(CapsuleLayer (layer "1"))"),
                    HasSubstr(R"(CapsuleStrengthLayer (layer "2"))")));
}

TEST(Dl4jImport, RefusesAnActivationThatDl4jSavesWithoutItsValues) {
  EXPECT_THAT(refusalOf(Dl4jFixture("unsupported_prelu_activation").model()), HasSubstr("ActivationPReLU"));
}

TEST(Dl4jImport, RefusesReleasesBeforeAlpha) {
  const Dl4jFixture fixture("perceptron", "1.0.0-alpha");
  EXPECT_THAT(refusalOf(replaced(fixture, "l1ByParam", "learningRateByParam")), HasSubstr("older than 1.0.0-alpha"));
}

TEST(Dl4jImport, DoesNotTakeAUsersClassForDl4js) {
  const Dl4jFixture fixture("dense");
  EXPECT_THAT(refusalOf(replaced(fixture, "org.deeplearning4j.nn.conf.layers.DenseLayer", "com.acme.DenseLayer")),
              HasSubstr("com.acme.DenseLayer"));
}

TEST(Dl4jImport, RunsWhatItCannotTrainAndSaysWhy) {
  const auto check = [](const Dl4jFixture& fixture, const std::filesystem::path& file, const char* missing) {
    importDl4j(file).save(fixture.scratch() / "model.h5");
    auto net = nn::ComputationGraph::load(fixture.scratch() / "model.h5");
    EXPECT_TRUE(net.output(fixture.arrays("features")).at(0).equalsWithEps(fixture.arrays("outputs").at(0))) << missing;
    EXPECT_THAT(errorOf([&] { net.fit(fixture.batch()); }), HasSubstr(missing));
  };
  const Dl4jFixture ramp("unsupported_ramp");
  check(ramp, ramp.model(), "RampSchedule");
  const Dl4jFixture adam("updater_adam");
  check(adam, replaced(adam, "org.nd4j.linalg.learning.config.Adam", "com.acme.Lion"), "com.acme.Lion");
  check(adam, replaced(adam, "org.nd4j.linalg.lossfunctions.impl.LossMSE", "com.acme.Focal"), "com.acme.Focal");
  check(adam, replaced(adam, "STOCHASTIC_GRADIENT_DESCENT", "LBFGS"), "LBFGS");
  const Dl4jFixture dropout("dropout");
  check(dropout, replaced(dropout, R"("pschedule" : null)", R"("pschedule" : {})"), "Dropout with a schedule");
}

TEST(Dl4jImport, ExplainsDamage) {
  const Dl4jFixture fixture("updater_adam");
  const auto cut = [](std::string& bytes) { bytes.resize(bytes.size() / 2); };
  EXPECT_THAT(refusalOf(fixture.scratch().write("cut.zip", readFile(fixture.model()).substr(0, 900))),
              HasSubstr("cut.zip"));
  EXPECT_THAT(refusalOf(edited(fixture, "configuration.json", cut)), HasSubstr("configuration.json"));
  EXPECT_THAT(refusalOf(edited(fixture, "coefficients.bin", cut)), HasSubstr("coefficients.bin is damaged"));
  EXPECT_THAT(refusalOf(edited(fixture, "updaterState.bin", cut)), HasSubstr("updaterState.bin is damaged"));
  EXPECT_THAT(refusalOf(edited(fixture, "coefficients.bin", [](std::string& bytes) { bytes.clear(); })),
              HasSubstr("coefficients.bin"));
  EXPECT_THAT(refusalOf(replaced(fixture, R"("nout")", R"("other")")), HasSubstr(R"(DenseLayer lacks its "nout")"));
  EXPECT_THAT(refusalOf(replaced(fixture, R"("confs")", R"("other")")), HasSubstr("no MultiLayerNetwork"));
  EXPECT_THAT(refusalOf(edited(Dl4jFixture("normalizer_min_max"), "normalizer.bin", cut)),
              HasSubstr("normalizer.bin is damaged"));
}

TEST(Dl4jImport, RefusesACycle) {
  for (const char* release : {"1.0.0-alpha", "1.0.0-beta7"}) {
    const Dl4jFixture fixture("branches", release);
    EXPECT_THAT(refusalOf(replaced(fixture, R"("deep" : [ "last" ])", R"("deep" : [ "deeper" ])")), HasSubstr("cycle"));
  }
}

TEST(Dl4jImport, RefusesAbsurdSizesWithoutAllocating) {
  const Dl4jFixture fixture("loss_mse");
  EXPECT_THAT(refusalOf(replaced(fixture, R"("nin" : 3)", R"("nin" : 2000000000)")),
              HasSubstr("coefficients.bin has 12 values"));
  const auto claimMore = [](std::string& bytes) { bytes[bytes.rfind("DOUBLE") - 9] = 0x7f; };
  EXPECT_THAT(refusalOf(edited(fixture, "coefficients.bin", claimMore)), HasSubstr("bytes are left"));
}

TEST(Dl4jImport, OpensOrRefusesEveryChangedByte) {
  std::mt19937 random(1);
  for (const auto& [name, entry] :
       {std::pair{"lenet", "coefficients.bin"}, {"normalizer_multi_hybrid", "normalizer.bin"}}) {
    const Dl4jFixture fixture(name);
    int refused = 0;
    for (int trial = 0; trial < 60; ++trial) {
      try {
        importDl4j(edited(fixture, entry, [&](std::string& bytes) { bytes[random() % 160] ^= 1 << random() % 8; }));
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 0) << name;
  }
}

}  // namespace
}  // namespace dl4cpp::interop
