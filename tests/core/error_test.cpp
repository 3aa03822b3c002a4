#include "dl4cpp/core/error.h"

#include <gtest/gtest.h>

#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/core/node.h"

namespace dl4cpp {
namespace {

template <class Expected, class Action>
Expected caught(const Action& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return Expected("");
}

TEST(Error, CarriesItsKindAndPlace) {
  const auto error = caught<InputError>([] { parseYaml("a: 1\nsize: many", {"run.yaml"}).at("size").asInt(); });
  EXPECT_EQ(error.kind(), Error::Kind::Input);
  EXPECT_EQ(error.place().file, "run.yaml");
  EXPECT_EQ(error.place().line, 2);
  EXPECT_EQ(error.place().column, 7);
  EXPECT_EQ(error.place().name, "size");
  EXPECT_EQ(error.what(), "run.yaml:2:7: " + error.message());
}

TEST(Error, KeepsItsClassAsCallersPlaceIt) {
  const auto fail = [] { throw UnsupportedError({"config.json", 3, 4}, "no such op."); };
  const auto inLayer = [&] { withContext([] { return "layer 1"; }, fail); };
  const auto error = caught<UnsupportedError>([&] { inFile("model.zip", [&] { inFile("model.zip", inLayer); }); });
  EXPECT_EQ(error.kind(), Error::Kind::Unsupported);
  EXPECT_EQ(error.place().file, "model.zip");
  EXPECT_STREQ(error.what(), "model.zip: config.json:3:4: layer 1: no such op.");
}

}  // namespace
}  // namespace dl4cpp
