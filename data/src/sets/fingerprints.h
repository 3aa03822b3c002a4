#pragma once

#include <span>
#include <string_view>
#include <unordered_map>

#include "dl4cpp/data/dataset.h"

// A fingerprint is a hash of an example's features. Model files keep them, so these functions must never change.
namespace dl4cpp::data {

/// Values that are equal as float32, and are not large whole numbers, hash alike.
uint64_t hashOf(std::span<const double> values);
uint64_t hashOf(std::string_view text);
/// Returns a hash of both, in this order.
uint64_t combine(uint64_t first, uint64_t second);
/// Returns a whole number that stands for a hash among the values of an example.
inline double asValue(uint64_t hash) { return static_cast<double>(hash >> 11); }

/// Returns for each key the index of the first that equals it.
std::vector<int32_t> firstCopies(std::span<const uint64_t> keys);

/// The fingerprints of a source's examples, in order.
class Fingerprints {
 public:
  void add(std::span<const double> features);
  void add(const MultiDataSet& batch);

  const std::vector<uint64_t>& values() const { return values_; }
  int64_t size() const { return std::ssize(values_); }

  /// Returns the chance that two examples would be equal if their features were drawn independently. It is 0 unless
  /// there are few features, and each takes few values.
  double chanceOfMatch() const;

 private:
  /// How often a feature has had each value.
  struct Tally {
    std::unordered_map<double, int64_t> counts;
    int64_t fractions = 0;
  };

  void tally(std::span<const double> features);

  std::vector<uint64_t> values_;
  std::vector<Tally> tallies_;  ///< This becomes empty once the examples prove too varied.
};

}  // namespace dl4cpp::data
