#pragma once

#include <span>

#include "dl4cpp/data/dataset.h"
#include "network/topology.h"

namespace dl4cpp::nn {

/// The order of the arguments of a network's compiled functions: the features and their masks, the labels and their
/// masks, the frozen body's features, then the recurrent state. What is not there is an absent tensor.
class ArgumentLayout {
 public:
  explicit ArgumentLayout(const Topology& topology) : topology_(topology) {}

  static size_t features(size_t input) { return input; }
  size_t featuresMask(size_t input) const { return topology_.numInputs() + input; }
  size_t labels(size_t output) const { return 2 * topology_.numInputs() + output; }
  size_t labelsMask(size_t output) const { return labels(topology_.outputs.size()) + output; }
  size_t frozenFeatures() const { return labelsMask(topology_.outputs.size()); }
  size_t state(size_t index) const { return frozenFeatures() + 1 + index; }

  nd::Tensors empty() const { return nd::Tensors(state(topology_.states.size())); }

  /// These check the number of arrays, and allocate nothing.
  void putInputs(nd::Tensors& arguments, std::span<const nd::Tensor> values, std::span<const nd::Tensor> masks) const;
  void putLabels(nd::Tensors& arguments, std::span<const nd::Tensor> values, std::span<const nd::Tensor> masks) const;
  void put(nd::Tensors& arguments, const data::MultiDataSet& batch) const;

  nd::Tensors of(const data::MultiDataSet& batch) const {
    nd::Tensors arguments = empty();
    put(arguments, batch);
    return arguments;
  }

  nd::Tensors of(const nd::Tensors& inputs, const nd::Tensors& masks) const {
    nd::Tensors arguments = empty();
    putInputs(arguments, inputs, masks);
    return arguments;
  }

 private:
  const Topology& topology_;
};

/// Gives the batch size of such arguments, or 0 if they have no features.
inline int64_t examplesIn(const nd::Tensors& arguments) {
  return arguments[0].defined() && arguments[0].rank() > 0 ? arguments[0].dim(0) : 0;
}

}  // namespace dl4cpp::nn
