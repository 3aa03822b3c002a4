#pragma once

#include <numbers>

namespace dl4cpp::nd::cpu::simd {

/// A smooth function that dies away, as one polynomial for each of 16 pieces. A vector of 16 lanes holds one term of
/// them all, so that looking it up is a single shuffle.
struct Piecewise {
  static constexpr int kPieces = 16;
  static constexpr int kTerms = 6;

  /// Follows `function` from 0 to `end`, where the last piece starts. That one is 0.
  Piecewise(double (*function)(double), double end);

  float scale;  ///< Pieces in a unit of x.

  /// Of the powers of the distance into a piece, which runs from 0 to 1.
  alignas(64) float terms[kTerms][kPieces] = {};
};

inline constexpr double kPeakDensity = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

// With P the normal distribution: P(-x), and P(-x) - x P'(x). Made on first use.
const Piecewise& normalTail();
const Piecewise& geluSlopeTail();

}  // namespace dl4cpp::nd::cpu::simd
