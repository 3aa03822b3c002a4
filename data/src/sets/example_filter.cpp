#include "sets/example_filter.h"

#include <algorithm>
#include <cmath>

// A Bloom filter of m bits that holds n keys with k bits each matches another with probability (1 - exp(-kn / m))^k.
// That is 1e-7 up to 200,000 examples, and 5e-4 up to 16 million.
namespace dl4cpp::data {
namespace {

constexpr int64_t kMaxProbes = 12;
constexpr int64_t kUsualBytes = 1 << 20;
constexpr int64_t kMaxBytes = 32 << 20;
/// Two unrelated files of coarse features may well begin with the same few examples.
constexpr int64_t kMinMatchesByPosition = 8;

/// Returns a multiple of 3, for Base64.
int64_t bytesFor(int64_t examples) {
  return std::min(std::clamp(kUsualBytes, 2 * examples, 5 * examples), kMaxBytes) / 3 * 3 + 12;
}

/// Chooses the bits of a key.
class Probes {
 public:
  /// The best k is (m / n) ln 2.
  Probes(int64_t bytes, int64_t examples)
      : bits_(8 * bytes),
        count_(std::clamp<int64_t>(bits_ * 69 / 100 / std::max<int64_t>(1, examples), 1, kMaxProbes)) {}

  /// Returns whether `visit(byte, mask)` is true for all of them.
  template <class Visit>
  bool all(uint64_t key, Visit visit) const {
    for (int64_t probe = 0; probe < count_; ++probe) {
      const uint64_t bit = (combine(key, probe) >> 32) * static_cast<uint64_t>(bits_) >> 32;
      if (!visit(bit / 8, static_cast<uint8_t>(1 << bit % 8))) return false;
    }
    return true;
  }

  double falsePositiveRate(int64_t examples) const {
    const auto k = static_cast<double>(count_);
    return std::pow(-std::expm1(-k * static_cast<double>(examples) / static_cast<double>(bits_)), k);
  }

 private:
  int64_t bits_;
  int64_t count_;
};

/// Calls `visit(example, key)`. By position, a key covers the examples before it in its file, or in its series.
template <class Visit>
void forEachKey(const ExampleKeys& keys, bool byPosition, Visit visit) {
  const std::vector<uint64_t>& fingerprints = keys.fingerprints.values();
  const std::vector<int64_t>& series = keys.strata.groups;
  uint64_t key = 0;
  for (size_t i = 0; i < fingerprints.size(); ++i) {
    if (keys.strata.chronological && i > 0 && !series.empty() && series[i] != series[i - 1]) key = 0;
    key = byPosition ? combine(key, fingerprints[i]) : fingerprints[i];
    visit(i, key);
  }
}

}  // namespace

ExampleFilter filterOf(const ExampleKeys& keys, const std::vector<bool>& chosen, bool byPosition) {
  const int64_t examples = std::ranges::count(chosen, true);
  std::vector<uint8_t> bytes(bytesFor(examples));
  const Probes probes(std::ssize(bytes), examples);
  const auto set = [&](uint64_t byte, uint8_t mask) {
    bytes[byte] |= mask;
    return true;
  };
  forEachKey(keys, byPosition, [&](size_t example, uint64_t key) {
    if (chosen[example]) probes.all(key, set);
  });
  return {.examples = examples,
          .byPosition = byPosition,
          .bits = std::make_shared<const std::vector<uint8_t>>(std::move(bytes))};
}

std::vector<bool> findIn(std::span<const ExampleFilter> filters, const ExampleKeys& keys) {
  std::vector<bool> found(keys.fingerprints.size());
  for (const ExampleFilter& filter : filters) {
    if (!filter.bits || filter.bits->empty()) continue;
    const std::vector<uint8_t>& bytes = *filter.bits;
    const Probes probes(std::ssize(bytes), filter.examples);
    const auto isSet = [&](uint64_t byte, uint8_t mask) { return (bytes[byte] & mask) != 0; };
    std::vector<bool> withOwn = found;
    int64_t matches = 0;
    forEachKey(keys, filter.byPosition, [&](size_t example, uint64_t key) {
      if (!probes.all(key, isSet)) return;
      withOwn[example] = true;
      ++matches;
    });
    // False matches are about Poisson distributed, and this allows for five standard deviations.
    const double expected = probes.falsePositiveRate(filter.examples) * static_cast<double>(found.size());
    const bool tooFew = filter.byPosition && matches < kMinMatchesByPosition;
    if (!tooFew && static_cast<double>(matches) > expected + 5 * std::sqrt(expected)) found = std::move(withOwn);
  }
  return found;
}

}  // namespace dl4cpp::data
