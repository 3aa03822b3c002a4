#include "normalize/scaling.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/text.h"
#include "sets/arrays.h"

namespace dl4cpp::data {
namespace {

using nd::DataType;

/// This is the value of RealMLP (Holzmüller et al., 2024).
constexpr double kRobustClip = 3;

int64_t featureCount(const nd::Tensor& x) { return x.rank() > 1 ? x.dim(1) : 1; }

/// How many elements in a row belong to one feature.
int64_t runLength(const nd::Tensor& x) {
  return x.rank() > 2 ? nd::elementCount({x.shape().begin() + 2, x.shape().end()}) : 1;
}

/// A spread that is only rounding error.
bool isConstant(double spread, double level) { return !(spread > 1e-14 * std::abs(level)); }

template <class In, class Out>
void scaleElements(const Scaling& scaling, const nd::Tensor& input, const nd::Tensor& output) {
  using Real = std::conditional_t<std::is_same_v<In, uint8_t>, Out, double>;
  const In* __restrict x = input.data<In>();
  Out* __restrict y = output.data<Out>();
  const int64_t size = input.size();
  const int64_t features = std::ssize(scaling.center);
  const int64_t run = features == 1 ? size : runLength(input);
  for (int64_t start = 0; start < size; start += features * run) {
    if (run == 1) {
      for (int64_t f = 0; f < features; ++f) {
        y[start + f] = static_cast<Out>((x[start + f] - scaling.center[f]) * scaling.scale[f]);
      }
      continue;
    }
    for (int64_t f = 0; f < features; ++f) {
      const auto center = static_cast<Real>(scaling.center[f]);
      const auto scale = static_cast<Real>(scaling.scale[f]);
      const int64_t first = start + f * run;
      for (int64_t i = first; i < first + run; ++i) y[i] = static_cast<Out>((x[i] - center) * scale);
    }
  }
}

/// Replaces each y of a feature that has a clip c with `change(y, c)`.
template <class Real, class Change>
void changeClipped(const std::vector<double>& clip, const nd::Tensor& y, Change change) {
  Real* values = y.data<Real>();
  const int64_t run = runLength(y);
  for (int64_t i = 0, size = y.size(); i < size; ++i) {
    if (const double c = clip[i / run % std::ssize(clip)]; c > 0) values[i] = static_cast<Real>(change(values[i], c));
  }
}

double clipSmoothly(double y, double clip) {
  return std::isinf(y) ? std::copysign(clip, y) : y / std::hypot(1, y / clip);
}

/// What reached the clip has lost its size, and comes back as a large finite number.
double unclip(double y, double clip) { return y / std::sqrt(std::max(1e-12, 1 - y * y / (clip * clip))); }

template <class Out>
nd::Tensor scaled(const Scaling& scaling, const nd::Tensor& x, const nd::Tensor& mask) {
  const nd::Tensor y = nd::empty(x.shape(), nd::dataTypeOf<Out>());
  if (x.dtype() == DataType::UInt8) {
    scaleElements<uint8_t, Out>(scaling, x.contiguous(), y);
  } else if (x.dtype() == DataType::Float32) {
    scaleElements<float, Out>(scaling, x.contiguous(), y);
  } else {
    scaleElements<double, Out>(scaling, x.castTo(DataType::Float64).contiguous(), y);
  }
  if (!scaling.clip.empty()) changeClipped<Out>(scaling.clip, y, clipSmoothly);
  if (const nd::Tensor visible = visibleElements(x, mask); visible.defined()) {
    Out* values = y.data<Out>();
    std::transform(values, values + y.size(), visible.data<bool>(), values,
                   [](Out value, bool shown) { return shown ? value : 0; });
  }
  return y;
}

}  // namespace

nd::Tensor scaleTo(DataType dtype, const Scaling& scaling, const nd::Tensor& x, const nd::Tensor& mask) {
  if (scaling.empty()) return x.castTo(dtype);
  const int64_t features = std::ssize(scaling.center);
  if (scaling.scale.size() != scaling.center.size()) throw InputError("a Scaling needs a scale for each center.");
  if (features != 1 && features != featureCount(x)) {
    throw InputError(str("the normalizer was fitted on ", features, " features, but axis 1 of ", x.shape(), " has ",
                         featureCount(x), "."));
  }
  return dtype == DataType::Float64 ? scaled<double>(scaling, x, mask) : scaled<float>(scaling, x, mask).castTo(dtype);
}

Scaling Scaling::standardize(const std::vector<double>& mean, const std::vector<double>& stddev) {
  if (mean.size() != stddev.size()) throw InputError("standardizing needs a deviation for each mean.");
  Scaling scaling{.center = mean};
  for (size_t f = 0; f < mean.size(); ++f) scaling.scale.push_back(isConstant(stddev[f], mean[f]) ? 1 : 1 / stddev[f]);
  return scaling;
}

Scaling Scaling::minMax(const std::vector<double>& min, const std::vector<double>& max, double low, double high) {
  if (min.size() != max.size()) throw InputError("min-max scaling needs a maximum for each minimum.");
  if (!(low < high)) throw InputError(str("cannot scale to the empty range from ", low, " to ", high, "."));
  Scaling scaling;
  for (size_t f = 0; f < min.size(); ++f) {
    const double scale = isConstant(max[f] - min[f], min[f]) ? 1 : (high - low) / (max[f] - min[f]);
    scaling.center.push_back(min[f] - low / scale);
    scaling.scale.push_back(scale);
  }
  return scaling;
}

nd::Tensor Scaling::apply(const nd::Tensor& x, const nd::Tensor& mask) const {
  if (empty() || !x.defined()) return x;
  return scaleTo(nd::isFloating(x.dtype()) ? x.dtype() : nd::defaultFloatingType(), *this, x, mask);
}

nd::Tensor Scaling::revert(const nd::Tensor& y, const nd::Tensor& mask) const {
  Scaling inverse = *this;
  for (size_t f = 0; f < std::min(center.size(), scale.size()); ++f) {
    inverse.center[f] = -center[f] * scale[f];
    inverse.scale[f] = 1 / scale[f];
  }
  if (clip.empty() || !y.defined()) return inverse.apply(y, mask);
  inverse.clip.clear();
  const nd::Tensor unclipped = y.castTo(DataType::Float64).contiguous().dup();
  changeClipped<double>(clip, unclipped, unclip);
  return scaleTo(nd::isFloating(y.dtype()) ? y.dtype() : nd::defaultFloatingType(), inverse, unclipped, mask);
}

void Statistics::Feature::add(double value) {
  if (std::isnan(value)) return;
  if (count++ == 0) first = min = max = value;
  sum += value - first;
  squares += (value - first) * (value - first);
  min = std::min(min, value);
  max = std::max(max, value);
}

void Statistics::add(const nd::Tensor& x, const nd::Tensor& mask) {
  if (features_.empty()) features_.resize(featureCount(x));
  if (std::ssize(features_) != featureCount(x)) {
    throw InputError(str("a batch of ", x.shape(), " follows batches with ", features_.size(), " features."));
  }
  const nd::Tensor values = x.castTo(DataType::Float64).contiguous();
  const nd::Tensor visible = visibleElements(x, mask);
  const double* value = values.data<double>();
  const bool* shown = visible.defined() ? visible.data<bool>() : nullptr;
  const int64_t run = runLength(x);
  for (int64_t i = 0, size = x.size(); i < size;) {
    for (Feature& stored : features_) {
      Feature feature = stored;  // A local stays in registers.
      for (const int64_t stop = i + run; i < stop; ++i) {
        if (shown == nullptr || shown[i]) feature.add(value[i]);
      }
      stored = feature;
    }
  }
  if (!quantiles_) return;
  samples_.resize(features_.size(), Sample<double>(sampleSize(features_.size())));
  for (int64_t i = 0, size = x.size(); i < size; ++i) {
    if ((shown == nullptr || shown[i]) && !std::isnan(value[i])) samples_[i / run % std::ssize(samples_)].add(value[i]);
  }
}

Scaling Statistics::standardize() const {
  std::vector<double> mean;
  std::vector<double> stddev;
  for (const Feature& feature : features_) {
    const auto count = static_cast<double>(std::max<int64_t>(feature.count, 1));
    const double shift = feature.sum / count;
    mean.push_back(feature.first + shift);
    stddev.push_back(std::sqrt(std::max(0.0, feature.squares / count - shift * shift)));
  }
  return Scaling::standardize(mean, stddev);
}

Scaling Statistics::robust() const {
  Scaling scaling = standardize();
  for (size_t f = 0; f < samples_.size(); ++f) {
    const Quantiles quantiles(samples_[f].items());
    scaling.center[f] = quantiles.at(0.5);
    // A feature that is mostly one value has no interquartile range, and keeps its standard deviation.
    if (!isConstant(quantiles.spread(), scaling.center[f])) scaling.scale[f] = 1 / quantiles.spread();
  }
  scaling.clip.assign(scaling.center.size(), kRobustClip);
  return scaling;
}

Scaling Statistics::minMax(double low, double high) const {
  std::vector<double> min;
  std::vector<double> max;
  for (const Feature& feature : features_) {
    min.push_back(feature.min);
    max.push_back(feature.max);
  }
  return Scaling::minMax(min, max, low, high);
}

}  // namespace dl4cpp::data
