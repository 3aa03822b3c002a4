#include "dl4cpp/core/internal/encoding.h"

#include <gmock/gmock.h>

#include "dl4cpp/core/node.h"

namespace dl4cpp {
namespace {

using namespace std::string_view_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Decodes the first four bytes, which hold any mark, and then one byte at a time.
std::optional<std::string> decoded(std::string_view bytes, std::optional<std::string> encoding = {}) {
  Decoder decoder(std::move(encoding));
  std::string text;
  for (size_t size = 4; !bytes.empty(); size = 1) {
    const std::string_view block = bytes.substr(0, size);
    bytes.remove_prefix(block.size());
    if (!decoder.decode(block, text, bytes.empty())) return std::nullopt;
  }
  return text;
}

// The bytes are those of Python's str.encode.
TEST(Encoding, AStatedNameOrAMarkDecides) {
  EXPECT_EQ(decoded("a\x94\x4C\x82\xC6\x8C\xA2", "shift_jis"), "a猫と犬");
  EXPECT_EQ(decoded("\xEA\xEE\xF8\xEA\xE0", "Windows-1251"), "кошка");
  EXPECT_EQ(decoded("caf\xE9 \x80", "latin1"), "café €");
  EXPECT_EQ(decoded("Vi\xEAt a", "windows-1258"), "Viêt a");
  EXPECT_EQ(decoded("a\0\xE9\0"sv, "utf16le"), "aé");
  EXPECT_EQ(decoded("\xFF\xFE\x61\0\x3D\xD8\x00\xDE"sv), "a😀");
  EXPECT_EQ(decoded("\xFF\xFE\x61\0"sv, "utf-16"), "a");
  EXPECT_EQ(decoded("\0\0\xFE\xFF\0\0\0\xE9"sv), "é");
  EXPECT_EQ(decoded("\xEF\xBB\xBFnaïve", "utf8"), "naïve");
  EXPECT_EQ(decoded("naïve 猫"), "naïve 猫");
}

TEST(Encoding, InvalidBytesAreNeverReplaced) {
  for (const std::string_view bytes : {"caf\xE9 au lait", "\xC0\xAF", "\xED\xA0\x80", "cut short \xE7\x8C"}) {
    EXPECT_EQ(decoded(bytes), std::nullopt);
  }
  EXPECT_EQ(decoded("\xFF\xFE\x3D\xD8\x61\0"sv), std::nullopt);
  EXPECT_THAT([] { parseYaml("a: 1\nb: caf\xE9\n"); },
              ThrowsMessage<InputError>(HasSubstr("<yaml>:2: this line is not valid UTF-8")));
}

TEST(Encoding, RefusesUnknownNamesAndContraryMarks) {
  for (const char* name : {"klingon", "", "utf-8//IGNORE"}) EXPECT_THROW(transcode("a", name, "utf8"), InputError);
  EXPECT_THAT([] { decoded("\xEF\xBB\xBFname", "latin1"); },
              ThrowsMessage<InputError>(HasSubstr("byte order mark of UTF-8, but `encoding` says latin1")));
}

}  // namespace
}  // namespace dl4cpp
