#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

namespace dl4cpp::data {

/// A uniform sample of a stream in bounded memory (reservoir sampling). The same stream always gives the same sample.
template <class T>
class Sample {
 public:
  explicit Sample(size_t capacity) : capacity_(capacity) {}

  /// Counts one more item, and returns where to put it, or null if it is not in the sample.
  T* next() {
    if (seen_++ < capacity_) return &items_.emplace_back();
    const uint64_t place = (random_() >> 16) % seen_;
    return place < capacity_ ? &items_[place] : nullptr;
  }

  void add(const T& item) {
    if (T* place = next()) *place = item;
  }

  const std::vector<T>& items() const { return items_; }

 private:
  size_t capacity_;
  uint64_t seen_ = 0;
  /// This is Knuth's generator for MMIX. Its state is one word, and a table has a sample for each column.
  std::linear_congruential_engine<uint64_t, 6364136223846793005U, 1442695040888963407U, 0> random_;
  std::vector<T> items_;
};

/// Returns how many values of each column to sample, so that a very wide table still takes little memory.
inline size_t sampleSize(size_t columns) {
  return std::clamp<size_t>((1 << 21) / std::max<size_t>(1, columns), 32, 1 << 16);
}

/// The quantiles of some numbers, interpolated as in NumPy.
class Quantiles {
 public:
  explicit Quantiles(std::vector<double> values) : sorted_(std::move(values)) { std::ranges::sort(sorted_); }

  /// Returns 0 if there are no numbers.
  double at(double share) const {
    if (sorted_.empty()) return 0;
    const double place = share * static_cast<double>(sorted_.size() - 1);
    const auto below = static_cast<size_t>(place);
    const double step = sorted_[std::min(below + 1, sorted_.size() - 1)] - sorted_[below];
    return sorted_[below] + (place - static_cast<double>(below)) * step;
  }

  /// Returns the interquartile range or, if that is 0, half the range of the middle nine tenths.
  double spread() const { return at(0.75) > at(0.25) ? at(0.75) - at(0.25) : (at(0.95) - at(0.05)) / 2; }

 private:
  std::vector<double> sorted_;
};

}  // namespace dl4cpp::data
