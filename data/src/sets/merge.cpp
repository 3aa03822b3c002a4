#include <algorithm>

#include "dl4cpp/core/text.h"
#include "dl4cpp/data/dataset.h"
#include "sets/arrays.h"

namespace dl4cpp::data {
namespace {

bool isDefined(const nd::Tensor& array) { return array.defined(); }

/// Joins along axis 0. With `padTime`, last axes may differ, and are filled up with zeros.
nd::Tensor joinExamples(const nd::Tensors& parts, bool padTime) {
  nd::Shape shape = withExamples(parts[0], 0);
  nd::DataType dtype = parts[0].dtype();
  for (const nd::Tensor& part : parts) {
    nd::Shape own = withExamples(part, shape[0]);
    if (padTime) own.back() = shape.back() = std::max(shape.back(), own.back());
    if (own != shape) throw InputError(str("cannot merge arrays of ", parts[0].shape(), " and ", part.shape(), "."));
    shape[0] += part.dim(0);
    if (part.dtype() != dtype) dtype = nd::promote(dtype, part.dtype());
  }
  const nd::Tensor joined = padTime ? nd::zeros(shape, dtype) : nd::empty(shape, dtype);
  int64_t start = 0;
  for (const nd::Tensor& part : parts) {
    const nd::Tensor rows = joined.slice(0, start, start + part.dim(0));
    (padTime ? rows.slice(-1, 0, part.dim(-1)) : rows).assign(part);
    start += part.dim(0);
  }
  return joined;
}

/// One input or output of all the sets, and its mask. A set without a mask counts as wholly visible.
std::pair<nd::Tensor, nd::Tensor> mergeWithMasks(const nd::Tensors& arrays, nd::Tensors masks) {
  if (std::ranges::none_of(arrays, isDefined)) return {};
  if (!std::ranges::all_of(arrays, isDefined)) throw InputError("cannot merge sets of which only some have an array.");
  const bool uneven = arrays[0].rank() == 3 && std::ranges::any_of(arrays, [&](const nd::Tensor& array) {
                        return array.dim(-1) != arrays[0].dim(-1);
                      });
  const nd::Tensor merged = joinExamples(arrays, uneven);

  const auto given = std::ranges::find_if(masks, isDefined);
  if (given == masks.end() && !uneven) return {merged, {}};
  nd::Shape shape = given != masks.end() ? given->shape() : nd::Shape{0, 0};
  const nd::DataType floating = nd::isFloating(merged.dtype()) ? merged.dtype() : nd::defaultFloatingType();
  const nd::DataType dtype = given != masks.end() ? given->dtype() : floating;
  for (size_t i = 0; i < masks.size(); ++i) {
    if (uneven) shape.back() = arrays[i].dim(-1);
    shape.front() = arrays[i].dim(0);
    if (!masks[i].defined()) masks[i] = nd::ones(shape, dtype);
  }
  return {merged, joinExamples(masks, uneven)};
}

using Side = nd::Tensors MultiDataSet::*;

void mergeSide(const std::vector<MultiDataSet>& sets, Side arraysOf, Side masksOf, MultiDataSet& merged) {
  const size_t count = (sets[0].*arraysOf).size();
  for (const MultiDataSet& set : sets) {
    if ((set.*arraysOf).size() != count) {
      throw InputError("cannot merge sets with different numbers of features or labels arrays.");
    }
  }
  for (size_t i = 0; i < count; ++i) {
    nd::Tensors arrays;
    nd::Tensors masks;
    for (const MultiDataSet& set : sets) {
      arrays.push_back((set.*arraysOf)[i]);
      masks.push_back(i < (set.*masksOf).size() ? (set.*masksOf)[i] : nd::Tensor());
    }
    auto [array, mask] = mergeWithMasks(arrays, std::move(masks));
    (merged.*arraysOf).push_back(std::move(array));
    (merged.*masksOf).push_back(std::move(mask));
  }
  if (std::ranges::none_of(merged.*masksOf, isDefined)) (merged.*masksOf).clear();
}

}  // namespace

MultiDataSet MultiDataSet::merge(const std::vector<MultiDataSet>& sets) {
  MultiDataSet merged;
  if (sets.empty()) return merged;
  mergeSide(sets, &MultiDataSet::features, &MultiDataSet::featuresMasks, merged);
  mergeSide(sets, &MultiDataSet::labels, &MultiDataSet::labelsMasks, merged);
  if (std::ranges::all_of(sets, [](const MultiDataSet& set) { return set.metadata.empty(); })) return merged;
  for (const MultiDataSet& set : sets) {
    merged.metadata.append(set.metadata.empty() ? std::vector<Provenance>(set.numExamples()) : set.metadata);
  }
  return merged;
}

DataSet DataSet::merge(const std::vector<DataSet>& sets) {
  std::vector<MultiDataSet> converted(sets.size());
  std::ranges::transform(sets, converted.begin(), toMultiDataSet);
  return toDataSet(MultiDataSet::merge(converted));
}

}  // namespace dl4cpp::data
