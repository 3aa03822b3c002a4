#include <gmock/gmock.h>

#include <optional>
#include <thread>

#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/workspace.h"
#include "nd/tensors.h"
#include "support/errors.h"

namespace dl4cpp::nd::test {
namespace {

using enum DataType;

/// Holds every value of every dtype exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

Exact roundedTo(Exact value, int digits, int largestExponent) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int exponent = std::max(std::ilogb(value), 1 - largestExponent);
  const Exact unit = std::ldexp(Exact{1}, exponent - digits + 1);
  const Exact rounded = std::nearbyint(value / unit) * unit;
  return std::ilogb(rounded) > largestExponent ? value * kInfinity : rounded;
}

/// The documented rules, written without any conversion that the library uses.
Exact converted(Exact value, DataType from, DataType to) {
  if (to == Bool) return value != 0;
  if (to == DataType::Float16) return roundedTo(value, 11, 15);
  if (to == DataType::BFloat16) return roundedTo(value, 8, 127);
  if (isFloating(to)) return to == Float32 ? roundedTo(value, 24, 127) : roundedTo(value, 53, 1023);
  const Exact span = std::ldexp(Exact{1}, 8 * sizeOf(to));
  const Exact least = isUnsigned(to) ? 0 : -span / 2;
  if (isFloating(from)) return std::isnan(value) ? 0 : std::clamp(std::trunc(value), least, least + (span - 1));
  const Exact rest = std::fmod(value, span);
  return rest < least ? rest + span : rest - least >= span ? rest - span : rest;
}

std::vector<Exact> exactly(const Tensor& x) {
  const auto widened = [](const auto& values) { return std::vector<Exact>(values.begin(), values.end()); };
  if (isFloating(x.dtype())) return widened(x.toVector());
  return isUnsigned(x.dtype()) ? widened(x.toVector<uint64_t>()) : widened(x.toVector<int64_t>());
}

/// Values at and around every limit and tie that a dtype has.
Tensor awkwardValues(DataType dtype) {
  if (!isFloating(dtype)) {
    std::vector<uint64_t> values;
    for (const int power : {0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63}) {
      const uint64_t base = uint64_t{1} << power;
      for (const uint64_t value :
           {base - 1, base, base + 1, base + 3, base + (base >> 8) + 1, base + (base >> 24) + 1}) {
        values.insert(values.end(), {value, 0 - value});
      }
    }
    return array(values).castTo(dtype);
  }
  Values values{0, 0.5, 0.9, 1.5, 2.5, 65504, 65519.9, 65520, 3.4e38, 1e300, kInfinity, kNaN};
  for (const int power : {-150, -134, -127, -25, -24, -14, 0, 7, 8, 15, 16, 31, 32, 63, 64}) {
    for (const double factor : {1 - 0x1p-24, 1.0, 1 + 0x1p-8, 1 + 0x1p-8 + 0x1p-40, 1 + 0x1p-11, 1 + 0x3p-11, 1.5}) {
      values.push_back(std::ldexp(factor, power));
    }
  }
  return concat({array(values), -array(values)}, 0).castTo(dtype);
}

TEST(Cast, EveryPairFollowsTheRulesInsideAWorkspaceAndOutside) {
  for (const bool inWorkspace : {false, true}) {
    for (const DataType from : kNumericTypes) {
      std::optional<WorkspaceScope> scope;
      if (inWorkspace) scope.emplace("casts");
      const Tensor source = awkwardValues(from);
      const std::vector<Exact> given = exactly(source);
      for (const DataType to : kNumericTypes) {
        for (const char* layout : {"c", "stepped"}) {
          const Tensor result = inLayout(source, layout).castTo(to);
          ASSERT_EQ(result.dtype(), to);
          const std::vector<Exact> found = exactly(result);
          for (size_t i = 0; i < given.size(); ++i) {
            const Exact expected = converted(given[i], from, to);
            EXPECT_TRUE(found[i] == expected || (std::isnan(found[i]) && std::isnan(expected)))
                << str(from, " to ", to, ", ", layout, ": ") << std::hexfloat << given[i] << " became " << found[i]
                << ", not " << expected;
          }
        }
      }
    }
  }
}

TEST(Cast, EveryHalfSurvivesARoundTrip) {
  const Tensor bits = counting({1 << 16}, UInt16);
  for (const DataType dtype : {DataType::Float16, DataType::BFloat16}) {
    const Tensor halves = Tensor::wrap(bits.rawData(), dtype, bits.shape());
    EXPECT_TRUE(halves.castTo(Float32).castTo(dtype).equals(halves));
    EXPECT_TRUE(halves.castTo(Float64).castTo(dtype).equals(halves));
    EXPECT_EQ(halves.at({0x3c00}), dtype == DataType::Float16 ? 1 : 0x1p-7);
  }
}

TEST(Promotion, PicksTheNarrowestTypeThatServesBoth) {
  const std::vector<std::array<DataType, 3>> table{
      {Bool, Int8, Int8},      {Int8, UInt8, Int16},        {Int32, UInt16, Int32},
      {Int8, UInt32, Int64},   {Int64, UInt64, Float64},    {Int64, DataType::Float16, DataType::Float16},
      {UInt8, UInt32, UInt32}, {Float32, Float64, Float64}, {DataType::Float16, DataType::BFloat16, Float32}};
  for (const auto& [a, b, expected] : table) {
    EXPECT_EQ(promote(b, a), expected);
    EXPECT_TRUE((ones({2}, a) + ones({}, b)).equals(full({2}, 2, expected))) << str(a, " + ", b);
  }
}

TEST(Promotion, ANumberAdoptsTheTensorsDtype) {
  EXPECT_EQ((ones({}, DataType::Float16) * 0.5).dtype(), DataType::Float16);
  EXPECT_TRUE((full({}, 250, UInt8) + 10).equals(scalar(4, UInt8)));
  EXPECT_TRUE((ones({}, Int32) * 0.5).equals(scalar(0.5)));
  EXPECT_THAT(dl4cpp::test::errorOf([] { ones({}, UInt8) + 300; }), testing::HasSubstr("300 does not fit in uint8"));
}

TEST(Promotion, TotalsOfIntegersDoNotWrapAndMeansAreFloating) {
  const Tensor x = full({3}, 200, UInt8);
  EXPECT_TRUE(sum(x).equals(scalar(600, Int64)));
  EXPECT_TRUE(cumprod(x, 0)[-1].equals(scalar(8e6, Int64)));
  EXPECT_TRUE(max(x).equals(scalar(200, UInt8)));
  EXPECT_TRUE(mean(x).equals(scalar(200, Float32)));
  EXPECT_TRUE(mean(full({5000}, 60000, DataType::Float16)).equals(scalar(60000, DataType::Float16)));
}

TEST(DefaultDataType, IsSetForTheProcessOrForAScopeOnOneThread) {
  {
    const DataTypeScope outer(Float64);
    {
      const DataTypeScope inner(Int32);
      EXPECT_EQ(zeros({}).dtype(), Int32);
      EXPECT_EQ(exp(zeros({})).dtype(), Float64);
    }
    EXPECT_EQ(zeros({}).dtype(), Float64);
    std::thread([] { EXPECT_EQ(zeros({}).dtype(), Float32); }).join();
  }
  setDefaultDataTypes(UInt8, DataType::Float16);
  std::thread([] { EXPECT_EQ(sqrt(ones({})).dtype(), DataType::Float16); }).join();
  setDefaultDataTypes(Float32, Float32);
  EXPECT_THROW(DataTypeScope(Int8, Int8), InputError);
}

TEST(DataType, NamesReadBack) {
  for (const DataType dtype : kNumericTypes) EXPECT_EQ(parseDataType(toString(dtype)), dtype);
  EXPECT_THAT(dl4cpp::test::errorOf([] { parseDataType("flaot32"); }), testing::HasSubstr("\"float32\""));
}

}  // namespace
}  // namespace dl4cpp::nd::test
