// A key is obeyed, harmless or refused, and a file's release is known or asked for.
#include <gmock/gmock.h>

#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/dl4j.h"
#include "interop/dl4j/fixture.h"
#include "support/errors.h"

namespace dl4cpp::interop {
namespace {

using test::Dl4jFixture;
using test::errorOf;
using test::replaced;
using testing::AllOf;
using testing::HasSubstr;

bool givesDl4jsOutput(const nn::ComputationGraph& net, const Dl4jFixture& fixture) {
  return net.output(fixture.arrays("features")).at(0).equalsWithEps(fixture.arrays("outputs").at(0));
}

/// Puts a key that DL4J does not have beside each `neighbour`.
std::filesystem::path withNewKey(const Dl4jFixture& fixture, const std::string& neighbour) {
  return replaced(fixture, quote(neighbour) + " :", R"("novel" : 2, )" + quote(neighbour) + " :");
}

TEST(Dl4jKeys, OneThatIsNotReadStopsTheLoad) {
  const auto refusal = [](const Dl4jFixture& fixture, const std::string& neighbour) {
    return errorOf<UnsupportedError>([&] { importDl4j(withNewKey(fixture, neighbour)); });
  };
  EXPECT_THAT(refusal(Dl4jFixture("dense"), "hasLayerNorm"),
              HasSubstr(R"(DenseLayer with the key "novel" (layer "0"))"));
  EXPECT_THAT(refusal(Dl4jFixture("dense"), "backpropType"), HasSubstr(R"(the network with the key "novel")"));
  EXPECT_THAT(refusal(Dl4jFixture("dense"), "miniBatch"), HasSubstr(R"(NeuralNetConfiguration with the key "novel")"));
  EXPECT_THAT(refusal(Dl4jFixture("lenet"), "numChannels"), HasSubstr(R"(PreProcessor with the key "novel")"));
  EXPECT_THAT(refusal(Dl4jFixture("perceptron", "1.0.0-beta7"), "alpha"), HasSubstr("ActivationLReLU with the key"));
  EXPECT_THAT(refusal(Dl4jFixture("perceptron", "1.0.0-alpha"), "hasBias"), HasSubstr("dense with the key"));
  EXPECT_THAT(refusal(Dl4jFixture("branches", "1.0.0-M1.1"), "mergeAxis"), HasSubstr("MergeVertex with the key"));
  EXPECT_THAT(refusal(Dl4jFixture("branches", "1.0.0-M1.1"), "layerConf"), HasSubstr("LayerVertex with the key"));
}

TEST(Dl4jKeys, OneThatConcernsTrainingStopsOnlyThat) {
  const auto check = [](const Dl4jFixture& fixture, const std::filesystem::path& file, const char* named) {
    nn::ComputationGraph net = importDl4j(file);
    EXPECT_TRUE(givesDl4jsOutput(net, fixture)) << named;
    EXPECT_THAT(errorOf([&] { net.fit(fixture.batch()); }), HasSubstr(named));
  };
  const Dl4jFixture adam("updater_adam");
  check(adam, withNewKey(adam, "beta1"), R"(Adam with the key "novel")");
  check(adam, replaced(adam, R"("stepFunction" : null)", R"("stepFunction" : {"gradient" : {}})"), "gradient");
  const Dl4jFixture perceptron("perceptron", "1.0.0-beta7");
  check(perceptron, withNewKey(perceptron, "softmaxClipEps"), R"(LossMCXENT with the key "novel")");
  check(perceptron, withNewKey(perceptron, "maxNorm"), R"(MaxNormConstraint with the key "novel")");
  check(perceptron, withNewKey(perceptron, "scheduleType"), R"(MapSchedule with the key "novel")");
  const Dl4jFixture dropout("alphadropout");
  check(dropout, replaced(dropout, "1.6732632423543772", "1.5"), "AlphaDropout with alpha 1.5");
}

/// Gives the first entry, whose header starts the zip, a date as MS-DOS packs it.
std::filesystem::path dated(const Dl4jFixture& fixture, int year, int month) {
  std::string bytes = readFile(fixture.model());
  const int date = (year - 1980) << 9 | month << 5 | 1;
  bytes[12] = static_cast<char>(date);
  bytes[13] = static_cast<char>(date >> 8);
  return fixture.scratch().write("dated.zip", bytes);
}

TEST(Dl4jRelease, IsAskedForWhereTwoWriteTheSameBytes) {
  for (const char* release : {"1.0.0-beta7", "1.0.0-M1.1"}) {
    const Dl4jFixture fixture("conv1d", release);
    for (const int year : {1980, 2024}) {
      EXPECT_THAT(errorOf<UnknownDl4jRelease>([&] { importDl4j(dated(fixture, year, 1)); }),
                  AllOf(HasSubstr("Convolution1DLayer"), HasSubstr("from 1.0.0-beta7")));
    }
    EXPECT_TRUE(givesDl4jsOutput(importDl4j(fixture.model(), {}, release), fixture)) << release;
    EXPECT_NO_THROW(importDl4j(Dl4jFixture("recurrent", release).model()));
  }
}

TEST(Dl4jRelease, IsToldFromTheContentAndElseFromAnEarlyDate) {
  const auto opens = [](const std::string& name, const std::string& release, int year) {
    const Dl4jFixture fixture(name, release);
    return givesDl4jsOutput(importDl4j(dated(fixture, year, 4)), fixture);
  };
  EXPECT_TRUE(opens("conv1d", "1.0.0-beta7", 2021));
  EXPECT_TRUE(opens("conv1d", "1.0.0-beta3", 2024));
  EXPECT_TRUE(opens("conv1d_same", "1.0.0-M2.1", 2020));
  EXPECT_TRUE(opens("locally_connected2d_oblong", "1.0.0-M2", 2020));
}

TEST(Dl4jRelease, MustBeOneThatCanHaveWrittenTheFile) {
  const Dl4jFixture early("branches", "1.0.0-beta7");
  const Dl4jFixture late("branches", "1.0.0-M1.1");
  EXPECT_NO_THROW(importDl4j(late.model(), {}, "m1.1"));
  EXPECT_THAT(errorOf([&] { importDl4j(late.model(), {}, "beta7"); }), HasSubstr("cannot have written"));
  EXPECT_THAT(errorOf([&] { importDl4j(early.model(), {}, "M2"); }), HasSubstr("cannot have written"));
  EXPECT_THAT(errorOf([&] { importDl4j(early.model(), {}, "beta8"); }), HasSubstr("beta8"));
}

}  // namespace
}  // namespace dl4cpp::interop
