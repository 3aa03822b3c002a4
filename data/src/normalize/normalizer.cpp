#include "dl4cpp/data/normalizer.h"

#include <algorithm>

#include "normalize/scaling.h"

namespace dl4cpp::data {
namespace {

constexpr int64_t kFitBatchSize = 256;

}  // namespace

Normalizer::Normalizer(std::vector<Scaling> features, std::vector<Scaling> labels)
    : features_(std::move(features)), labels_(std::move(labels)) {}

Normalizer::Normalizer(Method method, double low, double high, double maxPixel)
    : method_(method), low_(low), high_(high) {
  if (method == Method::Image) features_ = {Scaling::minMax({0}, {maxPixel}, low, high)};
}

Normalizer& Normalizer::fitLabel(bool fit) {
  fitLabel_ = fit;
  return *this;
}

void Normalizer::fit(const DataSet& set) { fit(toMultiDataSet(set)); }

void Normalizer::fit(const MultiDataSet& set) {
  ListMultiDataSetIterator batches(set, kFitBatchSize);
  fit(batches);
}

void Normalizer::fit(DataSetIterator& batches) {
  MultiDataSetIteratorAdapter adapted(batches);
  fit(adapted);
}

void Normalizer::fit(MultiDataSetIterator& batches) {
  if (method_ == Method::Given) return;
  batches.seek(0, 0);
  if (!batches.hasNext()) throw InputError("a normalizer cannot be fitted on no examples.");
  if (method_ == Method::Image) {
    features_.resize(std::max<size_t>(1, batches.next().features.size()), Scaling(features_[0]));
    batches.seek(0, 0);
    return;
  }

  std::vector<Statistics> features;
  std::vector<Statistics> labels;
  const auto add = [](std::vector<Statistics>& statistics, const nd::Tensors& arrays, const nd::Tensors& masks) {
    statistics.resize(std::max(statistics.size(), arrays.size()));
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].defined()) statistics[i].add(arrays[i], i < masks.size() ? masks[i] : nd::Tensor());
    }
  };
  while (batches.hasNext()) {
    const MultiDataSet batch = batches.next();
    add(features, batch.features, batch.featuresMasks);
    if (fitLabel_) add(labels, batch.labels, batch.labelsMasks);
  }
  batches.seek(0, 0);

  const auto scalings = [&](const std::vector<Statistics>& statistics) {
    std::vector<Scaling> result(statistics.size());
    std::ranges::transform(statistics, result.begin(), [&](const Statistics& one) {
      return method_ == Method::Standardize ? one.standardize() : one.minMax(low_, high_);
    });
    return result;
  };
  features_ = scalings(features);
  labels_ = scalings(labels);
}

MultiDataSet Normalizer::map(MultiDataSet set, bool forward) const {
  if (method_ != Method::Given && features_.empty())
    throw InputError("the normalizer has not been fitted. Call fit().");
  const auto change = forward ? &Scaling::apply : &Scaling::revert;
  for (size_t i = 0; i < set.features.size(); ++i) {
    const size_t own = method_ == Method::Image ? 0 : i;
    if (own < features_.size()) set.features[i] = (features_[own].*change)(set.features[i], set.featuresMask(i));
  }
  for (size_t i = 0; i < std::min(set.labels.size(), labels_.size()); ++i) {
    set.labels[i] = (labels_[i].*change)(set.labels[i], set.labelsMask(i));
  }
  return set;
}

DataSet Normalizer::transform(DataSet set) const { return toDataSet(transform(toMultiDataSet(std::move(set)))); }
MultiDataSet Normalizer::transform(MultiDataSet set) const { return map(std::move(set), true); }
DataSet Normalizer::revert(DataSet set) const { return toDataSet(revert(toMultiDataSet(std::move(set)))); }
MultiDataSet Normalizer::revert(MultiDataSet set) const { return map(std::move(set), false); }

nd::Tensor Normalizer::revertLabels(const nd::Tensor& labels, size_t output) const {
  return output < labels_.size() ? labels_[output].revert(labels) : labels;
}

}  // namespace dl4cpp::data
