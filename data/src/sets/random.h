#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace dl4cpp::data {

/// SplitMix64's finalizer, in which every bit of the result depends on every bit of `z`.
inline uint64_t mix(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

/// SplitMix64. Unlike <random>'s distributions it draws the same numbers with every standard library, and it is free to
/// start, so each use can have a generator that depends only on its place in the run.
class Generator {
 public:
  enum class Use : uint8_t { Shuffle, Split, Augment, Distort, Mix, Bucket };

  Generator(uint64_t seed, Use use, int64_t epoch = 0, int64_t position = 0) : state_(seed) {
    for (const int64_t key : {static_cast<int64_t>(use), epoch, position}) state_ = next() ^ static_cast<uint64_t>(key);
  }

  uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

  /// In [0, bound).
  int64_t below(int64_t bound) { return static_cast<int64_t>(next() % static_cast<uint64_t>(bound)); }

  /// In [low, high).
  double between(double low, double high) { return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(std::vector<T>& values) {
    for (int64_t i = std::ssize(values); i > 1; --i) std::swap(values[i - 1], values[below(i)]);
  }

 private:
  uint64_t state_;
};

/// `start`, ... before `stop`.
inline std::vector<int64_t> indexRange(int64_t start, int64_t stop) {
  std::vector<int64_t> indexes(stop - start);
  std::iota(indexes.begin(), indexes.end(), start);
  return indexes;
}

}  // namespace dl4cpp::data
