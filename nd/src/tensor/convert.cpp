#include "tensor/convert.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensor/dispatch.h"
#include "tensor/half.h"

namespace dl4cpp::nd {
namespace {

/// Floats become integers by truncating and saturating, with NaN as 0. Integers wrap. Anything else rounds to nearest.
template <class To, class From>
To convertOne(const From& value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Float16>) {
    return convertOne<To>(widenFloat16(value.bits));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return convertOne<To>(widenBFloat16(value.bits));
  } else if constexpr (std::is_same_v<To, BFloat16> && std::is_same_v<From, float>) {
    return std::bit_cast<BFloat16>(narrowToBFloat16(value));
  } else if constexpr (std::is_class_v<To> && std::is_integral_v<From> && sizeof(From) == 8) {
    // Bits that a double would round away are kept as one odd bit, so that the value is rounded only once.
    constexpr From kLow = 2047;
    const bool isExact = std::abs(static_cast<double>(value)) < 0x1p53 || (value & kLow) == 0;
    return To(static_cast<double>(isExact ? value : (value & ~kLow) | (kLow + 1)));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<double>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From> && sizeof(To) <= 2) {
    // The limits are exact as floats, which allows a form that vectorises.
    using Limits = std::numeric_limits<To>;
    const From number = std::isnan(value) ? 0 : value;
    return static_cast<To>(static_cast<int32_t>(std::min<From>(std::max<From>(number, Limits::min()), Limits::max())));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// A strided loop has too many instructions for each cache line to keep memory busy by itself, so it prefetches.
constexpr int64_t kBurst = 4;
constexpr int64_t kAhead = 512;

template <class From, class To>
void convertMany(const void* source, int64_t fromStride, void* target, int64_t toStride, int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  if (fromStride == 0 && toStride == 1 && count > 0) {
    std::fill_n(to, count, convertOne<To>(*from));
  } else if (fromStride != 1 || toStride != 1) {
    int64_t i = 0;
    for (; i + kBurst <= count; i += kBurst) {
      __builtin_prefetch(from + (i + kAhead) * fromStride, 0, 2);
#pragma GCC unroll 4
      for (int64_t j = i; j < i + kBurst; ++j) to[j * toStride] = convertOne<To>(from[j * fromStride]);
    }
    for (; i < count; ++i) to[i * toStride] = convertOne<To>(from[i * fromStride]);
  } else if constexpr (std::is_same_v<From, To>) {
    std::copy_n(from, count, to);
  } else {
    std::transform(from, from + count, to, convertOne<To, From>);
  }
}

template <class Action>
Convert onNumeric(DataType dtype, Action action) {
  return dispatch<float, double, int64_t, bool, int8_t, int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t,
                  Float16, BFloat16>(dtype, action);
}

}  // namespace

Convert converter(DataType from, DataType to) {
  if (from == DataType::String || to == DataType::String) {
    if (from != to) throw InputError(str("cannot convert ", from, " to ", to));
    return convertMany<std::string, std::string>;
  }
  return onNumeric(from, [to]<class From>(std::type_identity<From>) {
    return onNumeric(to, []<class To>(std::type_identity<To>) -> Convert { return convertMany<From, To>; });
  });
}

}  // namespace dl4cpp::nd
