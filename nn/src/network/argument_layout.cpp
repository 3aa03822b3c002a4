#include "network/argument_layout.h"

namespace dl4cpp::nn {
namespace {

/// Fills the `count` places from `first` on, with absent tensors if `given` is empty.
void fill(nd::Tensors& arguments, size_t first, size_t count, std::span<const nd::Tensor> given, const char* what,
          const char* ends) {
  if (!given.empty() && given.size() != count) {
    throw InputError(str("the network has ", count, ' ', ends, count == 1 ? "" : "s", ", but the batch has ", what,
                         " for ", given.size(), '.'));
  }
  for (size_t i = 0; i < count; ++i) arguments[first + i] = given.empty() ? nd::Tensor() : given[i];
}

}  // namespace

void ArgumentLayout::putInputs(nd::Tensors& arguments, std::span<const nd::Tensor> values,
                               std::span<const nd::Tensor> masks) const {
  const bool hasFrozen = topology_.frozenFeatures && values.size() == topology_.numInputs() + 1;
  arguments[frozenFeatures()] = hasFrozen ? values.back() : nd::Tensor();
  if (hasFrozen) values = values.first(topology_.numInputs());
  fill(arguments, features(0), topology_.numInputs(), values, "features", "input");
  fill(arguments, featuresMask(0), topology_.numInputs(), masks, "feature masks", "input");
}

void ArgumentLayout::putLabels(nd::Tensors& arguments, std::span<const nd::Tensor> values,
                               std::span<const nd::Tensor> masks) const {
  fill(arguments, labels(0), topology_.outputs.size(), values, "labels", "output");
  fill(arguments, labelsMask(0), topology_.outputs.size(), masks, "label masks", "output");
}

void ArgumentLayout::put(nd::Tensors& arguments, const data::MultiDataSet& batch) const {
  putInputs(arguments, batch.features, batch.featuresMasks);
  putLabels(arguments, batch.labels, batch.labelsMasks);
}

}  // namespace dl4cpp::nn
