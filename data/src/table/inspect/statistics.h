#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

// Tests on the values of columns, which inspection and training share.
namespace dl4cpp::data {

/// A column in a sample of rows. A missing value is NaN.
struct SampledColumn {
  /// Returns the value that stands for a category's text.
  static double valueOf(std::string_view text);
  /// Returns the values that are not missing.
  std::vector<double> present() const;

  std::vector<double> values;
  bool isCategory = false;
};

/// The deviation of a stream of numbers. Sums are of distances from the first, so a large offset costs no precision.
class Moments {
 public:
  void add(double value, double times = 1) {
    if (count_ == 0) first_ = value;
    count_ += times;
    sum_ += times * (value - first_);
    squares_ += times * (value - first_) * (value - first_);
  }

  double deviation() const { return std::sqrt(std::fmax(0, squares_ / count_ - std::pow(sum_ / count_, 2))); }

 private:
  double count_ = 0;
  double first_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// Returns whether a column's standard deviation is so far above the spread of most of its values that standardizing
/// would make those all alike.
bool isFlattenedByOutliers(const SampledColumn& column, double deviation);

/// Returns whether the largest hundredth of a column's positive numbers are many times its median.
bool hasLongTail(const SampledColumn& column);

/// Returns whether a feature is the label in other words or units, or all but so.
bool restates(const SampledColumn& feature, const SampledColumn& label);

/// Returns whether rows with one value of `key` have nearly the same number in `column`, though rows with neighbouring
/// values do not. That tells the rows of one person from a feature that merely correlates with another.
bool isClusteredBy(const SampledColumn& column, const SampledColumn& key);

/// Returns whether rows that are neighbours in `time` have much more similar values in `column` than any two have.
bool driftsWith(const SampledColumn& column, const SampledColumn& time);

}  // namespace dl4cpp::data
