// These ops find the largest or smallest elements.
#include <algorithm>
#include <ranges>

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

/// Returns the first best among element 0 and `range`. Most blocks hold none better than the best so far, which a
/// vector loop can tell.
template <bool kLargest, class T>
int64_t bestIn(const T* row, Range range) {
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
  const auto best = [row](Range range) { return bestIn<kLargest>(row, range); };
  if (positions.size() != 1) {
    std::ranges::partial_sort_copy(std::views::iota(int64_t{0}, size), positions, precedes);
  } else {
    positions[0] = size < kWorkPerThread ? best({0, size}) : std::ranges::min(mapChunks(size, best), precedes);
  }
}

/// This op gives the positions of the k largest or smallest along the last axis.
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
            parallelFor(shape.outer, shape.size, [&](int64_t begin, int64_t end) {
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

TopK topK(const Tensor& x, int64_t k, int64_t axis, DataType indexType) {
  const Tensors outputs = nd::apply(kTopK, {x}, {{"k", k}, {"axis", axis}, {"index_type", indexType}});
  return {outputs[0], outputs[1]};
}

}  // namespace dl4cpp::nd
