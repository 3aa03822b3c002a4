#pragma once

#include "dl4cpp/data/normalizer.h"
#include "normalize/sample.h"

namespace dl4cpp::data {

/// `scaling.apply(x, mask)` as `dtype`, casting and scaling in one pass.
nd::Tensor scaleTo(nd::DataType dtype, const Scaling& scaling, const nd::Tensor& x, const nd::Tensor& mask);

/// Running statistics of each feature (axis 1) over all other axes.
class Statistics {
 public:
  /// Only `robust` needs `quantiles`, for which a sample of each feature is kept.
  explicit Statistics(bool quantiles = false) : quantiles_(quantiles) {}

  /// Skips NaN and what `mask` hides.
  void add(const nd::Tensor& x, const nd::Tensor& mask);

  Scaling standardize() const;
  Scaling minMax(double low, double high) const;
  /// Subtracts the median, divides by the interquartile range, and clips smoothly at 3.
  Scaling robust() const;

 private:
  /// Sums are of distances from the first value, so a large offset costs no precision.
  struct Feature {
    int64_t count = 0;
    double first = 0;
    double sum = 0;
    double squares = 0;
    double min = 0;
    double max = 0;

    void add(double value);
  };

  bool quantiles_;
  std::vector<Feature> features_;
  std::vector<Sample<double>> samples_;
};

}  // namespace dl4cpp::data
