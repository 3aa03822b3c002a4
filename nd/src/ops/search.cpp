// Ops that find things: the positions of extremes, distinct values and their counts.
#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>
#include <unordered_map>

#include "dl4cpp/nd/ops/index.h"
#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "ops/reduction.h"

namespace dl4cpp::nd {
namespace {

template <bool kLargest, class T>
bool beats(T a, T b) {
  return kLargest ? isAbove(a, b) : isBelow(a, b);
}

/// The first best among element 0 and `range`. Most blocks hold none better than the best so far, which a vector loop
/// can tell.
template <bool kLargest, class T>
int64_t bestIn(const T* row, cpu::Range range) {
  constexpr int64_t kBlock = 64;
  int64_t position = 0;
  T best = row[0];
  for (int64_t first = range.begin; first < range.end; first += kBlock) {
    if (first + kBlock <= range.end) {
      std::conditional_t<sizeof(T) == 4, int32_t, int64_t> beaten = 0;
      for (int64_t i = 0; i < kBlock; ++i) beaten += kLargest ? row[first + i] <= best : row[first + i] >= best;
      if (beaten == kBlock) continue;
    }
    for (int64_t i = first; i < std::min(first + kBlock, range.end); ++i) {
      if (!beats<kLargest>(row[i], best)) continue;
      best = row[i];
      position = i;
    }
  }
  return position;
}

/// Fills `positions` with those of the best elements of `row`, best first.
template <bool kLargest, class T>
void rankRow(const T* row, int64_t size, std::span<int64_t> positions) {
  const auto precedes = [row](int64_t a, int64_t b) {
    return beats<kLargest>(row[a], row[b]) || (a < b && !beats<kLargest>(row[b], row[a]));
  };
  const auto best = [row](cpu::Range range) { return bestIn<kLargest>(row, range); };
  if (positions.size() != 1) {
    std::ranges::partial_sort_copy(std::views::iota(int64_t{0}, size), positions, precedes);
  } else {
    positions[0] = size < cpu::kWorkPerThread ? best({0, size}) : std::ranges::min(mapPieces(size, best), precedes);
  }
}

/// The positions of the k largest or smallest along the last axis.
const Op kRank({
    .name = "rank_positions",
    .infer = [](const Tensors& inputs, const Attributes& attributes) -> Specs {
      const int64_t k = attributes.integer("k");
      require(k >= 0 && k <= inputs[0].dim(-1), "cannot pick ", k, " of ", inputs[0].dim(-1), " elements");
      Shape shape = inputs[0].shape();
      shape.back() = k;
      return {{DataType::Int64, shape}};
    },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
          const AroundAxis shape(inputs[0].shape(), -1);
          const int64_t k = attributes.integer("k");
          const bool largest = attributes.flag("largest");
          const auto positions = elementsOf<int64_t>(outputs[0]);
          dispatchCompute(inputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
            const T* x = inputs[0].data<const T>();
            const auto rank = largest ? rankRow<true, T> : rankRow<false, T>;
            cpu::parallelFor(shape.outer, shape.size, [&](int64_t begin, int64_t end) {
              for (int64_t row = begin; row < end; ++row)
                rank(x + row * shape.size, shape.size, positions.subspan(row * k, k));
            });
          });
        },
    .gradient = zeroGradient,
});

template <bool kLargest, bool kAbsolute>
Tensors expandArgExtreme(const Tensors& inputs, const Attributes& attributes) {
  const Tensor x = widened(inputs[0]);
  const Reduction reduction(x.shape(), attributes);
  require(reduction.count > 0, "shape ", x.shape(), " has no elements along axes ", reduction.axes);
  const Tensor positions = kRank({reduction.toRows(kAbsolute ? abs(x) : x)}, {{"k", 1}, {"largest", kLargest}});
  return {asIndexType(positions.reshape(reduction.result), attributes.dtype("index_type"), reduction.count - 1)};
}

const Op kArgMax({.name = "arg_max", .expand = expandArgExtreme<true, false>});
const Op kArgMin({.name = "arg_min", .expand = expandArgExtreme<false, false>});
const Op kArgAbsMax({.name = "arg_abs_max", .expand = expandArgExtreme<true, true>});
const Op kArgAbsMin({.name = "arg_abs_min", .expand = expandArgExtreme<false, true>});

const Op kTopK({
    .name = "top_k",
    .outputs = 2,
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const Tensor& x = inputs[0];
      const int64_t axis = checkedAxis(attributes.integer("axis"), x.rank());
      const Attributes ranking{{"k", attributes.integer("k")}, {"largest", true}};
      const Tensor positions = kRank({widened(x).moveAxis(axis, -1)}, ranking).moveAxis(-1, axis);
      return {gatherElements(x, positions, axis),
              asIndexType(positions, attributes.dtype("index_type"), x.dim(axis) - 1)};
    },
});

/// Where each distinct key first appears, and for each key the number of the distinct one that it equals.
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
      require(bins >= 0, "the least number of bins is ", bins, ", which is negative");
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

/// The row-major positions at which a tensor of bools is true.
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

Attributes positionsOver(Axes axes, bool keepDims, DataType indexType) {
  return over(std::move(axes), keepDims).set({"index_type", indexType});
}

}  // namespace

Tensor argMax(const Tensor& x, Axes axes, bool keepDims, DataType indexType) {
  return kArgMax({x}, positionsOver(std::move(axes), keepDims, indexType));
}

Tensor argMin(const Tensor& x, Axes axes, bool keepDims, DataType indexType) {
  return kArgMin({x}, positionsOver(std::move(axes), keepDims, indexType));
}

Tensor argAbsMax(const Tensor& x, Axes axes, bool keepDims, DataType indexType) {
  return kArgAbsMax({x}, positionsOver(std::move(axes), keepDims, indexType));
}

Tensor argAbsMin(const Tensor& x, Axes axes, bool keepDims, DataType indexType) {
  return kArgAbsMin({x}, positionsOver(std::move(axes), keepDims, indexType));
}

Tensor nonZero(const Tensor& x) { return kNonZero({x}); }

TopK topK(const Tensor& x, int64_t k, int64_t axis, DataType indexType) {
  const Tensors outputs = nd::apply(kTopK, {x}, {{"k", k}, {"axis", axis}, {"index_type", indexType}});
  return {outputs[0], outputs[1]};
}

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
