// These ops count and group values. The sizes of their results depend on those values.
#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "dl4cpp/nd/ops/index.h"
#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "ops/common.h"

namespace dl4cpp::nd {
namespace {

/// This tells where each distinct key first appears, and for each key the number of the distinct one that it equals.
template <class Key>
Tensors groupKeys(const std::vector<Key>& keys, const Shape& shape) {
  std::unordered_map<Key, int64_t> groupOf;
  std::vector<int64_t> firsts;
  std::vector<int64_t> groups;
  for (const Key& key : keys) {
    const auto [entry, isNew] = groupOf.try_emplace(key, std::ssize(firsts));
    if (isNew) firsts.push_back(std::ssize(groups));
    groups.push_back(entry->second);
  }
  return {array(firsts), array(groups, shape)};
}

const Op kGroupEqual({
    .name = "group_equal",
    .outputs = 2,
    .evaluate =
        [](const Tensors& inputs, const Attributes&) {
          const Tensor& x = inputs[0];
          if (x.dtype() == DataType::String) return groupKeys(x.toVector<std::string>(), x.shape());
          std::vector<uint64_t> keys;
          dispatchCompute(computeType(x.dtype()), [&]<class T>(std::type_identity<T>) {
            for (const T value : x.toVector<T>()) {
              if constexpr (std::is_floating_point_v<T>) {
                // All NaNs are one value, and so are the two zeros.
                keys.push_back(std::isnan(value) ? ~uint64_t{0} : std::bit_cast<uint64_t>(value + 0.0));
              } else {
                keys.push_back(value);
              }
            }
          });
          return groupKeys(keys, x.shape());
        },
    .gradient = zeroGradient,
});

Tensors expandUnique(const Tensors& inputs, const Attributes& attributes) {
  const Tensor& x = inputs[0];
  const Tensors groups = nd::apply(kGroupEqual, {x});
  return {gather(x.reshape({x.size()}), groups[0]),
          asIndexType(groups[1], attributes.dtype("index_type"), groups[0].size() - 1)};
}

const Op kUnique({.name = "unique", .outputs = 2, .expand = expandUnique});

const Op kUniqueWithCounts({
    .name = "unique_with_counts",
    .outputs = 3,
    .expand =
        [](const Tensors& inputs, const Attributes& attributes) {
          Tensors outputs = expandUnique(inputs, attributes);
          const Tensor counts = bincount(outputs[1]);
          const int64_t largest = normMax(counts).eval().item<int64_t>();
          outputs.push_back(asIndexType(counts, attributes.dtype("index_type"), largest));
          return outputs;
        },
});

const Op kBincount({
    .name = "bincount",
    .inputs = 2,
    .optionalInputs = 1,
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const Tensor& x = inputs[0];
      const Tensor weights = inputs[1].defined() ? inputs[1] : ones({}, DataType::Int64).broadcastTo(x.shape());
      require(weights.shape() == x.shape(), "weights ", weights.shape(), " must have the values' shape, ", x.shape());
      int64_t bins = attributes.integer("min_length");
      require(bins >= 0, "the minimum number of bins is ", bins, ", which is negative");
      if (x.size() > 0) {
        const double lowest = min(x).eval().item();
        const double highest = max(x).eval().item();
        require(lowest >= 0 && highest < 0x1p53, "values from ", lowest, " to ", highest, " do not all name bins");
        bins = std::max(bins, static_cast<int64_t>(highest) + 1);
      }
      const DataType dtype = weights.dtype() == DataType::Bool ? DataType::Int64 : weights.dtype();
      return {scatter(zeros({bins}, dtype), x, weights, ScatterMode::Add)};
    },
});

/// Returns the row-major positions at which a tensor of bools is true.
const Op kTruePositions({
    .name = "true_positions",
    .evaluate =
        [](const Tensors& inputs, const Attributes&) {
          const Tensor flags = inputs[0].contiguous();
          std::vector<int64_t> positions;
          for (int64_t position = 0; const bool flag : elementsOf<const bool>(flags)) {
            if (flag) positions.push_back(position);
            ++position;
          }
          return Tensors{array(positions)};
        },
    .gradient = zeroGradient,
});

const Op kNonZero({
    .name = "non_zero",
    .expand = [](const Tensors& inputs, const Attributes&) -> Tensors {
      const Shape& shape = inputs[0].shape();
      const Tensor positions = kTruePositions({inputs[0].castTo(DataType::Bool)});
      if (positions.size() == 0) return {empty({0, std::ssize(shape)}, DataType::Int64)};
      return {mod(positions.expandDims(1) / array(denseLayout(shape).strides), array(shape))};
    },
});

}  // namespace

Tensor nonZero(const Tensor& x) { return kNonZero({x}); }

Unique unique(const Tensor& x, DataType indexType) {
  const Tensors outputs = nd::apply(kUnique, {x}, {{"index_type", indexType}});
  return {outputs[0], outputs[1], {}};
}

Unique uniqueWithCounts(const Tensor& x, DataType indexType) {
  const Tensors outputs = nd::apply(kUniqueWithCounts, {x}, {{"index_type", indexType}});
  return {outputs[0], outputs[1], outputs[2]};
}

Tensor bincount(const Tensor& x, const Tensor& weights, int64_t minLength) {
  return kBincount({x, weights}, {{"min_length", minLength}});
}

}  // namespace dl4cpp::nd
