#include "dl4cpp/core/node.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp {
namespace {

using test::errorOf;
using testing::HasSubstr;

std::string randomText(std::mt19937_64& random) {
  static const std::vector<std::string> kPieces = {"a",
                                                   "1",
                                                   "0.5",
                                                   "e3",
                                                   "true",
                                                   "null",
                                                   "~",
                                                   " ",
                                                   ": ",
                                                   "#",
                                                   "-",
                                                   "\n",
                                                   "\t",
                                                   "\"",
                                                   "'",
                                                   "\\",
                                                   "é",
                                                   "日本",
                                                   ",",
                                                   "[",
                                                   "}",
                                                   "*",
                                                   "&",
                                                   "%",
                                                   "no",
                                                   ".nan",
                                                   "/",
                                                   "\r",
                                                   "\U0001F600",
                                                   "\u0085",
                                                   std::string(1, '\0')};
  std::string text;
  for (uint64_t n = random() % 4; n > 0; --n) text += kPieces[random() % kPieces.size()];
  return text;
}

Node randomTree(std::mt19937_64& random, int depth) {
  switch (random() % (depth > 0 ? 9 : 5)) {
    case 0:
      return {};
    case 1:
      return random() % 2 == 0;
    case 2:
      return static_cast<int64_t>(random());
    case 3: {
      const auto value = std::bit_cast<double>(random());
      return std::isfinite(value) ? value : 0.1;
    }
    case 4:
      return randomText(random);
    default:
      break;
  }
  Node node = random() % 2 == 0 ? Node::list() : Node::map();
  for (uint64_t n = random() % 6; n > 0; --n) {
    node.isList() ? node.push(randomTree(random, depth - 1))
                  : node.set(randomText(random), randomTree(random, depth - 1));
  }
  return node;
}

TEST(Node, RandomTreesSurviveBothSyntaxes) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 500; ++i) {
    const Node tree = randomTree(random, 4);
    ASSERT_TRUE(parseYaml(toYaml(tree)) == tree) << toYaml(tree);
    ASSERT_TRUE(parseJson(toJson(tree)) == tree) << toJson(tree);
    ASSERT_TRUE(parseJson(toJsonLine(tree)) == tree) << toJson(tree);
  }
}

TEST(Node, ExtremeNumbersAreExact) {
  using Limits = std::numeric_limits<double>;
  for (const double value : {-0.0, 1.0 / 3, 1e23, Limits::denorm_min(), Limits::max(), Limits::infinity(),
                             -Limits::infinity(), Limits::quiet_NaN()}) {
    EXPECT_EQ(std::bit_cast<uint64_t>(parseYaml(toYaml(value)).asDouble()), std::bit_cast<uint64_t>(value));
    EXPECT_EQ(std::bit_cast<uint64_t>(parseJson(toJson(value)).asDouble()), std::bit_cast<uint64_t>(value));
  }
  EXPECT_EQ(parseJson(toJson(INT64_MIN)).asInt(), INT64_MIN);
  EXPECT_EQ(parseYaml(toYaml(UINT64_MAX)).asUnsigned(), UINT64_MAX);
  EXPECT_FALSE(Node(INT64_MAX) == Node(INT64_MAX - 1));
  EXPECT_EQ(toJsonLine(parseYaml("[+1, 007, .5, -0012, 1e3]")), "[1, 7, 0.5, -12, 1000]");
}

TEST(Node, ScalarsKeepTheirSpelling) {
  const Node node = parseYaml("{code: 007, quoted: '7', count: 1e3, word: nan}");
  EXPECT_EQ(node.at("code").asString(), "007");
  EXPECT_EQ(node.at("count").asInt(), 1000);
  EXPECT_TRUE(node.at("word").isString());
  EXPECT_EQ(errorOf([&] { node.at("quoted").asInt(); }),
            "<yaml>:1:21: \"quoted\": expected a whole number, but found \"7\".");
  EXPECT_EQ(parseJson(toJson("caf\xE9")).asString(), "caf\uFFFD");
}

TEST(Node, TakesOnAPartOfItself) {
  Node node = parseYaml("{a: {b: [[1, 2], 3], c: 4}, d: 5}");
  node = node.at("a");
  EXPECT_EQ(toString(node), "{b: [[1, 2], 3], c: 4}");
  node = std::move(*node.find("b"));
  EXPECT_EQ(toString(node), "[[1, 2], 3]");
  EXPECT_EQ(node.location().column, 9);
}

TEST(Node, KnowsItsPlace) {
  const Node json = parseJson("{\"a\": [1,22],\n  \"b\": {\"c\": true}}");
  EXPECT_EQ(str(json.at("a").items()[1].location().place()), "<json>:1:10");
  EXPECT_EQ(str(json.at("b").keyLocation().place()), "<json>:2:3");
  EXPECT_EQ(str(json.at("b").locationOf("c").place()), "<json>:2:14");
  EXPECT_EQ(str(parseYaml("\xEF\xBB\xBF"
                          "a:\r\n  b: 1\r\n")
                    .at("a")
                    .locationOf("b")
                    .place()),
            "<yaml>:2:6");
}

TEST(Node, ExpandsAliasesAndMergeKeys) {
  const Node node = parseYaml("---\na: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\nc: *base\n---\n");
  EXPECT_TRUE(node.at("b") == parseYaml("{x: 1, y: 3}"));
  EXPECT_TRUE(node.at("c") == node.at("a"));
}

TEST(Node, RefusesBadText) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    bomb += str('a', i, ": &a", i, " [", join(std::vector(10, str("*a", i - 1))), "]\n");
  }
  const std::vector<std::pair<std::string, std::string>> yaml = {
      {"a: 1\nb: 2\na: 3", "3:1: the key \"a\" appears twice; it is also on line 1."},
      {"a: [1, 2\nb: 3", "not valid YAML"},
      {"a:\n\tb: 1", "not tabs"},
      {"a: 1\n---\nb: 2", "3:1: this follows the end"},
      {",", "follows the end"},
      {"a: &x [*x]", "may not refer"},
      {"a: !include other.yaml", "the tag !include"},
      {"{[1]: 2}", "expected a key"},
      {bomb, "aliases expand past"},
      {std::string(200, '[') + std::string(200, ']'), "nested deeper"},
      {std::string(kMaxYamlBytes + 1, ' '), "longer than"},
  };
  for (const auto& row : yaml) EXPECT_THAT(errorOf([&] { parseYaml(row.first); }), HasSubstr(row.second));
  const std::vector<std::pair<std::string, std::string>> json = {
      {R"({"a": 1, "a": 2})", "1:10: the key \"a\" appears twice"},
      {"{\"a\":\n  1,}", "2:5: not valid JSON"},
      {"", "not valid JSON"},
      {"[1e999]", "number overflow"},
      {std::string(100000, '['), "nested deeper"},
  };
  for (const auto& row : json) EXPECT_THAT(errorOf([&] { parseJson(row.first); }), HasSubstr(row.second));
}

TEST(Node, PathsStartAtTheConfigsFolder) {
  const test::Scratch folder;
  const Node node = readYaml(folder.write("configs/run.yaml", "[./a.csv, ../b.csv, /c.csv]"));
  EXPECT_EQ(node.items()[0].asPath(), folder / "configs/a.csv");
  EXPECT_EQ(node.items()[1].asPath(), folder / "b.csv");
  EXPECT_EQ(node.items()[2].asPath(), "/c.csv");
}

}  // namespace
}  // namespace dl4cpp
