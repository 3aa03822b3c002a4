#include "dl4cpp/run/starter_config.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "dl4cpp/data/preprocessing.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::run {
namespace {

using testing::HasSubstr;

class FirstConfig : public testing::Test {
 protected:
  /// Returns the keys that the config for a table has beyond those that any has, and checks that it is read.
  Node choices(std::string content, int rows, const std::function<std::string(int)>& row, bool readable = true) {
    for (int i = 0; i < rows; ++i) content += '\n' + row(i);
    yaml = starterConfig(folder.write("t.csv", content));
    const Node config = parseYaml(yaml);
    if (readable) {
      EXPECT_GT(data::open(fromNode<data::DataConfig>(config.at("data"))).test.examples, 0);
    }
    Node source = config.at("data").at("train");
    for (const char* key : {"path", "format", "label", "inputs", "non_negative"}) source.erase(key);
    return source;
  }

  double noise() { return static_cast<double>(random() % 2001) / 1000 - 1; }
  const char* coin() { return random() % 2 == 0 ? "up" : "down"; }
  static std::string date(int i) { return str(2020 + i / 336, '-', 1 + i / 28 % 12, '-', 1 + i % 28); }

  test::Scratch folder;
  std::mt19937 random{1};
  std::string yaml;
};

TEST_F(FirstConfig, AnOrdinaryTableNeedsNoChoices) {
  const auto row = [&](int) {
    const int age = 20 + static_cast<int>(random() % 60);
    return str(age, ',', age + noise(), ',', 2 * age + noise(), ',', coin(), ',', coin());
  };
  EXPECT_EQ(choices("age,a,b,side,y", 400, row), parseYaml("{ignore: []}"));
}

TEST_F(FirstConfig, IdentifiersAreLeftOut) {
  const auto row = [&](int i) {
    return str(i, ',', 5000 + 7 * i + i % 5, ',', i * 7919 % 10007, ",n", i, ',', noise(), ',', coin());
  };
  EXPECT_EQ(choices(",acct,OrderId,name,a,y", 100, row), parseYaml("{ignore: [0, acct, OrderId, name]}"));
}

TEST_F(FirstConfig, MarkersAreListedUnlessAnotherColumnMeansThem) {
  const auto row = [&](int i) {
    return str(i % 50 == 0 ? -9999 : noise(), ',', i == 1100 ? "unknown" : str(noise()), ',', coin());
  };
  EXPECT_EQ(choices("a,b,y", 1200, row),
            parseYaml("{ignore: [], missing_values: [-9999, unknown], missing: median, missing_indicator: true}"));
  EXPECT_THAT(yaml, HasSubstr("normalize: standardize"));
  const auto clash = [&](int i) { return str(i % 50 == 0 ? 999 : noise(), ',', 990 + random() % 20, ',', coin()); };
  EXPECT_EQ(choices("a,price,y", 400, clash), parseYaml("{ignore: []}"));
  EXPECT_THAT(yaml, HasSubstr("normalize: robust"));
}

TEST_F(FirstConfig, MixedColumnsAndCodesGetAKind) {
  const auto row = [&](int i) {
    return str(i % 4 == 0 ? "PC " : "", 1000 + i, ',', i < 1100 ? str(random() % 5) : "5+", ",0", random() % 4, ',',
               coin());
  };
  EXPECT_EQ(choices("ticket,rooms,zip,y", 1200, row), parseYaml("{ignore: [ticket], categorical: [rooms, zip]}"));
}

TEST_F(FirstConfig, RowsOfOneSubjectAreAGroup) {
  std::vector<double> traits(80);
  for (double& trait : traits) trait = noise();
  const auto nearCopy = [&](int i) {
    return str(i % 40 * 7, ',', traits[i % 40] + noise() / 20, ',', traits[40 + i % 40] + noise() / 20, ',', coin());
  };
  EXPECT_EQ(choices("k,a,b,y", 400, nearCopy), parseYaml("{ignore: [], group: k}"));
  const auto visit = [&](int i) { return str('p', i / 3, ',', noise(), ',', coin()); };
  EXPECT_EQ(choices("PatientID,a,y", 120, visit), parseYaml("{ignore: [], group: PatientID}"));
}

TEST_F(FirstConfig, AFeatureOfASmoothSeriesIsNoGroup) {
  const auto row = [&](int i) {
    return str(i / 4 * 37 % 50, ',', std::sin(i / 40.0), ',', std::cos(i / 50.0), ',', noise());
  };
  EXPECT_EQ(choices("humidity,a,b,y", 2000, row), parseYaml("{ignore: []}"));
}

TEST_F(FirstConfig, AFewBlanksHideNeitherAGroupNorATime) {
  const auto visit = [&](int i) { return str(i == 7 ? "" : str('p', i / 3), ',', noise(), ',', coin()); };
  EXPECT_EQ(choices("PatientID,a,y", 120, visit).at("group"), "PatientID");
  const auto sale = [&](int i) { return str(i == 7 ? "" : i == 9 ? "unknown" : date(i), ',', noise(), ',', noise()); };
  EXPECT_EQ(choices("sold,a,y", 200, sale).at("time"), "sold");
}

TEST_F(FirstConfig, TextAndARareClassGetKeys) {
  const auto row = [&](int i) {
    return str("it went ", coin(), " on day ", i, ',', noise(), i % 10 == 0 ? ",fraud" : ",ok");
  };
  EXPECT_EQ(choices("note,a,y", 200, row), parseYaml("{ignore: [], text: [note], tokenizer: {min_count: 1}}"));
  EXPECT_THAT(yaml, HasSubstr("positive: fraud"));
}

TEST_F(FirstConfig, ADatedSeriesIsSplitByTime) {
  const auto row = [&](int i) {
    return str(date(i), ',', date(static_cast<int>(random() % 999)), ',', noise(), ',', noise());
  };
  EXPECT_EQ(choices("sold,born,a,y", 200, row), parseYaml("{ignore: [], dates: [sold, born], time: sold}"));
  const auto shuffled = [&](int i) { return str(date(i * 77 % 200), ',', noise(), ',', i * 77 % 200 + noise()); };
  EXPECT_EQ(choices("sold,a,y", 200, shuffled), parseYaml("{ignore: [], dates: [sold], time: sold}"));

  const auto ambiguous = [&](int i) { return str("01/", 1 + i % 12, '/', 2020 + i / 12, ',', noise(), ',', noise()); };
  EXPECT_EQ(choices("sold,a,y", 48, ambiguous, false), parseYaml("{ignore: [], dates: [sold], time: sold}"));
  EXPECT_THAT(yaml, HasSubstr("# date_format:"));
}

TEST_F(FirstConfig, ADateAndAValueAreForecast) {
  const auto row = [&](int i) {
    return str(2020 + i / 12, '-', 1 + i % 12, ',', 100 + i + (i % 12 == 11 ? 9 : 0) + noise());
  };
  EXPECT_EQ(choices("month,y", 60, row), parseYaml("{ignore: [], time: month, window: {length: 24, horizon: 1}}"));
  EXPECT_THAT(yaml, HasSubstr("season: 12"));
}

TEST_F(FirstConfig, AColumnThatRestatesTheLabelIsNamed) {
  choices("a,status,y", 100, [&](int) { return str(noise(), random() % 2 == 0 ? ",closed,1" : ",open,0"); });
  EXPECT_THAT(yaml, HasSubstr("# status restates the label"));
}

}  // namespace
}  // namespace dl4cpp::run
