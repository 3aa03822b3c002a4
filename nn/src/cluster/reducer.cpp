#include "cluster/reducer.h"

#include <algorithm>

namespace dl4cpp::nn {
namespace {

// These count elements. A small bucket pays the network's latency for little, and a large one leaves late.
constexpr int64_t kMinBucket = int64_t{1} << 14;
constexpr int64_t kMaxBucket = int64_t{1} << 20;
constexpr int64_t kWantedBuckets = 8;
constexpr int64_t kAlignment = 16;

}  // namespace

Reducer::Reducer(const std::vector<nd::Shape>& shapes, nd::DataType dtype, Transport* transport)
    : transport_(transport), states_(shapes.size()) {
  std::vector<int64_t> starts{0};
  for (const nd::Shape& shape : shapes) {
    starts.push_back(starts.back() + ((nd::elementCount(shape) + kAlignment - 1) / kAlignment * kAlignment));
  }
  const nd::Tensor own = nd::zeros({starts.back()}, dtype);
  const nd::Tensor total = transport != nullptr ? nd::zeros({starts.back()}, dtype) : own;

  const int64_t bucketSize = std::clamp(starts.back() / kWantedBuckets, kMinBucket, kMaxBucket);
  int64_t bucketStart = 0;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const int64_t stop = starts[i] + nd::elementCount(shapes[i]);
    own_.push_back(own.slice(0, starts[i], stop).reshape(shapes[i]));
    totals_.push_back(total.slice(0, starts[i], stop).reshape(shapes[i]));
    if (stop - bucketStart < bucketSize && i + 1 < shapes.size()) continue;
    buckets_.push_back({i + 1, own.slice(0, bucketStart, stop), total.slice(0, bucketStart, stop)});
    bucketStart = starts[i + 1];
  }
}

void Reducer::clear() {
  std::ranges::fill(states_, State::Empty);
  complete_ = sent_ = 0;
}

void Reducer::add(size_t array, const nd::Tensor& values, bool isLast) {
  if (states_[array] == State::Empty) {
    own_[array].assign(values);
  } else {
    own_[array] += values;
  }
  states_[array] = isLast ? State::Complete : State::Partial;
  sendComplete();
}

void Reducer::finish() {
  for (size_t i = complete_; i < own_.size(); ++i) {
    if (states_[i] == State::Empty) own_[i].assign(0);
    states_[i] = State::Complete;
  }
  sendComplete();
  if (transport_ != nullptr) transport_->finishSums();
}

void Reducer::sendComplete() {
  while (complete_ < states_.size() && states_[complete_] == State::Complete) ++complete_;
  for (; transport_ != nullptr && sent_ < buckets_.size() && buckets_[sent_].endArray <= complete_; ++sent_) {
    const auto& [endArray, own, total] = buckets_[sent_];
    transport_->startSum(own.rawData(), total.rawData(), own.size(), own.dtype() == nd::DataType::Float64);
  }
}

int64_t Reducer::bytes() const {
  int64_t bytes = 0;
  for (const Bucket& bucket : buckets_) bytes += bucket.own.size() * nd::sizeOf(bucket.own.dtype());
  return transport_ != nullptr ? 2 * bytes : bytes;
}

}  // namespace dl4cpp::nn
