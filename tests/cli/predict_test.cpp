#include "cli/program.h"

namespace dl4cpp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Predict : public testing::Test {
 protected:
  void train(const std::string& config) const { succeed({"train", config, "--out", run, "--set", "train.epochs=1"}); }

  Scratch scratch;
  std::string run = scratch / "run";
};

TEST_F(Predict, KeepsColumnsAsTheyAreSpelledAndReadsStandardInput) {
  train("configs/sentences.yaml");
  const std::string file = scratch.write("new.csv", "id,sentence\n007,Rays of light\n\"=1,2\",\"Salt\nof tartar\"\n");
  const std::vector<std::string> lines = split(succeed({"predict", run, file, "--keep", "id"}).out);
  EXPECT_THAT(lines, ElementsAre("id,prediction,probability_light,probability_matter", StartsWith("007,"),
                                 StartsWith("\"'=1,2\",")));

  const Outcome piped = Process({"predict", run, "-", "--keep", "id", "--format", "jsonl"}, "exec < " + file).wait();
  const Node second = parseJson(split(piped.out).at(1));
  EXPECT_EQ(second.at("id").asString(), "=1,2");
  EXPECT_EQ(second.at("probability_matter").asString(), split(lines[2], ',').back());
  EXPECT_THAT(refusal({"predict", run, file, "--keep", "name"}), HasSubstr("\"name\""));
  EXPECT_THAT(refusal({"predict", run, file, "--out", scratch.write("other.csv", "a,b\n")}),
              HasSubstr("holds no predictions"));
}

TEST_F(Predict, GivesTheFutureAsDatedRows) {
  train("configs/co2.yaml");
  const std::vector<std::string> future = split(succeed({"predict", run, "configs/data/co2.csv", "--future"}).out);
  ASSERT_EQ(future.size(), 13);
  EXPECT_EQ(future[0], "step,time,prediction,quantile_0.1,quantile_0.9");
  EXPECT_THAT(future[12], StartsWith("12,2002-12-01,"));
  const std::string last = split(succeed({"predict", run, "configs/data/co2.csv"}).out).back();
  EXPECT_EQ(split(last, ',').at(12), split(future[12], ',').at(2));
}

TEST_F(Predict, WritesMasksAndReplacesNone) {
  train("configs/digit-scenes.yaml");
  const Arguments predict{"predict", run, "configs/data/digit-scenes/images", "--out", scratch / "masks"};
  succeed(predict);
  EXPECT_TRUE(std::filesystem::exists(scratch / "masks/39.png"));
  EXPECT_THAT(refusal(predict), HasSubstr("would replace"));
  EXPECT_THAT(succeed({"evaluate", run, "configs/data/digit-scenes", "--out", scratch / "report"}).out,
              HasSubstr("Dice"));
}

TEST_F(Predict, InitWritesAConfigThatTrainsForEachKindOfData) {
  for (const char* data :
       {"penguins.csv", "co2.csv", "opticks-sentences.csv", "digit-sums.csv", "digit-images", "digit-scenes"}) {
    const std::string config = scratch / str(data, ".yaml");
    succeed({"init", str("configs/data/", data), "--out", config});
    succeed({"train", config, "--out", run, "--overwrite", "--set", "train.epochs=1"});
  }
}

}  // namespace
}  // namespace dl4cpp::test
