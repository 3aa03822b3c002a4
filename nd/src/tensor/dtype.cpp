#include "dl4cpp/nd/dtype.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"
#include "tensor/half.h"

namespace dl4cpp::nd {
namespace {

struct Description {
  std::string_view name;
  int64_t bytes;
};

constexpr std::array<Description, 14> kDescriptions{{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"string", sizeof(std::string)},
}};

std::atomic<DataType> processDefault = DataType::Float32;
std::atomic<DataType> processFloating = DataType::Float32;
thread_local const DataTypeScope* innermostScope = nullptr;

DataType checkedFloating(DataType dtype) {
  if (!isFloating(dtype)) throw InputError(str("the default floating type cannot be ", dtype));
  return dtype;
}

}  // namespace

Float16::Float16(double value) : bits(roundToHalf<10>(value)) {}
Float16::operator float() const { return widenFloat16(bits); }

BFloat16::BFloat16(double value) : bits(roundToHalf<7>(value)) {}
BFloat16::operator float() const { return widenBFloat16(bits); }

int64_t sizeOf(DataType dtype) { return kDescriptions.at(static_cast<size_t>(dtype)).bytes; }

std::string toString(DataType dtype) { return std::string(kDescriptions.at(static_cast<size_t>(dtype)).name); }

DataType parseDataType(std::string_view name) {
  if (name == "half") return DataType::Float16;
  if (name == "float") return DataType::Float32;
  if (name == "double") return DataType::Float64;
  const auto found = std::ranges::find(kDescriptions, name, &Description::name);
  if (found == kDescriptions.end()) throw InputError(unknownName("dtype", name, enumNames(DataType{})));
  return static_cast<DataType>(found - kDescriptions.begin());
}

std::vector<std::string> enumNames(DataType /*tag*/) {
  std::vector<std::string> names;
  for (const Description& description : kDescriptions) names.emplace_back(description.name);
  return names;
}

DataType promote(DataType a, DataType b) {
  using enum DataType;
  if (a == b) return a;
  if (a > b) std::swap(a, b);
  if (b == String) throw InputError(str("strings do not mix with ", a));
  if (a == Float16 && b == BFloat16) return Float32;
  if (a == Bool || isFloating(b) || isUnsigned(a) == isUnsigned(b)) return b;

  // A signed and an unsigned integer: the narrowest type that holds both.
  if (sizeOf(a) > sizeOf(b)) return a;
  return b == UInt8 ? Int16 : b == UInt16 ? Int32 : b == UInt32 ? Int64 : Float64;
}

DataType defaultDataType() { return innermostScope ? innermostScope->dtype_ : processDefault.load(); }
DataType defaultFloatingType() { return innermostScope ? innermostScope->floating_ : processFloating.load(); }

void setDefaultDataTypes(DataType dtype, DataType floating) {
  processFloating = checkedFloating(floating);
  processDefault = dtype;
}

DataTypeScope::DataTypeScope(DataType dtype)
    : DataTypeScope(dtype, isFloating(dtype) ? dtype : defaultFloatingType()) {}

DataTypeScope::DataTypeScope(DataType dtype, DataType floating)
    : dtype_(dtype), floating_(checkedFloating(floating)), outer_(innermostScope) {
  innermostScope = this;
}

DataTypeScope::~DataTypeScope() { innermostScope = outer_; }

}  // namespace dl4cpp::nd
