#include <numeric>
#include <set>

#include "data/files.h"

namespace dl4cpp::data::test {
namespace {

using testing::ElementsAre;

/// The first feature of a row is its number.
class Folds : public Files {
 protected:
  void write(const std::function<std::string(int)>& rest, const char* header) {
    std::string rows = str("x,", header, '\n');
    for (int i = 0; i < 60; ++i) rows += str(i + 0.5, ',', rest(i), '\n');
    folder.write("t.csv", rows);
  }

  Splits fold(int64_t number, const std::string& keys, const std::string& others = "folds: 3") {
    options.fold = number;
    return open(str("{train: {path: t.csv, label: y", keys, "}, ", others, '}'));
  }

  static std::set<int> rowsOf(const Part& part) {
    const nd::Tensor features = all(part).features[0];
    const Values numbers = features.reshape({features.dim(0), -1}).select(1, 0).toVector();
    return {numbers.begin(), numbers.end()};
  }
};

TEST_F(Folds, ScoreEachRowOnceAndLeaveTheTestSetAlone) {
  write([](int i) { return i % 4 == 0 ? "rare" : "common"; }, "y");
  const std::string keys = "folds: 3, test: 0.2, validation: 0.1";
  std::multiset<int> scored;
  const std::set<int> test = rowsOf(open(str("{train: {path: t.csv, label: y}, ", keys, '}')).test);
  for (int number = 0; number < 3; ++number) {
    const Splits splits = fold(number, "", keys);
    std::set<int> others = test;
    others.merge(rowsOf(splits.train));
    others.merge(rowsOf(splits.validation));
    const std::set<int> own = rowsOf(splits.test);
    EXPECT_EQ(others.size(), 44);
    EXPECT_EQ(splits.train.examples + splits.validation.examples, 32);
    EXPECT_EQ(std::ranges::count_if(own, [&](int row) { return others.contains(row); }), 0);
    EXPECT_EQ(std::ranges::count_if(own, [](int row) { return row % 4 == 0; }), 4);
    scored.insert(own.begin(), own.end());
  }
  EXPECT_EQ(std::set(scored.begin(), scored.end()).size(), 48);
}

TEST_F(Folds, FitTheirOwnScaling) {
  write([](int i) { return str(i % 7 + 0.5); }, "y");
  for (int number = 0; number < 3; ++number) {
    const std::set<int> rows = rowsOf(fold(number, "").train);
    const Splits scaled = fold(number, "", "folds: 3, normalize: standardize");
    EXPECT_NEAR(scaled.preprocessing.normalizer().features()[0].center[0],
                std::reduce(rows.begin(), rows.end()) / 40.0 + 0.5, 1e-9);
  }
}

TEST_F(Folds, KeepGroupsWhole) {
  write([](int i) { return str('p', i / 10, ',', i % 7 + 0.5); }, "who,y");
  for (int number = 0; number < 3; ++number) {
    const std::set<int> rows = rowsOf(fold(number, ", group: who").test);
    EXPECT_EQ(rows.size(), 20);
    for (const int row : rows) EXPECT_TRUE(rows.contains(row / 10 * 10));
  }
  EXPECT_THAT(errorOf([&] {
                for (int number = 0; number < 9; ++number) fold(number, ", group: who", "folds: 9");
              }),
              HasSubstr("too few values of `group` or `time` for 9 `folds`"));
}

TEST_F(Folds, InTimeAreForetoldFromTheirPast) {
  write([](int i) { return str(1900 + i, ',', i * i % 17 + 0.5); }, "year,y");
  const auto endsOf = [](const std::set<int>& rows) { return std::vector{*rows.begin(), *rows.rbegin()}; };
  for (int number = 0; number < 3; ++number) {
    // These are the blocks of scikit-learn's TimeSeriesSplit(3).
    const Splits splits = fold(number, ", time: year");
    EXPECT_THAT(endsOf(rowsOf(splits.train)), ElementsAre(0, 15 * number + 14));
    EXPECT_THAT(endsOf(rowsOf(splits.test)), ElementsAre(15 * number + 15, 15 * number + 29));

    // No label of a training window is one of a later window.
    const Splits windows = fold(number, ", time: year, window: {length: 2, horizon: 3}");
    EXPECT_GE(*rowsOf(windows.test).begin() - *rowsOf(windows.train).rbegin(), 3);
  }
}

using Drift = Files;

TEST_F(Drift, APredictionNamesTheColumnsThatLieFarFromTraining) {
  folder.write("t.csv", "mass,depth,y\n3000,10,a\n5000,20,b\n4000,15,a\n");
  const Splits splits = open("train: {path: t.csv, label: y}");
  reopen(splits, folder.write("near.csv", "mass,depth\n2500,24\n"), false);
  EXPECT_EQ(warnings, "");
  reopen(splits, folder.write("kg.csv", "mass,depth\n3500,12\n3.9,12\n"), false);
  EXPECT_THAT(warnings,
              testing::AllOf(
                  HasSubstr(R"(kg.csv:3:1: column "mass": 3.9 lies outside the training data's range, 3000 to 5000)"),
                  testing::Not(HasSubstr("depth"))));
  std::string rows = "mass,depth\n";
  for (int i = 0; i < 20; ++i) rows += "4000,21\n";
  reopen(splits, folder.write("shifted.csv", rows), false);
  EXPECT_THAT(warnings, HasSubstr("10 to 20 (20 of 20 rows here)"));
}

}  // namespace
}  // namespace dl4cpp::data::test
