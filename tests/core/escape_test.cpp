#include "dl4cpp/core/internal/escape.h"

#include <gtest/gtest.h>

#include "dl4cpp/core/node.h"

namespace dl4cpp {
namespace {

TEST(Escape, ControlsAreSpelledOutAndLettersOfAnyScriptStay) {
  EXPECT_EQ(escapeControls("a\x1b[0m\x7f\n\t"), R"(a\x1b[0m\x7f\n\t)");
  EXPECT_EQ(escapeControls("a\r\nb", "\n"), "a\\r\nb");
  EXPECT_EQ(escapeControls("\u009b\u202e\u2066"), "\\u009b\\u202e\\u2066");
  EXPECT_EQ(escapeControls("caf\xe9 \x9b"), R"(caf\xe9 \x9b)");
  EXPECT_EQ(escapeControls("кот 猫 قط 😀"), "кот 猫 قط 😀");
}

TEST(Escape, AConfigWrittenAsJsonMayHoldSurrogatePairs) {
  EXPECT_EQ(parseYaml(R"({"name": "\ud83d\ude00"})").at("name").asString(), "😀");
}

}  // namespace
}  // namespace dl4cpp
