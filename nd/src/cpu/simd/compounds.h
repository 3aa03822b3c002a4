#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "compiler/pattern.h"

namespace dl4cpp::nd::cpu::simd {

/// Several float32 ops in one loop, which spares the stores between them and lets a division overlap the rest.
struct Compound {
  static constexpr size_t kMaxArrays = 5;
  static constexpr size_t kMaxScalars = 6;
  static constexpr size_t kMaxResults = 3;

  /// The arrays are the pattern's `kAny` leaves and the scalars its `kScalar` leaves, from left to right. The results
  /// are its ops that are `Use::Output`, and then its root. A result may lie where an array does.
  struct Operands {
    std::array<const float*, kMaxArrays> arrays;
    std::array<float, kMaxScalars> scalars;
    std::array<float*, kMaxResults> results;
  };

  std::string_view name;
  const pattern::Pattern* ops;
  void (*loop)(const Operands& operands, int64_t count);
};

/// Gives all compounds, the largest first.
std::span<const Compound> compounds();

}  // namespace dl4cpp::nd::cpu::simd
