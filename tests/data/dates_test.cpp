#include "table/read/dates.h"

#include "data/files.h"

namespace dl4cpp::data::test {
namespace {

std::string formatOf(const Names& cells) {
  TimeFormatFinder finder;
  for (const std::string& cell : cells) EXPECT_TRUE(finder.add(cell)) << cell;
  return finder.format({});
}

// The seconds are those of Python's datetime.timestamp().
constexpr double kFirstOfMarch2024 = 1'709'251'200;

TEST(Dates, TheUsualSpellingsGiveOneTime) {
  for (const char* text : {"2024-03-01",
                           "2024/3/1",
                           "2024.03.01",
                           "20240301",
                           "01/03/2024",
                           "1.3.24",
                           "1-Mar-24",
                           "1 March 2024",
                           "Mar 1, 2024",
                           "March 1st 2024",
                           "Friday, 1 March 2024",
                           "01MAR2024",
                           "2024年3月1日",
                           "2024-03",
                           "3/2024",
                           "Mar 2024",
                           "Mar-24",
                           "2024M03",
                           "2024-W09-5",
                           "2024-03-01T00:00:00Z",
                           "2024-03-01 02:00+02:00",
                           "2024-02-29T19:00:00-0500",
                           "1/3/2024 12:00 AM",
                           "Fri Mar  1 00:00:00 UTC 2024"}) {
    EXPECT_EQ(parseTime(text, "%d/%m/%Y"), kFirstOfMarch2024) << text;
  }
  EXPECT_EQ(parseTime("3/1/2024 1:30:15.5 PM", "%m/%d/%Y"), kFirstOfMarch2024 + 13.5 * 3600 + 15.5);
  EXPECT_EQ(parseTime("2024-Q2", "%Y-%m-%d"), kFirstOfMarch2024 + 31 * kSecondsPerDay);
  EXPECT_EQ(parseTime("day 061 of 2024", "day %j of %Y"), kFirstOfMarch2024);
  EXPECT_EQ(parseTime("1960-01-01", "%Y-%m-%d"), -315'619'200);
  for (const char* text :
       {"2023-02-29", "31/04/2024", "2024-13", "2024-03-01 25:00", "10-12", "Mar 24", "1.2.3", "may"}) {
    EXPECT_FALSE(looksLikeDate(text)) << text;
  }
}

TEST(Dates, AWholeColumnShowsTheOrderOrIsRefused) {
  EXPECT_EQ(formatOf({"01/02/2024", "13/02/2024"}), "%d/%m/%Y");
  EXPECT_EQ(formatOf({"01/02/24", "01/13/24"}), "%m/%d/%Y");
  EXPECT_EQ(formatOf({"14/02/24", "15/02/24"}), "%d/%m/%Y");
  EXPECT_EQ(formatOf({"20240201", "20240202"}), "%Y%m%d");
  EXPECT_EQ(formatOf({"1999", "2000"}), "");
  for (const Names& cells : {Names{"01/02/2024", "02/02/2024"}, Names{"24-02-14", "24-02-15"}}) {
    EXPECT_THAT(errorOf([&] { formatOf(cells); }), HasSubstr("date_format: \"%d/%m/%Y\" or"));
  }
}

}  // namespace
}  // namespace dl4cpp::data::test
