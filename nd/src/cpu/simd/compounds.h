#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace dl4cpp::nd::cpu::simd {

/// Several float32 ops in one loop, which spares the stores between them and lets a division overlap the rest.
///
/// The pattern is a tree such as `sub(_,mul(=add(_,_),$))`. A leaf `_` is an array and `$` a scalar. The root is a
/// result, and so is each op after a `=`.
struct Compound {
  static constexpr size_t kMaxArrays = 5;
  static constexpr size_t kMaxScalars = 6;
  static constexpr size_t kMaxResults = 3;

  /// Each in the order that its part of the pattern ends. A result may lie where an array does.
  struct Operands {
    std::array<const float*, kMaxArrays> arrays;
    std::array<float, kMaxScalars> scalars;
    std::array<float*, kMaxResults> results;
  };

  std::string_view pattern;
  void (*loop)(const Operands& operands, int64_t count);
};

/// The largest first.
std::span<const Compound> compounds();

}  // namespace dl4cpp::nd::cpu::simd
