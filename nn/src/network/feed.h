#pragma once

#include <span>

#include "dl4cpp/data/dataset.h"
#include "network/topology.h"

namespace dl4cpp::nn {

/// Where things stand among the inputs of the network's functions: the features and their masks, the labels and their
/// masks, then the recurrent state. What is not there is an absent tensor.
class Feed {
 public:
  explicit Feed(const Topology& topology) : topology_(topology) {}

  static size_t features(size_t input) { return input; }
  size_t featuresMask(size_t input) const { return topology_.numInputs() + input; }
  size_t labels(size_t output) const { return 2 * topology_.numInputs() + output; }
  size_t labelsMask(size_t output) const { return labels(topology_.outputs.size()) + output; }
  size_t state(size_t index) const { return labelsMask(topology_.outputs.size()) + index; }

  nd::Tensors empty() const { return nd::Tensors(state(topology_.states.size())); }

  /// These check the number of arrays, and allocate nothing.
  void putInputs(nd::Tensors& feed, std::span<const nd::Tensor> values, std::span<const nd::Tensor> masks) const;
  void putLabels(nd::Tensors& feed, std::span<const nd::Tensor> values, std::span<const nd::Tensor> masks) const;
  void put(nd::Tensors& feed, const data::DataSet& batch) const;
  void put(nd::Tensors& feed, const data::MultiDataSet& batch) const;

  template <class Batch>
  nd::Tensors of(const Batch& batch) const {
    nd::Tensors feed = empty();
    put(feed, batch);
    return feed;
  }

  nd::Tensors of(const nd::Tensors& inputs, const nd::Tensors& masks) const {
    nd::Tensors feed = empty();
    putInputs(feed, inputs, masks);
    return feed;
  }

 private:
  const Topology& topology_;
};

}  // namespace dl4cpp::nn
