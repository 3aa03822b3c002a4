#include <functional>

#include "data/files.h"
#include "dl4cpp/data/inspect.h"

namespace dl4cpp::data::test {
namespace {

using testing::IsEmpty;
using testing::Not;

class RealTables : public Files {
 protected:
  Splits table(const std::string& content, const std::string& keys = "label: y", const std::string& others = "") {
    folder.write("t.csv", content);
    return open(str("{train: {path: t.csv, ", keys, "}, ", others, "}"));
  }

  Values predicted(const Splits& splits, const std::string& content) {
    return featuresOf(reopen(splits, folder.write("new.csv", content), false));
  }

  static std::string rows(std::string header, int count, const std::function<std::string(int)>& row) {
    for (int i = 0; i < count; ++i) header += '\n' + row(i);
    return header + '\n';
  }

  static const Column& firstColumn(const Splits& splits) {
    return splits.preprocessing.signature().inputs[0].columns[0];
  }

  /// Returns numbers from 0 to 1 that follow no order.
  static double noise(int i) { return (i * i * 7919 + i * 31) % 1009 / 1009.0; }
};

TEST_F(RealTables, DigitsWithLeadingZerosAreCategories) {
  const std::string late =
      rows("zip,y", 1200, [](int i) { return str(i < 1100 ? "10115," : "01067,", noise(i % 99)); });
  for (const char* keys : {"label: y", "label: y, stream: true"}) {
    EXPECT_THAT(firstColumn(table(late, keys)).categories, ElementsAre("01067", "10115"));
  }
  EXPECT_THAT(featuresOf(table("a,y\n007,u\n012,v\n", "label: y, numeric: a").train), ElementsAre(7, 12));
  EXPECT_THAT(featuresOf(table("a,y\n007,u\n1.5,v\n").train), ElementsAre(7, 1.5));
  options.model.outputs = {{.form = LabelForm::Values}};
  EXPECT_THAT(labelsOf(table("a,y\n1,007\n2,012\n").train), ElementsAre(7, 12));
}

TEST_F(RealTables, LateRowsDecideTheTaskToo) {
  const std::string content = rows("a,y", 1200, [](int i) { return str(i % 7, i < 1100 ? ",0" : ",0.5"); });
  for (const char* keys : {"label: y", "label: y, stream: true"}) {
    options.model.outputs = {};
    EXPECT_EQ(table(content, keys).preprocessing.outputs()[0].task, Task::Regression);
    options.model.outputs = {{.form = LabelForm::OneHot}};
    EXPECT_THAT(errorOf([&] { table(content, keys); }), HasSubstr("the label 0.5 is an amount"));
  }
}

TEST_F(RealTables, TextsThatRepeatLateAreNoIdentifiers) {
  const Splits splits = table(rows("shop,a,y", 3300, [](int i) { return str('s', i % 1100, ",1,", i % 2); }));
  EXPECT_EQ(firstColumn(splits).name, "shop");
}

TEST_F(RealTables, ListedMarkersAreMissingInEveryFile) {
  const Splits splits = table("a,c,y\n1,p,u\n-999.0,unknown,v\n3,p,v\nUnknown,p,u\n7,p,-999\n",
                              "label: y, missing: mean, missing_values: [-999, unknown]");
  EXPECT_THAT(featuresOf(splits.train), ElementsAre(1, 1, 2, 0, 3, 1, 2, 1));
  EXPECT_THAT(predicted(splits, "a,c\n-999,p\n"), ElementsAre(2, 1));
}

TEST_F(RealTables, WhatIsFilledInIsCountedAndAnEmptyColumnIsRefused) {
  const Splits splits = table("a,b,c,y\n1,2,,u\n3,6,5,v\n", "label: y, missing: mean");
  EXPECT_THAT(predicted(splits, "a,b,c\n9,9,\n-,9,\n"), ElementsAre(9, 9, 5, 2, 9, 5));
  EXPECT_THAT(warnings, HasSubstr(R"(new.csv:2:3: column "c": the value is missing, so it is filled in (3 values)"));
  EXPECT_THAT(errorOf([&] { predicted(splits, "a,b,c\n1,,1\n2,,1\n"); }), HasSubstr(R"("b": none of the 2 rows)"));
}

TEST_F(RealTables, ANameThatALaterFileHasTwiceIsRefused) {
  const Splits splits = table("a,b,y\n1,2,u\n3,4,v\n");
  EXPECT_THAT(errorOf([&] { predicted(splits, "a,b,a\n1,2,3\n"); }), HasSubstr("column 1 has this name too"));
  EXPECT_THAT(predicted(splits, "a,b,c,c\n1,2,3,4\n"), ElementsAre(1, 2));
}

TEST_F(RealTables, ACellTooLargeForTheNetworkIsRefused) {
  const Splits small = table("a,y\n1,u\n1.002,v\n", "label: y", "normalize: standardize");
  for (const char* cell : {"1e39", "-1e36"}) {
    EXPECT_THAT(errorOf([&] { predicted(small, str("a\n1\n", cell, '\n')); }), HasSubstr(R"(new.csv:3:1: column "a")"));
  }
  const std::string large = "a,y\n1e40,u\n3e40,v\n";
  EXPECT_THAT(predicted(table(large, "label: y", "normalize: standardize"), "a\n4e40\n"), near({2}));
  EXPECT_THAT(errorOf([&] { table(large); }), HasSubstr("too large for a network in float32"));
  options.dtype = nd::DataType::Float64;
  EXPECT_THAT(featuresOf(table(large).train), ElementsAre(1e40, 3e40));
}

TEST_F(RealTables, SpellingsOfOneWordAreOneClass) {
  const Splits splits = table("g,y\nAaBb,the\u0301\naabb,thé\nMb,THÉ\nMB,Milk\nMB,milk\nMB,milk\n");
  EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("milk", "thé"));
  EXPECT_THAT(labelsOf(splits.train), ElementsAre(0, 1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0));
  EXPECT_THAT(firstColumn(splits).categories, ElementsAre("AaBb", "MB", "Mb", "aabb"));
  EXPECT_EQ(table("a,y\n1,Yes\n2,yes\n", "label: y, classes: [Yes, yes]").preprocessing.outputs()[0].size, 2);
}

TEST_F(RealTables, AHeaderMayBeMostlyNumbers) {
  const auto body = [](int i) { return str(noise(i), ',', noise(i + 20), ',', noise(i + 40), ',', noise(i + 60)); };
  const auto withWord = [&](int i) { return str(i % 2 == 0 ? "east," : "west,", body(i)); };
  EXPECT_EQ(table(rows("area,2020,2021,2022,2023", 12, withWord), "label: -1").train.examples, 12);
  EXPECT_EQ(table(rows("400,410,425,fat", 12, body), "label: -1").train.examples, 12);
  EXPECT_EQ(table(rows("east,0.5,0.25,0.75,0.5", 12, withWord), "label: -1").train.examples, 13);
  const Splits years = table(rows("2020,2021,2022,2023", 12, body), "label: 2023");
  EXPECT_THAT(predicted(years, "2022,2021,2020\n3,2,1\n"), ElementsAre(1, 2, 3));

  const std::string either = rows("1,2,3,4", 12, [](int i) { return str(i % 5, ',', i % 3, ",3,", i % 7); });
  EXPECT_EQ(placeOf([&] { table(either, "label: -1"); }).name, "header");
  EXPECT_EQ(table(either, "label: -1, header: false").train.examples, 13);
}

TEST_F(RealTables, ARowOfTotalsIsLeftOut) {
  const std::string content = rows("shop,a,y", 20, [](int i) { return str(i % 2 == 0 ? "A," : "B,", i % 4, ",1.5"); });
  for (const char* totals : {"Summe,30,30", ",30,30", "Total,,30"}) {
    for (const char* keys : {"label: y", "label: y, stream: true"}) {
      const Splits splits = table(content + totals, keys);
      EXPECT_EQ(labelsOf(splits.train), Values(20, 1.5)) << totals;
      EXPECT_THAT(firstColumn(splits).categories, ElementsAre("A", "B"));
    }
    EXPECT_EQ(inspect(folder / "t.csv").table->rows, 20);
  }
  EXPECT_THAT(warnings, HasSubstr("t.csv:22: the last row holds the totals"));
  EXPECT_EQ(table(content + "A,29,31").train.examples, 21);
  EXPECT_EQ(table("a,y\n1,0.5\n1,0.5\n2,1\n").train.examples, 3);
}

TEST_F(RealTables, RobustScalingIsNotThrownByOutliers) {
  // The median is 3 and the quartiles are 2 and 4.
  const Splits splits =
      table("a,c,y\n1,p,1.5\n2,p,2.5\n3,p,3.5\n4,p,4.5\n1e9,p,43.5\n", "label: y", "normalize: robust");
  const auto clipped = [](double z) { return z / std::sqrt(1 + z * z / 9); };
  EXPECT_THAT(featuresOf(splits.train), near({clipped(-1), 1, clipped(-0.5), 1, 0, 1, clipped(0.5), 1, 3, 1}));
  EXPECT_THAT(labelsOf(splits.train), near({-1, -0.5, 0, 0.5, 20}));
  EXPECT_THAT(predicted(splits, "a,c\n11,p\n"), near({2.4, 1}));
  EXPECT_THAT(splits.preprocessing.revertFeatures(tensor({2.4, 1}, {1, 2})).toVector(), near({11, 1}));
}

TEST_F(RealTables, ColumnsThatScalingWouldSpoilAreNamed) {
  const std::string spiked = rows("a,y", 300, [](int i) { return str(i == 40 ? 1e7 : noise(i), ',', i % 2); });
  table(spiked, "label: y", "normalize: robust");
  EXPECT_THAT(warnings, IsEmpty());
  table(spiked, "label: y", "normalize: standardize");
  EXPECT_THAT(warnings, HasSubstr(R"(t.csv:42:1: column "a": 10000000 is so far from most values)"));
  table(rows("a,y", 300, [](int i) { return str(1.7e9 + noise(i), ',', i % 2); }));
  EXPECT_THAT(warnings, HasSubstr("are not scaled"));
}

TEST_F(RealTables, AColumnThatRestatesTheLabelIsNamed) {
  table(rows("a,status,refund,y", 200, [](int i) {
    return str(noise(i), i % 3 == 0 ? str(",closed,", 1 + i % 50, ",1") : i % 3 == 1 ? ",open,0,0" : ",new,0,0");
  }));
  table(rows("close,log,y", 200,
             [](int i) { return str(noise(i) + noise(i + 9) / 5, ',', std::log(1 + noise(i)), ',', noise(i)); }));
  for (const char* name : {"status", "refund", "log"})
    EXPECT_THAT(warnings, HasSubstr(str(quote(name), ": it restates")));
  for (const char* name : {"a", "close"}) EXPECT_THAT(warnings, Not(HasSubstr(str(quote(name), ": it restates"))));
}

TEST_F(RealTables, OtherFormatsAreNamed) {
  for (const auto& file : Named<std::string>{{"Parquet", "PAR1\x15\x04"},
                                             {"Save it as xlsx", "\xd0\xcf\x11\xe0"},
                                             {"JSON,", "[\n  {\"a\": 1}\n]\n"},
                                             {"ARFF", "% About\n\n@RELATION r\n"},
                                             {"HTML", "<!DOCTYPE html>\n<html>"}}) {
    EXPECT_THAT(errorOf([&] { table(file.second); }), HasSubstr(file.first));
  }
}

}  // namespace
}  // namespace dl4cpp::data::test
