#include <gmock/gmock.h>

#include "dl4cpp/eval/report.h"
#include "dl4cpp/nd/ops.h"

namespace dl4cpp::eval {
namespace {

using testing::HasSubstr;

TEST(Conventions, AClassThatIsNeverPredictedCountsAsZero) {
  // The classes have F1 of 2 * 3 / (3 + 4), 0 and none.
  const nd::Tensor labels = nd::array<int>({0, 0, 0, 1});
  const nd::Tensor first = nd::array<float>({1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0}, {4, 3});
  const auto macroF1 = [&](ClassificationOptions options) {
    Evaluation evaluation({"common", "rare", "absent"}, options);
    evaluation.eval(labels, first);
    EXPECT_EQ(fromJson<Evaluation>(evaluation.toJson()).f1(), evaluation.f1());
    return evaluation.f1();
  };
  EXPECT_DOUBLE_EQ(macroF1({}), 6.0 / 7 / 2);
  EXPECT_DOUBLE_EQ(macroF1({.undefined = Undefined::Zero}), 6.0 / 7 / 3);
  EXPECT_DOUBLE_EQ(macroF1({.undefined = Undefined::Omit}), 6.0 / 7);
}

TEST(Conventions, AReportTakesThePositiveClassAndTheThresholdFromTheSignature) {
  const data::Preprocessing preprocessing(
      fromNode<data::Signature>(parseYaml("{inputs: {scaling: none}, outputs: {task: classification, classes: [fraud, "
                                          "sound], positive: fraud, threshold: 0.25}}")));
  // These are the probabilities of the second class, so the first three rows are called fraud, and two of them are.
  const nd::Tensor sound = nd::array<float>({0.1, 0.6, 0.7, 0.9}, {4, 1});
  for (const nd::Tensor& outputs : {sound, nd::concat({1 - sound, sound}, 1)}) {
    Report report(preprocessing);
    report.eval({.labels = {nd::array<int>({0, 1, 0, 1})}}, {outputs});
    const Node metrics = report.metrics();
    EXPECT_EQ(metrics.at("positive").asString(), "fraud");
    EXPECT_DOUBLE_EQ(metrics.at("precision").asDouble(), 2.0 / 3);
    EXPECT_DOUBLE_EQ(metrics.at("recall").asDouble(), 1);
    EXPECT_DOUBLE_EQ(metrics.at("roc").at("average_precision").asDouble(), (1 + 2.0 / 3) / 2);
    EXPECT_THAT(report.stats(), HasSubstr("Positive class      fraud"));
  }
}

TEST(Conventions, WarningsAreShownWithoutTheirFolders) {
  Report report{data::Preprocessing()};
  report.warnings = {"/home/some one/t.csv:1:2: column \"a/b\" restates the label."};
  EXPECT_THAT(report.html(), HasSubstr("<li>t.csv:1:2: column &#34;a/b&#34; restates"));
}

}  // namespace
}  // namespace dl4cpp::eval
