// Inputs that are too large to keep as files. This program has 32 MiB of memory; see target.cpp.
#include <gmock/gmock.h>

#include <sstream>

#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/core/node.h"
#include "dl4cpp/interop/tensorflow.h"
#include "fuzz/target.h"
#include "support/errors.h"

namespace dl4cpp::fuzz {
namespace {

using test::errorOf;
using testing::HasSubstr;

std::string repeated(std::string_view part, size_t times) {
  std::string text;
  while (times-- > 0) text += part;
  return text;
}

std::string refusalOf(const char* target, const std::string& input) {
  return errorOf([&] { targets().at(target).read(input); });
}

TEST(Limits, YamlBracketsAreCountedBeforeTheParserHoardsThem) {
  EXPECT_THAT(refusalOf("config", "\n" + repeated("[", 1'000'000)), HasSubstr(":2:10001: nested deeper"));
  EXPECT_EQ(parseYaml(quote(repeated("[", 1000))).asString().size(), 1000);
}

TEST(Limits, AZipEntryMustFitInMemory) {
  const ZipReader zip(scratchZip({{"large", std::string(size_t{17} << 20, ' ')}}));
  EXPECT_THAT(errorOf([&] { zip.read("large"); }), HasSubstr("over half of the memory"));
}

TEST(Limits, EmptyTensorFlowNodesCannotFillTheMemory) {
  const std::string binary = "\n\6\n\1a\22\1b" + repeated({"\n\0", 2}, 1'000'000);
  for (const std::string& graph : {binary, repeated("node{}", 300'000)}) {
    EXPECT_THAT(refusalOf("tensorflow", graph), HasSubstr("past the limit of 8 MiB"));
  }
}

TEST(Limits, ARepeatedValueCannotMakeAShapeOfAMillionAxes) {
  std::istringstream text(R"(
      node { name: 'n' op: 'Const'
             attr { key: 'value' value { tensor { dtype: DT_INT32 tensor_shape { dim { size: 1000000 } } int_val: 1 } } } }
      node { name: 'y' op: 'Reshape' input: ['n', 'n'] })");
  EXPECT_THAT(errorOf([&] { interop::importTensorFlow(text).run(); }), HasSubstr("too many for the memory"));
}

TEST(Limits, AnIdxFileOfTooHighARankIsToldSo) {
  EXPECT_THAT(refusalOf("idx", {"\0\0\10\310", 4}), HasSubstr("rank 200 is over the limit"));
}

TEST(Limits, ADl4jNetworkHasAtMostTenThousandLayers) {
  const std::string json = str(R"({"confs": [)", repeated("{},", 10'000), "{}]}");
  EXPECT_THAT(refusalOf("dl4j", joinParts({{"configuration.json", json}})), HasSubstr("limit of 10000 layers"));
}

}  // namespace
}  // namespace dl4cpp::fuzz
