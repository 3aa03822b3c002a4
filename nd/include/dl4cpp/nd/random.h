#pragma once

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// A seeded stream of draws. Element i of draw n depends only on the seed, n and i, so results are the same on any
/// number of threads.
class Random {
 public:
  explicit Random(uint64_t seed);

  /// Draws from a key of two int64 values. With a symbolic key, such as (seed, iteration) fed to a `Function`, the
  /// draws are symbolic too and change whenever the key does.
  explicit Random(Tensor key);

  /// Draws evenly from [low, high).
  [[nodiscard]] Tensor uniform(Shape shape, double low = 0, double high = 1, DataType dtype = defaultFloatingType());
  [[nodiscard]] Tensor normal(Shape shape, double mean = 0, double stddev = 1, DataType dtype = defaultFloatingType());
  /// Draws from the part of a normal distribution that is within two standard deviations of the mean.
  [[nodiscard]] Tensor truncatedNormal(Shape shape, double mean = 0, double stddev = 1,
                                       DataType dtype = defaultFloatingType());
  /// Draws 1 with the given probability, and otherwise 0.
  [[nodiscard]] Tensor bernoulli(Shape shape, double probability, DataType dtype = defaultDataType());
  /// Draws whole numbers evenly from [low, high).
  [[nodiscard]] Tensor integers(Shape shape, int64_t low, int64_t high, DataType dtype = DataType::Int64);

 private:
  Tensor key_;
  int64_t draws_ = 0;
};

}  // namespace dl4cpp::nd
