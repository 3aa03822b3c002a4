#include "dl4cpp/core/text.h"

#include <gtest/gtest.h>

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp {
namespace {

TEST(Text, JoinsNumbersWordsAndLists) {
  EXPECT_EQ(str("shape ", std::vector<int64_t>{2, -1}, ' ', 0.25, ' ', true), "shape [2, -1] 0.25 true");
  EXPECT_EQ(str(0.1F, ' ', uint8_t{7}), "0.1 7");
}

TEST(Text, GroupsThousandsAndCountsCharacters) {
  EXPECT_EQ(grouped(999), "999");
  EXPECT_EQ(grouped(1234567), "1,234,567");
  EXPECT_EQ(grouped(-123456), "-123,456");
  EXPECT_EQ(characterCount("größe…"), 6);
}

TEST(Text, SuggestsTheNearestName) {
  EXPECT_EQ(unknownName("key", "n_otu", {"n_in", "n_out"}), R"(unknown key "n_otu". Did you mean "n_out"?)");
  EXPECT_EQ(unknownName("key", "nOut", {"n_in", "n_out"}), R"(unknown key "nOut". Did you mean "n_out"?)");
}

TEST(Text, ListsTheKnownNamesWhenNoneIsClose) {
  EXPECT_EQ(unknownName("mode", "restrictive", {"same", "strict"}),
            R"(unknown mode "restrictive". The nearest is "strict"; known: same, strict.)");
}

}  // namespace
}  // namespace dl4cpp
