#include "dl4j/normalizer.h"

#include <algorithm>
#include <map>
#include <optional>

#include "dl4cpp/core/text.h"

namespace dl4cpp::interop::dl4j {
namespace {

using data::Scaling;

/// DL4J raises a smaller deviation or range to this.
constexpr double kMinSpread = 1e-5;

/// This holds the means and deviations of an array's features, or their minima and maxima.
struct Statistics {
  std::vector<double> first;
  std::vector<double> second;
};

/// This is what min-max scaling maps to. Where there is none, features are standardised.
struct Range {
  double low;
  double high;
};

Range readRange(Stream& stream) { return {stream.float64(), stream.float64()}; }

Statistics readStatistics(Stream& stream) {
  Statistics read{stream.array().toVector(), stream.array().toVector()};
  if (read.first.size() != read.second.size()) stream.fail("its statistics differ in length");
  return read;
}

Scaling toScaling(Statistics statistics, const std::optional<Range>& range) {
  auto& [first, second] = statistics;
  for (size_t i = 0; i < first.size(); ++i) second[i] = std::max(second[i], (range ? first[i] : 0) + kMinSpread);
  return range ? Scaling::minMax(first, second, range->low, range->high) : Scaling::standardize(first, second);
}

/// Uses the same method for every array.
data::Normalizer readUniform(Stream& stream, bool multi, bool minMax) {
  const bool fitLabel = stream.boolean();
  const int32_t inputs = multi ? stream.int32() : 1;
  const int32_t outputs = multi ? stream.int32() : 1;
  const auto range = minMax ? std::optional(readRange(stream)) : std::nullopt;
  std::vector<Scaling> features;
  std::vector<Scaling> labels;
  for (int32_t i = 0; i < inputs; ++i) features.push_back(toScaling(readStatistics(stream), range));
  for (int32_t i = 0; fitLabel && i < outputs; ++i) labels.push_back(toScaling(readStatistics(stream), range));
  return data::Normalizer(std::move(features), std::move(labels));
}

/// Reads the inputs or the outputs of a MultiNormalizerHybrid, which has a method for each array, or none.
class HybridSide {
 public:
  void readAllStatistics(Stream& stream) {
    for (int32_t left = stream.int32(); left > 0; --left) {
      const int32_t index = stream.int32();
      stream.int32();  // The method, which is given again later.
      statistics_[index] = readStatistics(stream);
    }
  }

  void readDefaultMethod(Stream& stream) { default_ = readMethod(stream); }

  void readOwnMethods(Stream& stream) {
    for (int32_t left = stream.int32(); left > 0; --left) {
      const int32_t index = stream.int32();
      own_[index] = readMethod(stream);
    }
  }

  std::vector<Scaling> scalings(const Stream& stream, size_t arrays) const {
    std::vector<Scaling> all(statistics_.empty() ? 0 : arrays);
    for (const auto& [index, statistics] : statistics_) {
      if (index < 0 || index >= arrays) stream.fail(str("it scales array ", index, ", but the network has ", arrays));
      all[index] = toScaling(statistics, own_.contains(index) ? own_.at(index) : default_);
    }
    return all;
  }

 private:
  static std::optional<Range> readMethod(Stream& stream) {
    constexpr int32_t kMinMax = 2;
    return stream.int32() == kMinMax ? std::optional(readRange(stream)) : std::nullopt;
  }

  std::map<int32_t, Statistics> statistics_;
  std::optional<Range> default_;
  std::map<int32_t, std::optional<Range>> own_;
};

data::Normalizer readHybrid(Stream& stream, size_t inputs, size_t outputs) {
  HybridSide features;
  HybridSide labels;
  for (const auto part :
       {&HybridSide::readAllStatistics, &HybridSide::readDefaultMethod, &HybridSide::readOwnMethods}) {
    (features.*part)(stream);
    (labels.*part)(stream);
  }
  return data::Normalizer(features.scalings(stream, inputs), labels.scalings(stream, outputs));
}

data::Normalizer readImageScaler(Stream& stream) {
  const Range range = readRange(stream);
  return data::Normalizer({Scaling::minMax({0}, {stream.float64()}, range.low, range.high)});
}

}  // namespace

data::Normalizer readNormalizer(Stream stream, size_t inputs, size_t outputs) {
  if (stream.text() != "NORMALIZER" || stream.int32() != 1) stream.fail("it does not start as a normalizer does");
  const std::string type = stream.text();
  if (type == "STANDARDIZE" || type == "MIN_MAX" || type == "MULTI_STANDARDIZE" || type == "MULTI_MIN_MAX") {
    return readUniform(stream, type.starts_with("MULTI"), type.ends_with("MIN_MAX"));
  }
  if (type == "MULTI_HYBRID") return readHybrid(stream, inputs, outputs);
  if (type == "IMAGE_MIN_MAX") return readImageScaler(stream);
  throw UnsupportedError(str("dl4cpp does not have the normalizer ", quote(type == "CUSTOM" ? stream.text() : type),
                             ". Remove normalizer.bin from the zip, and normalize the data beforehand."));
}

}  // namespace dl4cpp::interop::dl4j
