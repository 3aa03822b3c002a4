#include "data/files.h"

namespace dl4cpp::data::test {
namespace {

class Forecasts : public Files {
 protected:
  Splits series(const std::string& content, const std::string& keys = "window: 2") {
    options.model.outputs = {{.form = LabelForm::Values}};
    folder.write("t.csv", content);
    return open(str("{train: {path: t.csv, label: y, ", keys, "}}"));
  }

  Values windowsFor(const Splits& splits, const std::string& content) {
    return featuresOf(reopen(splits, folder.write("new.csv", content), false));
  }

  /// Returns a row for each of some days of January 2024, which starts on a Monday. The value is the day.
  static std::string january(std::initializer_list<int> days) {
    std::string content = "date,y\n";
    for (const int day : days) content += str("2024-01-", day, ',', day, '\n');
    return content;
  }

  /// Returns how many windows of one row the times give.
  int64_t stepsIn(const Names& times) {
    std::string content = "when,y\n";
    for (const std::string& time : times) content += str(time, ",0.5\n");
    return series(content, "window: 1, time: when").train.examples;
  }
};

TEST_F(Forecasts, RowsComeInTheOrderOfTime) {
  for (const char* keys : {"window: 2", "window: 2, ignore: date", "window: 2, time: date"}) {
    const Splits splits = series(january({4, 3, 2, 1}), keys);
    EXPECT_THAT(featuresOf(splits.train), ElementsAre(1, 2, 2, 3));
    EXPECT_THAT(labelsOf(splits.train), ElementsAre(3, 4));
    EXPECT_THAT(windowsFor(splits, january({9, 11, 10})), ElementsAre(9, 10, 10, 11));
    const Rows rows{{{"date", "2024-02-02"}, {"y", 2}}, {{"date", "2024-02-01"}, {"y", 1}}};
    EXPECT_THAT(featuresOf(splits.preprocessing.open(rows, {.labels = false})), ElementsAre(1, 2));
  }
  EXPECT_THAT(labelsOf(series("year,y\n2003,3\n2002,2\n2001,1\n", "window: 1, ignore: year").train), ElementsAre(2, 3));
  EXPECT_EQ(warnings, "");
}

TEST_F(Forecasts, ALaterFileNeedsNoTimes) {
  const Splits splits = series(january({1, 2, 3, 4}));
  for (const char* content : {"y\n7\n8\n", "7\n8\n"}) EXPECT_THAT(windowsFor(splits, content), ElementsAre(7, 8));
  EXPECT_THAT(warnings, HasSubstr("there are no times"));
  EXPECT_THAT(featuresOf(splits.preprocessing.open(Rows{{{"y", 7}}, {{"y", 8}}}, {.labels = false})),
              ElementsAre(7, 8));
}

TEST_F(Forecasts, NoWindowSpansAGap) {
  const std::string content = january({1, 2, 3, 6, 7, 8, 9});
  const Splits splits = series(content);
  EXPECT_THAT(labelsOf(splits.train), ElementsAre(3, 8, 9));
  EXPECT_THAT(warnings, HasSubstr(R"(t.csv:5:1: column "date": "2024-01-6" follows "2024-01-3")"));
  EXPECT_THAT(errorOf([&] { windowsFor(splits, january({1, 2, 3, 9})); }),
              HasSubstr(R"("2024-01-9" follows "2024-01-3" in a series with steps of 1 day)"));
  EXPECT_THAT(errorOf([&] { windowsFor(splits, january({1, 8, 15})); }),
              HasSubstr("A forecast needs the last 2 steps"));
  EXPECT_THAT(labelsOf(series(content, "window: {length: 2, irregular: true}").train), ElementsAre(3, 6, 7, 8, 9));
}

TEST_F(Forecasts, CopiesCountOnceAndRivalsBreakTheSeries) {
  EXPECT_THAT(labelsOf(series(january({1, 2, 3, 2, 3, 4})).train), ElementsAre(3, 4));
  const Splits splits = series(january({1, 2, 3, 4, 5, 6, 7}) + "2024-01-4,40\n");
  EXPECT_THAT(labelsOf(splits.train), ElementsAre(3, 7));
  EXPECT_THAT(errorOf([&] { windowsFor(splits, january({1, 2, 3, 4, 5}) + "2024-01-5,50\n"); }),
              HasSubstr(R"("2024-01-5" has other values on line 6)"));

  const std::string shops = "date,shop,y\n2024-01-02,a,2\n2024-01-02,b,20\n2024-01-01,a,1\n2024-01-01,b,10\n";
  EXPECT_THAT(errorOf([&] { series(shops, "window: 1"); }), HasSubstr("with `sequence`"));
  EXPECT_THAT(labelsOf(series(shops, "window: 1, sequence: shop").train), ElementsAre(2, 20));
}

TEST_F(Forecasts, CalendarsHaveNoGapsWhereTheyAreClosed) {
  EXPECT_EQ(stepsIn({"2023-12-31", "2024-01-31", "2024-02-29", "2024-03-31", "2024-05-31"}), 3);
  EXPECT_EQ(stepsIn({"2023Q3", "2023Q4", "2024Q1", "2024Q3"}), 2);
  EXPECT_EQ(stepsIn({"202311", "202312", "202401", "202402"}), 3);
  EXPECT_EQ(stepsIn({"2024-03-30T00:00+01:00", "2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00"}), 2);
  EXPECT_EQ(stepsIn({"1", "3", "20", "27", "100"}), 4);

  // The 15th is a holiday, and the week of the 22nd is absent.
  Names days;
  for (const int day : {2, 3, 4, 5, 8, 9, 10, 11, 12, 16, 17, 18, 19, 29, 30}) days.push_back(str("2024-01-", day));
  EXPECT_EQ(stepsIn(days), 13);
  Names hours;
  for (int i = 0; i < 4 * 8; ++i) hours.push_back(str("2024-01-", 1 + i / 8, ' ', 9 + i % 8, ":00"));
  EXPECT_EQ(stepsIn(hours), 31);
  hours.erase(hours.begin() + 12);
  EXPECT_EQ(stepsIn(hours), 29);
}

TEST_F(Forecasts, RowsAfterTheLastLabelAreTheFuture) {
  for (const char* keys : {"window: 2", "window: 2, missing: drop", "window: 2, missing: median"}) {
    const Splits splits = series(january({1, 2, 3}) + "2024-01-04,\n", keys);
    EXPECT_THAT(labelsOf(splits.train), ElementsAre(3));
    EXPECT_THAT(windowsFor(splits, "date,y\n2024-01-9,\n2024-01-8,NA\n2024-01-7,7\n2024-01-6,6\n"), ElementsAre(6, 7));
  }
  EXPECT_EQ(warnings, "");
  EXPECT_THAT(errorOf([&] { series("y\n1\n2\n\n4\n"); }), HasSubstr(R"(t.csv:4:1: column "y": the value is missing)"));
  const Splits dropping = series("y\n1\n2\n3\n", "window: 2, missing: drop");
  EXPECT_THAT(errorOf([&] { windowsFor(dropping, "y\n1\n2\nNA\n4\n"); }), HasSubstr("new.csv:4:1"));
}

TEST_F(Forecasts, AmbiguousDatesNeedTheirFormatOnce) {
  const std::string content = "date,y\n01/02/2024,2\n02/01/2024,1\n";
  EXPECT_THAT(errorOf([&] { series(content, "window: 1"); }), HasSubstr("date_format"));
  EXPECT_THAT(labelsOf(series(content, "window: 1, date_format: '%m/%d/%Y'").train), ElementsAre(1));
  const Splits splits = series(content, "window: 1, date_format: '%d/%m/%Y'");
  EXPECT_THAT(windowsFor(splits, content), ElementsAre(1, 2));
  EXPECT_THAT(windowsFor(splits, "date,y\n01/13/2024,2\n01/12/2024,1\n"), ElementsAre(1, 2));
  EXPECT_THAT(errorOf([&] { windowsFor(splits, january({1, 2}) + "soon,3\n"); }),
              HasSubstr(R"(new.csv:4:1: column "date": "soon" is not a date)"));
}

}  // namespace
}  // namespace dl4cpp::data::test
