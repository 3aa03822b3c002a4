#include "dl4cpp/core/fields.h"

#include <gmock/gmock.h>

#include "dl4cpp/core/registry.h"
#include "support/errors.h"

namespace dl4cpp {
namespace {

using test::errorOf;
using testing::HasSubstr;

enum class Mode : uint8_t { Same, Valid };
std::vector<std::string> enumNames(Mode /*mode*/) { return {"same", "valid"}; }

struct Rate {
  virtual ~Rate() = default;
  virtual void fields(Fields& /*f*/) {}
  static Registry<Rate>& registry() {
    static Registry<Rate> rates("rate", "type", [](const Node& node) { return str(node.isNumber() ? "fixed" : ""); });
    return rates;
  }
};

struct Automatic : Rate {};
struct Hidden : Rate {};
struct Unregistered : Rate {};
struct Fixed : Rate {
  double value = 1;
  void fields(Fields& f) override { f("value", value, "The rate.").above(0).shorthand(); }
};

const bool kRegistered = Rate::registry().add<Automatic>("automatic", "Chosen.") &&
                         Rate::registry().add<Fixed>("fixed", "Given.") &&
                         Rate::registry().addUnlisted<Hidden>("hidden");

struct Filter {
  std::optional<int32_t> nOut;
  std::array<int64_t, 2> kernel{3, 3};
  Mode mode = Mode::Valid;
  std::vector<std::string> inputs;
  Named<double> weights;
  std::shared_ptr<const Rate> rate;

  void fields(Fields& f) {
    f("n_out", nOut, "How many filters.").required().atLeast(1);
    f("kernel", kernel, "Height | width.").atLeast(1).below(100);
    f("mode", mode, "Padding.");
    f("inputs", inputs, "Sources.");
    f("weights", weights, "By name.");
    f("rate", rate, "Speed.");
  }
  void check() const {
    if (mode == Mode::Same && kernel[0] % 2 == 0) throw UnsupportedError("same needs an odd kernel.");
  }
};

Filter readFilter(const std::string& yaml) { return fromNode<Filter>(parseYaml(yaml, {"f.yaml"})); }

TEST(Fields, ShorthandsExpandAndDefaultsAreWritten) {
  const Node full = toNode(readFilter("{n_out: 4, kernel: 5, inputs: a, weights: {z: 1, b: 2}, rate: 0.5, mode: ~}"));
  EXPECT_EQ(toString(full),
            "{n_out: 4, kernel: [5, 5], mode: valid, inputs: [a], weights: {z: 1, b: 2}, "
            "rate: {type: fixed, value: 0.5}}");
  EXPECT_TRUE(toNode(fromNode<Filter>(full)) == full);
  EXPECT_EQ(toString(toNode(readFilter("{n_out: 1, rate: automatic}").rate)), "automatic");
}

TEST(Fields, ErrorsNameThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{n_otu: 4}", R"(f.yaml:1:2: unknown key "n_otu". Did you mean "n_out"?)"},
      {"{n_out:4}", "A colon needs a space"},
      {"{kernel: 2}", R"(f.yaml:1:1: the key "n_out" is missing. How many filters.)"},
      {"{n_out: 0}", R"(f.yaml:1:9: "n_out" must be at least 1, but is 0.)"},
      {"{n_out: 2.5}", "expected a whole number, but found 2.5."},
      {"{n_out: 5000000000}", "to 2147483647"},
      {"{n_out: 1, kernel: [1, 100]}", "at least 1 and below 100, but is 100."},
      {"{n_out: 1, kernel: [1, 2, 3]}", "one value or a list of 2"},
      {"{n_out: 1, mode: saem}", R"(f.yaml:1:18: unknown mode "saem". Did you mean "same"?)"},
      {"{n_out: 1, rate: {type: fxed}}", R"(f.yaml:1:25: unknown rate "fxed". Did you mean "fixed"?)"},
      {"{n_out: 1, rate: {value: 1}}", R"(needs the key "type", one of: automatic, fixed.)"},
      {"{n_out: 1, rate: .nan}", "must be above 0"},
      {"[1]", "expected keys with values"},
  };
  for (const auto& row : cases) EXPECT_THAT(errorOf([&] { readFilter(row.first); }), HasSubstr(row.second));
  EXPECT_EQ(errorOf<UnsupportedError>([] { readFilter("{n_out: 1, mode: same, kernel: 2}"); }),
            "f.yaml:1:1: same needs an odd kernel.");
}

TEST(Fields, ValuesSetFromCodeMeetTheSameRules) {
  Filter filter;
  EXPECT_THAT(errorOf([&] { validate(filter); }), HasSubstr("\"n_out\" must be set"));
  filter.nOut = 2;
  const auto rate = std::make_shared<Fixed>();
  rate->value = -1;
  filter.rate = rate;
  EXPECT_EQ(errorOf([&] { validate(std::vector{filter}); }), "\"value\" must be above 0, but is -1.");
  filter.rate = std::make_shared<Unregistered>();
  EXPECT_NO_THROW(validate(filter));
  EXPECT_THAT(errorOf([&] { toNode(filter); }), HasSubstr("has no name"));
}

TEST(Fields, UnlistedMembersAreReadButNotOffered) {
  EXPECT_EQ(toString(toNode(readFilter("{n_out: 1, rate: hidden}").rate)), "hidden");
  EXPECT_THAT(Rate::registry().names(), testing::ElementsAre("automatic", "fixed"));
}

TEST(Fields, DescribeThemselves) {
  EXPECT_EQ(referenceTable(schemaOf<Filter>()),
            "| Key | Type | Default | Meaning |\n|---|---|---|---|\n"
            "| `n_out` | integer ≥ 1 | required | How many filters. |\n"
            "| `kernel` | 2 × integer ≥ 1, < 100 | `[3, 3]` | Height \\| width. |\n"
            "| `mode` | `same`, `valid` | `valid` | Padding. |\n"
            "| `inputs` | list of string |  | Sources. |\n"
            "| `weights` | map of number |  | By name. |\n"
            "| `rate` | rate |  | Speed. |\n");
  EXPECT_EQ(Rate::registry().schemas().at("fixed").at("description").asString(), "Given.");
  EXPECT_THAT(errorOf([] { Rate::registry().add<Unregistered>("fixed", ""); }), HasSubstr("already registered"));
}

}  // namespace
}  // namespace dl4cpp
