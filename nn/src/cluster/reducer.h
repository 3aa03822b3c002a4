#pragma once

#include "cluster/transport.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nn {

/// Adds up arrays over the micro-batches of a batch, and then all-reduces them over the ranks.
///
/// They lie one after another, in the order in which they are expected, and neighbours travel together as a bucket. A
/// bucket leaves once it and those before it are complete, so every rank sends the same ones in the same order.
class Reducer {
 public:
  /// `transport` is null for one process.
  Reducer(const std::vector<nd::Shape>& shapes, nd::DataType dtype, Transport* transport);

  /// Starts again from nothing.
  void clear();
  /// With `isLast`, this rank has no more to add to that array.
  void add(size_t array, const nd::Tensor& values, bool isLast);
  /// Sends what has not left yet, and waits for the totals. Every rank must come here, whatever it has added.
  void finish();

  const nd::Tensors& totals() const { return totals_; }
  int64_t bytes() const;

 private:
  enum class State : uint8_t { Empty, Partial, Complete };

  struct Bucket {
    size_t endArray;  ///< This is one past the index of its last array.
    nd::Tensor own;
    nd::Tensor total;
  };

  void sendComplete();

  Transport* transport_;
  nd::Tensors own_;
  nd::Tensors totals_;
  std::vector<Bucket> buckets_;

  std::vector<State> states_;
  size_t complete_ = 0;  ///< The arrays before this one are complete.
  size_t sent_ = 0;      ///< This many buckets have left.
};

}  // namespace dl4cpp::nn
