#include "sets/fingerprints.h"

#include <bit>
#include <cmath>
#include <limits>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"
#include "sets/arrays.h"
#include "sets/random.h"

namespace dl4cpp::data {
namespace {

constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
/// Float32 holds every whole number below this.
constexpr double kExactInFloat = 1 << 24;

constexpr size_t kMaxTalliedFeatures = 64;
constexpr size_t kMaxTalliedValues = 1024;
constexpr int64_t kMaxTalliedFractions = 16;
/// After so many examples, ever fewer are tallied, each with more weight.
constexpr uint64_t kFullyTallied = 1 << 16;

constexpr int64_t kValuesAtOnce = 1 << 16;

}  // namespace

uint64_t hashOf(std::span<const double> values) {
  // No term waits for the one before it, as it would in a chain of hashes.
  uint64_t sum = 0;
  uint64_t position = 0;
  for (const double value : values) {
    // Adding 0 turns -0 into 0.
    const double rounded = std::abs(value) < kExactInFloat ? static_cast<float>(value) + 0.0F : value;
    sum += mix((std::isnan(value) ? 1 : std::bit_cast<uint64_t>(rounded)) + (position += kGolden));
  }
  return sum;
}

uint64_t hashOf(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;  // This is FNV-1a.
  for (const char byte : text) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return mix(hash);
}

uint64_t combine(uint64_t first, uint64_t second) { return mix(mix(first + kGolden) + second); }

std::vector<int32_t> firstCopies(std::span<const uint64_t> keys) {
  constexpr auto kMaxKeys = std::numeric_limits<int32_t>::max();
  if (keys.size() > kMaxKeys) throw UnsupportedError(str("a source may have at most ", kMaxKeys, " examples."));
  // Open addressing takes 8 bytes for each key, where a map would take 40.
  std::vector<int32_t> slots(2 * keys.size(), -1);
  std::vector<int32_t> firsts(keys.size());
  for (int32_t i = 0; i < std::ssize(keys); ++i) {
    size_t slot = mix(keys[i]) % slots.size();
    while (slots[slot] >= 0 && keys[slots[slot]] != keys[i]) slot = slot + 1 < slots.size() ? slot + 1 : 0;
    if (slots[slot] < 0) slots[slot] = i;
    firsts[i] = slots[slot];
  }
  return firsts;
}

void Fingerprints::add(std::span<const double> features) {
  if (values_.empty() && features.size() <= kMaxTalliedFeatures) tallies_.resize(features.size());
  if (!tallies_.empty()) tally(features);
  values_.push_back(hashOf(features));
}

void Fingerprints::add(const MultiDataSet& batch) {
  int64_t width = 0;
  for (const nd::Tensor& array : batch.features) width += nd::elementCount(exampleShape(array));
  const int64_t count = batch.features.at(0).dim(0);
  const int64_t atOnce = std::max<int64_t>(1, kValuesAtOnce / std::max<int64_t>(1, width));
  std::vector<double> joined;
  for (int64_t first = 0; first < count; first += atOnce) {
    const int64_t stop = std::min(count, first + atOnce);
    nd::Tensors arrays;
    for (const nd::Tensor& array : batch.features) {
      arrays.push_back(array.slice(0, first, stop).castTo(nd::DataType::Float64).contiguous());
    }
    for (int64_t example = 0; example < stop - first; ++example) {
      joined.clear();
      for (const nd::Tensor& array : arrays) {
        const int64_t size = array.size() / (stop - first);
        const double* values = array.data<double>() + example * size;
        joined.insert(joined.end(), values, values + size);
      }
      add(joined);
    }
  }
}

void Fingerprints::tally(std::span<const double> features) {
  const uint64_t weight = 1 + values_.size() / kFullyTallied;
  if (mix(values_.size()) % weight != 0) return;
  bool varied = features.size() != tallies_.size();
  for (size_t i = 0; !varied && i < features.size(); ++i) {
    const double value = std::isnan(features[i]) ? std::numeric_limits<double>::infinity() : features[i];
    Tally& own = tallies_[i];
    const auto [entry, isNew] = own.counts.try_emplace(value, 0);
    entry->second += static_cast<int64_t>(weight);
    if (isNew && value != std::floor(value)) ++own.fractions;
    varied = own.counts.size() > kMaxTalliedValues || own.fractions > kMaxTalliedFractions;
  }
  if (varied) tallies_.clear();
}

double Fingerprints::chanceOfMatch() const {
  double chance = tallies_.empty() ? 0 : 1;
  for (const Tally& own : tallies_) {
    int64_t total = 0;
    int64_t squares = 0;
    for (const auto& [value, count] : own.counts) {
      total += count;
      squares += count * count;
    }
    chance *= static_cast<double>(squares) / static_cast<double>(total * total);
  }
  return chance;
}

}  // namespace dl4cpp::data
