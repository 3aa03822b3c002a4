#include "cpu/simd/piecewise.h"

#include <cmath>
#include <numbers>

namespace dl4cpp::nd::cpu::simd {
namespace {

/// Beyond this both tails are below 4e-8.
constexpr double kTailEnd = 6;

double tailOf(double x) { return std::erfc(x / std::numbers::sqrt2) / 2; }

}  // namespace

// Each polynomial meets the function at Chebyshev's points, which nearly minimises its largest error.
Piecewise::Piecewise(double (*function)(double), double end) : scale(static_cast<float>((kPieces - 1) / end)) {
  double points[kTerms];
  for (int i = 0; i < kTerms; ++i) points[i] = (1 - std::cos(std::numbers::pi * (i + 0.5) / kTerms)) / 2;

  for (int piece = 0; piece < kPieces - 1; ++piece) {
    double c[kTerms];
    for (int i = 0; i < kTerms; ++i) c[i] = function((piece + points[i]) / scale);
    // Newton's divided differences, and then his nested form multiplied out.
    for (int order = 1; order < kTerms; ++order) {
      for (int i = kTerms - 1; i >= order; --i) c[i] = (c[i] - c[i - 1]) / (points[i] - points[i - order]);
    }
    for (int k = kTerms - 2; k >= 0; --k) {
      for (int i = k; i < kTerms - 1; ++i) c[i] -= points[k] * c[i + 1];
    }
    for (int i = 0; i < kTerms; ++i) terms[i][piece] = static_cast<float>(c[i]);
  }
}

const Piecewise& normalTail() {
  static const Piecewise kTail(tailOf, kTailEnd);
  return kTail;
}

const Piecewise& geluSlopeTail() {
  static const Piecewise kTail([](double x) { return tailOf(x) - x * kPeakDensity * std::exp(-x * x / 2); }, kTailEnd);
  return kTail;
}

}  // namespace dl4cpp::nd::cpu::simd
