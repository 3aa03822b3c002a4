#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace dl4cpp::eval {

inline constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

/// part / whole, or 0 for a share of nothing.
inline double share(double part, double whole) { return whole == 0 ? 0 : part / whole; }

inline double ratio(double numerator, double denominator) {
  return denominator == 0 ? kUndefined : numerator / denominator;
}

/// The mean of the values at 0 to `count` - 1 that are not NaN.
template <class ValueAt>
double meanOfDefined(int64_t count, ValueAt valueAt) {
  double sum = 0;
  int64_t defined = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double value = valueAt(i);
    if (std::isnan(value)) continue;
    sum += value;
    ++defined;
  }
  return ratio(sum, defined);
}

/// Whether two sums of terms of about `scale` differ by no more than the order of addition explains.
inline bool sameSum(double a, double b, double scale) { return a == b || std::abs(a - b) <= 1e-9 * scale; }

/// The same for sums whose terms are all of one sign.
inline bool sameSum(double a, double b) { return sameSum(a, b, std::abs(a)); }

}  // namespace dl4cpp::eval
