#pragma once

#include <vector>

#include "dl4cpp/data/iterator.h"

namespace dl4cpp::data {

/// y = (x - center) * scale, with a pair for each feature (axis 1) or one pair for all. Empty, it changes nothing.
struct Scaling {
  std::vector<double> center;
  std::vector<double> scale;
  /// If this is not empty, y then becomes y / sqrt(1 + (y / clip)²), except for the features whose entry is 0.
  std::vector<double> clip;

  /// Scales to mean 0 and deviation 1. A constant feature is only shifted.
  static Scaling standardize(const std::vector<double>& mean, const std::vector<double>& stddev);
  /// Scales from [min, max] to [low, high]. A constant feature is only shifted, to `low`.
  static Scaling minMax(const std::vector<double>& min, const std::vector<double>& max, double low = 0,
                        double high = 1);

  bool empty() const { return center.empty(); }

  /// Floating dtypes are kept and others become the default floating type. Steps that `mask` hides become 0.
  [[nodiscard]] nd::Tensor apply(const nd::Tensor& x, const nd::Tensor& mask = {}) const;
  [[nodiscard]] nd::Tensor revert(const nd::Tensor& y, const nd::Tensor& mask = {}) const;

  bool operator==(const Scaling&) const = default;
};

/// A Scaling for each input and, with `fitLabel`, each output. The classes below only choose how `fit` finds them, so
/// each can be held as a plain Normalizer. Statistics pool examples, time and space, and skip masked steps and NaN.
class Normalizer {
 public:
  /// This normalizer changes nothing.
  Normalizer() = default;
  /// This one applies statistics that are already known.
  explicit Normalizer(std::vector<Scaling> features, std::vector<Scaling> labels = {});

  /// Sets whether `fit` also scales the labels, as suits regression.
  Normalizer& fitLabel(bool fit = true);

  void fit(const DataSet& set);
  void fit(const MultiDataSet& set);
  /// Reads epoch 0 and leaves the iterator at its start.
  void fit(DataSetIterator& batches);
  void fit(MultiDataSetIterator& batches);

  /// These return new tensors, and do not write to those of `set`.
  [[nodiscard]] DataSet transform(DataSet set) const;
  [[nodiscard]] MultiDataSet transform(MultiDataSet set) const;
  [[nodiscard]] DataSet revert(DataSet set) const;
  [[nodiscard]] MultiDataSet revert(MultiDataSet set) const;

  /// Returns the batches of `source`, transformed by a copy of this normalizer.
  template <class Batch>
  [[nodiscard]] MappedIterator<Batch> transform(Iterator<Batch>& source) const {
    return {source, [self = *this](Batch batch) { return self.transform(std::move(batch)); }};
  }

  /// Returns a network's output in the labels' own units.
  [[nodiscard]] nd::Tensor revertLabels(const nd::Tensor& labels, size_t output = 0) const;

  const std::vector<Scaling>& features() const { return features_; }
  const std::vector<Scaling>& labels() const { return labels_; }

 protected:
  enum class Method : uint8_t { Given, Standardize, MinMax, Image };
  explicit Normalizer(Method method, double low = 0, double high = 1, double maxPixel = 255);

 private:
  MultiDataSet map(MultiDataSet set, bool forward) const;

  Method method_ = Method::Given;
  double low_ = 0;
  double high_ = 1;
  bool fitLabel_ = false;
  std::vector<Scaling> features_;
  std::vector<Scaling> labels_;
};

/// Scales to mean 0 and (population) standard deviation 1.
class NormalizerStandardize : public Normalizer {
 public:
  NormalizerStandardize() : Normalizer(Method::Standardize) {}
};

/// Scales from each feature's range to [low, high].
class NormalizerMinMaxScaler : public Normalizer {
 public:
  explicit NormalizerMinMaxScaler(double low = 0, double high = 1) : Normalizer(Method::MinMax, low, high) {}
};

/// Scales every input from [0, maxPixel] to [low, high]. It needs no `fit`.
class ImagePreProcessingScaler : public Normalizer {
 public:
  explicit ImagePreProcessingScaler(double low = 0, double high = 1, double maxPixel = 255)
      : Normalizer(Method::Image, low, high, maxPixel) {}
};

}  // namespace dl4cpp::data
