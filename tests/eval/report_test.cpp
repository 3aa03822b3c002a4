#include "dl4cpp/eval/report.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::eval {
namespace {

using data::Task;
using testing::HasSubstr;
using testing::Not;

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

data::OutputInfo output(Task task, const std::vector<std::string>& names, std::string name = {}) {
  return {.name = std::move(name), .task = task, .size = std::ssize(names), .names = names};
}

Report reportOf(std::vector<data::OutputInfo> outputs) {
  return Report(data::Preprocessing({data::InputInfo()}, std::move(outputs)));
}

TEST(Report, WritesTheKeysThatScriptsRelyOnAndQuotesWrongRows) {
  const test::Scratch folder;
  const auto table = folder.write("pets.csv", "weight,kind\n3,cat\n4,dog\n30,dog\n");
  Report report = reportOf({output(Task::Classification, {"cat", "dog"})});
  report.eval({.labels = {nd::array<int>({0, 1, 1})},
               .metadata = data::Metadata::ofLines(table.string(), std::vector<int64_t>{2, 3, 4})},
              {nd::array<float>({0.125, 0.25, 0.75})});
  report.write(folder / "run");

  const Node json = readJson(folder / "run/evaluation.json");
  EXPECT_EQ(json.at("accuracy").asDouble(), 2.0 / 3);
  EXPECT_EQ(json.at("classes"), parseYaml("[cat, dog]"));
  EXPECT_EQ(json.at("confusion_matrix"), parseYaml("[[1, 0], [1, 1]]"));
  EXPECT_EQ(json.at("roc").at("auc").asDouble(), 1);

  const std::string page = readFile(folder / "run/report.html");
  for (const char* part :
       {"66.67%", "pets.csv:3", "<code>4,dog</code>", "ROC", "Precision and recall", "Calibration"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_EQ(occurrences(page, "<code>"), 1);
  EXPECT_THAT(page, Not(HasSubstr("http:")));
  EXPECT_THAT(page, Not(HasSubstr(folder.path().string())));

  std::filesystem::remove(table);
  EXPECT_THAT(report.html(), HasSubstr("pets.csv:3"));
}

TEST(Report, UsersTextStaysText) {
  const std::string hostile = "'\"></title></script><img src=x onerror=f()>&amp;";
  const test::Scratch folder;
  const auto table = folder.write("<img src=x>.csv", hostile + '\n');
  for (const int64_t classes : {3, 30}) {
    std::vector<std::string> names{hostile, "\x1b[2J\n", " "};
    while (std::ssize(names) < classes) names.push_back(str(hostile, names.size()));
    Report report = reportOf({output(Task::Classification, names, hostile), output(Task::MultiLabel, names, "tags"),
                              output(Task::Regression, names, "amounts")});
    const nd::Tensor labels = nd::eye(classes);
    const nd::Tensor wrong = labels.slice(0, -1, nd::kEnd, -1);
    report.eval({.labels = {labels, labels, labels},
                 .metadata = data::Metadata::ofLines(table.string(), std::vector<int64_t>(classes, 1))},
                {wrong, wrong, wrong});
    report.title = report.modelSummary = hostile;
    report.facts = {{hostile, hostile}};
    report.curves = {{hostile, hostile, {{hostile, {1, 2}, {3, 4}}}}};

    const std::string page = report.html();
    EXPECT_EQ(occurrences(page, "<img"), 0);
    EXPECT_EQ(occurrences(page, "</script>"), 1);
    EXPECT_THAT(page, HasSubstr("&#39;&#34;&#62;&#60;/title&#62;"));
    EXPECT_THAT(report.stats(), Not(HasSubstr("\x1b")));
    EXPECT_EQ(parseJson(toJson(report.metrics())).at("outputs").at(hostile).at("classes"), Node::listOf(names));
  }
}

TEST(Report, KeepsPicturesOfTheWorstMistakesAcrossBatches) {
  Report report = reportOf({output(Task::Classification, {"a", "b"})});
  for (int i = 0; i < 40; ++i) {
    report.eval({.features = {nd::ones({1, 3, 4, 4})}, .labels = {nd::zeros({1})}}, {nd::full({1}, 0.6 + i / 100.0)});
  }
  const std::string page = report.html();
  EXPECT_EQ(occurrences(page, "src='data:image/png;base64,iVBORw0KGgo"), 24);
  EXPECT_THAT(page, HasSubstr("example[16]"));
  EXPECT_THAT(page, Not(HasSubstr("example[15]")));
}

TEST(Report, PaddedStepsAreLeftOutByTheFeaturesMask) {
  Report report = reportOf({output(Task::Regression, {"level"})});
  report.eval({.features = {nd::zeros({1, 2, 3})},
               .labels = {nd::array<float>({1, 2, 0}, {1, 1, 3})},
               .featuresMasks = {nd::array<float>({1, 1, 0}, {1, 3})}},
              {nd::array<float>({2, 5, 100}, {1, 1, 3})});
  EXPECT_EQ(report.metrics().at("mae").asDouble(), 2);
  EXPECT_THAT(report.html(), HasSubstr("level: residuals"));
  EXPECT_THAT(test::errorOf([&] { report.eval({}, {}); }), HasSubstr("is of 1 outputs"));
}

TEST(Report, CurvesOfAnyLengthAndValueMakeASmallValidPage) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Curves::Line longLine{"long"};
  for (int i = 0; i < 100'000; ++i) {
    longLine.x.push_back(i);
    longLine.y.push_back(i % 7);
  }
  Report report = reportOf({});
  for (const Curves::Line& line :
       {longLine,
        {"one", {1}, {0}},
        {"flat", {1, 2}, {1e-300, 1e-300}},
        {"diverged", {1, 2, 3, 4}, {1, 1e30, kInfinity, std::numeric_limits<double>::quiet_NaN()}},
        {"none"}}) {
    report.curves.push_back({"Score", "Epoch", {line}});
  }
  const std::string page = report.html();
  EXPECT_EQ(occurrences(page, "<svg"), 4);
  EXPECT_EQ(occurrences(page, "n/a"), occurrences(reportOf({}).html(), "n/a"));
  EXPECT_LT(page.size(), 30'000);
}

}  // namespace
}  // namespace dl4cpp::eval
