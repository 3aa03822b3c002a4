#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dl4cpp::nd {

enum class DataType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  String,
};

/// IEEE 754 binary16. Conversion rounds to nearest, ties to even.
struct Float16 {
  Float16() = default;
  explicit Float16(double value);
  explicit operator float() const;
  uint16_t bits = 0;
};

/// The upper half of a float32. Conversion rounds to nearest, ties to even.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(double value);
  explicit operator float() const;
  uint16_t bits = 0;
};

constexpr bool isFloating(DataType dtype) { return dtype >= DataType::Float16 && dtype <= DataType::Float64; }
constexpr bool isHalf(DataType dtype) { return dtype == DataType::Float16 || dtype == DataType::BFloat16; }
constexpr bool isInteger(DataType dtype) { return dtype >= DataType::Int8 && dtype <= DataType::UInt64; }
constexpr bool isUnsigned(DataType dtype) { return dtype >= DataType::UInt8 && dtype <= DataType::UInt64; }

/// Returns the bytes that one element takes.
int64_t sizeOf(DataType dtype);

/// Returns the name used in configs and messages: `float32`, `uint8`, `bool`.
std::string toString(DataType dtype);
DataType parseDataType(std::string_view name);

/// Returns every name, in the order of the enumerators.
std::vector<std::string> enumNames(DataType);

/// Returns the dtype of a result that mixes `a` and `b`; docs/tensors.md has the rules.
DataType promote(DataType a, DataType b);

template <class T>
constexpr DataType dataTypeOf() {
  using enum DataType;
  if constexpr (std::is_same_v<T, bool>) {
    return Bool;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 1 ? Int8 : sizeof(T) == 2 ? Int16 : sizeof(T) == 4 ? Int32 : Int64;
  } else if constexpr (std::is_integral_v<T>) {
    return sizeof(T) == 1 ? UInt8 : sizeof(T) == 2 ? UInt16 : sizeof(T) == 4 ? UInt32 : UInt64;
  } else if constexpr (std::is_same_v<T, nd::Float16>) {
    return Float16;
  } else if constexpr (std::is_same_v<T, nd::BFloat16>) {
    return BFloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return Float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return Float64;
  } else {
    static_assert(std::is_same_v<T, std::string>, "no dtype stores this type");
    return String;
  }
}

/// These return the dtype of new tensors, and the one that integers become under `exp`. Both start as float32.
DataType defaultDataType();
DataType defaultFloatingType();

/// Sets both defaults for the process.
void setDefaultDataTypes(DataType dtype, DataType floating);

/// Overrides the defaults on this thread until the scope ends.
class DataTypeScope {
 public:
  /// A floating `dtype` also becomes the default floating type.
  explicit DataTypeScope(DataType dtype);
  DataTypeScope(DataType dtype, DataType floating);
  ~DataTypeScope();
  DataTypeScope(const DataTypeScope&) = delete;
  DataTypeScope& operator=(const DataTypeScope&) = delete;

 private:
  friend DataType defaultDataType();
  friend DataType defaultFloatingType();

  DataType dtype_;
  DataType floating_;
  const DataTypeScope* outer_;
};

}  // namespace dl4cpp::nd
