#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace dl4cpp::nd {

/// The bits of the 16-bit float nearest to `value`, ties to even, for a format with `kFraction` fraction bits.
/// Rounding straight from the double avoids rounding twice.
template <int kFraction>
uint16_t roundToHalf(double value) {
  constexpr int kExponentBits = 15 - kFraction;
  constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  constexpr uint64_t kInfinity = uint64_t{(1 << kExponentBits) - 1} << kFraction;

  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t sign = (bits >> 48) & 0x8000;
  if (value != value) return sign | kInfinity | (1 << (kFraction - 1));

  const int exponent = static_cast<int>((bits >> 52) & 0x7FF) - 1023 + kBias;
  const int dropped = 52 - kFraction + std::max(0, 1 - exponent);  // More for a subnormal result.
  if (dropped > 53) return sign;
  const uint64_t significand = (bits & ((uint64_t{1} << 52) - 1)) | (uint64_t{1} << 52);
  const uint64_t odd = (significand >> dropped) & 1;
  const uint64_t rounded = (significand + (uint64_t{1} << (dropped - 1)) - 1 + odd) >> dropped;

  // The significand's leading 1 adds to the exponent, and so does a carry from rounding.
  const uint64_t magnitude = (static_cast<uint64_t>(std::max(exponent - 1, 0)) << kFraction) + rounded;
  return sign | std::min(magnitude, kInfinity);
}

inline float widenFloat16(uint16_t bits) {
  const uint32_t sign = static_cast<uint32_t>(bits & 0x8000) << 16;
  const uint32_t magnitude = bits & 0x7FFF;
  if (magnitude < 0x400) return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(magnitude * 0x1p-24F));
  const uint32_t rebias = magnitude < 0x7C00 ? 127 - 15 : 255 - 31;
  return std::bit_cast<float>(sign | ((magnitude << 13) + (rebias << 23)));
}

inline float widenBFloat16(uint16_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }

/// As `roundToHalf<7>`, in a form that vectorises.
inline uint16_t narrowToBFloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return value != value ? (bits >> 16) | 0x40 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

}  // namespace dl4cpp::nd
