#pragma once

#include <cstdint>
#include <initializer_list>

namespace dl4cpp::nd {

/// This is SplitMix64. Its n-th word is a function of n alone, so any thread can start anywhere.
class SplitMix {
 public:
  static constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;
  static constexpr uint64_t kFirstFactor = 0xbf58476d1ce4e5b9;
  static constexpr uint64_t kSecondFactor = 0x94d049bb133111eb;

  /// Gives the words of one draw from a key of two parts.
  SplitMix(const int64_t* key, int64_t draw) {
    for (const int64_t part : {key[0], key[1], draw}) start_ = (*this)[1] ^ part;
    start_ = (*this)[1];
  }

  uint64_t stateAt(uint64_t n) const { return start_ + n * kIncrement; }

  uint64_t operator[](uint64_t n) const {
    uint64_t word = stateAt(n);
    word = (word ^ (word >> 30)) * kFirstFactor;
    word = (word ^ (word >> 27)) * kSecondFactor;
    return word ^ (word >> 31);
  }

  /// The top 53 bits of a word are below this with the given probability.
  static uint64_t thresholdFor(double probability) { return static_cast<uint64_t>(probability * 0x1p53); }

 private:
  uint64_t start_ = 0;
};

}  // namespace dl4cpp::nd
