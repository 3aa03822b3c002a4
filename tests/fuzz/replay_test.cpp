#include <gtest/gtest.h>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/node.h"
#include "fuzz/target.h"
#include "fuzz/text_mutator.h"

namespace dl4cpp::fuzz {
namespace {

const std::filesystem::path kFindings = "tests/fuzz/findings";

TEST(Fuzz, SeedsAreRead) {
  for (const auto& [name, target] : targets()) {
    const Inputs seeds = target.seeds();
    EXPECT_GE(seeds.size(), 5) << name;
    for (size_t i = 0; i < seeds.size(); ++i) EXPECT_NO_THROW(target.read(seeds[i])) << name << ", seed " << i;
  }
}

TEST(Fuzz, FindingsAreReadOrRefused) {
  ASSERT_FALSE(filesIn(kFindings).empty());
  for (const auto& folder : filesIn(kFindings)) {
    const Target& target = targets().at(folder.filename());
    for (const auto& file : filesIn(folder)) {
      const std::string input = readFile(file);
      EXPECT_NO_THROW(accepts([&] { target.read(input); })) << file;
    }
  }
}

TEST(Fuzz, ARunConfigOpensNoFileThatItNames) {
  // Once looked at, this would be an archive of arrays, which has no key `window`.
  const std::filesystem::path file = scratchFile("arrays.npz", "PK\3\4");
  for (const std::filesystem::path& path : {file, relative(file), {"../../arrays.npz"}, {"configs"}}) {
    const std::string source = str("{path: '", path, "', window: 2}");
    for (const char* start : {"\ndata: {train: ", "\n--set data={train: "}) {
      EXPECT_NO_THROW(targets().at("run_config").read(str("model: {layers: [output]}", start, source, '}'))) << path;
    }
  }
}

TEST(Fuzz, MostChangesLeaveTextWellFormed) {
  const std::string text = R"({"a": [1, 2, {"b": "c, d"}], "e": {"b": null, "f": [[3], -4.5]}})";
  TextMutator mutator({text});
  int changed = 0;
  for (unsigned seed = 1; seed <= 200; ++seed) {
    const std::string other = mutator.mutate(text, seed * 2654435761U);
    changed += other != text && accepts([&] { parseJson(other); });
  }
  EXPECT_GT(changed, 120);
}

}  // namespace
}  // namespace dl4cpp::fuzz
