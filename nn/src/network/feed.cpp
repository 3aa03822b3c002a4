#include "network/feed.h"

namespace dl4cpp::nn {
namespace {

/// Fills the `count` places from `first` on, with absent tensors if `given` is empty.
void fill(nd::Tensors& feed, size_t first, size_t count, std::span<const nd::Tensor> given, const char* what,
          const char* ends) {
  if (!given.empty() && given.size() != count) {
    throw InputError(str("the network has ", count, ' ', ends, count == 1 ? "" : "s", ", but the batch has ", what,
                         " for ", given.size(), '.'));
  }
  for (size_t i = 0; i < count; ++i) feed[first + i] = given.empty() ? nd::Tensor() : given[i];
}

std::span<const nd::Tensor> ifPresent(const nd::Tensor& tensor) { return {&tensor, tensor.defined() ? 1U : 0U}; }

}  // namespace

void Feed::putInputs(nd::Tensors& feed, std::span<const nd::Tensor> values, std::span<const nd::Tensor> masks) const {
  fill(feed, features(0), topology_.numInputs(), values, "features", "input");
  fill(feed, featuresMask(0), topology_.numInputs(), masks, "feature masks", "input");
}

void Feed::putLabels(nd::Tensors& feed, std::span<const nd::Tensor> values, std::span<const nd::Tensor> masks) const {
  fill(feed, labels(0), topology_.outputs.size(), values, "labels", "output");
  fill(feed, labelsMask(0), topology_.outputs.size(), masks, "label masks", "output");
}

void Feed::put(nd::Tensors& feed, const data::DataSet& batch) const {
  putInputs(feed, ifPresent(batch.features), ifPresent(batch.featuresMask));
  putLabels(feed, ifPresent(batch.labels), ifPresent(batch.labelsMask));
}

void Feed::put(nd::Tensors& feed, const data::MultiDataSet& batch) const {
  putInputs(feed, batch.features, batch.featuresMasks);
  putLabels(feed, batch.labels, batch.labelsMasks);
}

}  // namespace dl4cpp::nn
