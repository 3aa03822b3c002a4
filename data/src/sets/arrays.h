#pragma once

#include <span>

#include "dl4cpp/data/dataset.h"

namespace dl4cpp::data {

/// Calls `visit` on every tensor of the set that is present.
template <class Set, class Visit>
void forEachArray(Set& set, Visit visit) {
  for (auto* arrays : {&set.features, &set.labels, &set.featuresMasks, &set.labelsMasks}) {
    for (auto& array : *arrays) {
      if (array.defined()) visit(array);
    }
  }
}

/// The shape of `x` with `count` examples.
nd::Shape withExamples(const nd::Tensor& x, int64_t count);
/// The shape of `x` without axis 0.
nd::Shape exampleShape(const nd::Tensor& x);

/// A copy of the given indexes of axis 0.
nd::Tensor gatherRows(const nd::Tensor& x, std::span<const int64_t> rows);

/// Whether `mask` shows each element of `x`, as contiguous bools. Absent where no mask applies element by element.
nd::Tensor visibleElements(const nd::Tensor& x, const nd::Tensor& mask);

/// The class of each example, from one-hot rows or a column of class numbers. Empty for labels of any other shape.
std::vector<int64_t> classNumbers(const nd::Tensor& labels);

}  // namespace dl4cpp::data
