#include "ops/reduction.h"

#include <algorithm>
#include <array>
#include <utility>

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "ops/math/elementwise_op.h"

namespace dl4cpp::nd {

Reduction::Reduction(const Shape& shape, const Attributes& attributes)
    : axes(checkedAxes(attributes.integers("axes"), std::ssize(shape))), input(shape), kept(shape) {
  if (axes.empty()) axes = allAxes(std::ssize(shape));
  std::ranges::sort(axes);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::binary_search(axes, axis)) {
      count *= std::exchange(kept[axis], 1);
    } else {
      order.push_back(axis);
      result.push_back(shape[axis]);
    }
  }
  order.insert(order.end(), axes.begin(), axes.end());
  if (attributes.has("keep_dims") && attributes.flag("keep_dims")) result = kept;
}

Tensor Reduction::toRows(const Tensor& x) const { return x.permute(order).reshape({elementCount(kept), count}); }

Tensor Reduction::fromRows(const Tensor& rows) const {
  Shape permuted;
  Axes back(order.size());
  for (const int64_t axis : order) {
    back[axis] = std::ssize(permuted);
    permuted.push_back(input[axis]);
  }
  return rows.reshape(permuted).permute(back);
}

namespace {

template <class T>
struct Sum {
  Total<T> value = 0;
  void add(Total<T> x) { value += x; }
};

template <class T>
struct Product {
  Total<T> value = 1;
  void add(Total<T> x) { value *= x; }
};

template <class T, class Limits = std::numeric_limits<T>>
struct Min {
  T value = Limits::has_infinity ? Limits::infinity() : Limits::max();
  void add(T x) { value = isBelow(x, value) ? x : value; }
};

template <class T, class Limits = std::numeric_limits<T>>
struct Max {
  T value = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  void add(T x) { value = isAbove(x, value) ? x : value; }
};

/// This sees a row-major tensor as [leading axes..., run, inner], where the run is reduced and the inner axis is not.
struct Walk {
  Walk(const Shape& shape, const Axes& axes) : shape(shape), leading(std::ssize(shape)) {
    for (const int64_t axis : axes) isReduced.at(axis) = true;
    while (leading > 0 && !isReduced[leading - 1]) inner *= shape[--leading];
    while (leading > 0 && isReduced[leading - 1]) run *= shape[--leading];
    for (int64_t axis = 0; axis < leading; ++axis) (isReduced[axis] ? runs : outer) *= shape[axis];
  }

  /// Returns where item `index` of the leading axes starts, counting over either the reduced ones or the others.
  int64_t offset(int64_t index, bool reduced) const {
    int64_t offset = 0;
    int64_t stride = run * inner;
    for (int64_t axis = leading - 1; index > 0; stride *= shape[axis--]) {
      if (isReduced[axis] != reduced) continue;
      offset += index % shape[axis] * stride;
      index /= shape[axis];
    }
    return offset;
  }

  const Shape& shape;
  std::array<bool, kMaxRank> isReduced{};
  int64_t leading;
  int64_t outer = 1;
  int64_t runs = 1;
  int64_t run = 1;
  int64_t inner = 1;
};

/// Keeps several totals side by side, since each step of a single one would wait for the last.
template <class Accumulator, class T>
Accumulator totalOf(const T* x, int64_t count) {
  constexpr int64_t kLanes = 8;
  std::array<Accumulator, kLanes> lanes;
  Accumulator total;
  for (int64_t i = 0; i + kLanes <= count; i += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) lanes[lane].add(x[i + lane]);
  }
  for (int64_t i = count - count % kLanes; i < count; ++i) total.add(x[i]);
  for (const Accumulator& lane : lanes) total.add(lane.value);
  return total;
}

template <class Accumulator, class T>
void reduce(const Walk& walk, const T* x, T* out) {
  constexpr int64_t kBlock = 512;
  if (walk.outer * walk.inner == 1) {
    Accumulator total;
    const auto totalOfChunk = [x](Range chunk) { return totalOf<Accumulator>(x + chunk.begin, chunk.size()); };
    for (const Accumulator& chunk : mapChunks(walk.runs * walk.run, totalOfChunk)) total.add(chunk.value);
    *out = static_cast<T>(total.value);
    return;
  }
  const int64_t blocks = ceilDiv(walk.inner, kBlock);
  const int64_t work = walk.runs * walk.run * std::min(walk.inner, kBlock);
  parallelFor(walk.outer * blocks, work, [&](int64_t begin, int64_t end) {
    std::array<Accumulator, kBlock> totals;
    for (int64_t item = begin; item < end; ++item) {
      const int64_t outer = item / blocks;
      const int64_t first = item % blocks * kBlock;
      const int64_t width = std::min(kBlock, walk.inner - first);
      const int64_t start = walk.offset(outer, false) + first;
      std::fill_n(totals.begin(), width, Accumulator{});
      for (int64_t run = 0; run < walk.runs && walk.run > 0; ++run) {
        const T* rows = x + start + walk.offset(run, true);
        if (walk.inner == 1) totals[0].add(totalOf<Accumulator>(rows, walk.run).value);
        for (int64_t i = 0; i < walk.run && walk.inner > 1; ++i) {
          for (int64_t j = 0; j < width; ++j) totals[j].add(rows[i * walk.inner + j]);
        }
      }
      for (int64_t j = 0; j < width; ++j) out[outer * walk.inner + first + j] = static_cast<T>(totals[j].value);
    }
  });
}

template <template <class...> class Accumulator>
void reduceKernel(const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
  const Walk walk(inputs[0].shape(), attributes.integers("axes"));
  dispatchCompute(inputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
    reduce<Accumulator<T>>(walk, inputs[0].data<const T>(), outputs[0].data<T>());
  });
}

Specs inferReduced(const Tensors& inputs, const Attributes& attributes) {
  const Reduction reduction(inputs[0].shape(), attributes);
  require(!reduction.axes.empty() && reduction.axes == attributes.integers("axes"), "axes ",
          attributes.integers("axes"), " must be sorted, counted from the front and not empty");
  return {{inputs[0].dtype(), reduction.kept}};
}

Tensors sumGradient(const Backward& backward) { return {backward.gradient().broadcastTo(backward.input().shape())}; }

/// The gradient is the product of the others, taken as that before times that after, which stays right at zeros.
Tensors productGradient(const Backward& backward) {
  const Reduction reduction(backward.input().shape(), backward.attributes);
  const Tensor rows = reduction.toRows(backward.input());
  const Tensor before = cumprod(rows, 1, {.exclusive = true});
  const Tensor after = cumprod(rows, 1, {.exclusive = true, .reversed = true});
  return {backward.gradient() * reduction.fromRows(before * after)};
}

/// Gives 1 where the first input has the value of the second, which is its maximum or minimum, and 0 elsewhere.
const Op kIsExtreme(onFloats("is_extreme", [](auto x, auto extreme) { return x == extreme ? 1 : 0; }, zeroGradient,
                             {.sparsity = Sparsity::Selects}));

Tensors extremeGradient(const Backward& backward) {
  const Tensor isExtreme = kIsExtreme({backward.input(), backward.output()});
  return {isExtreme * (backward.gradient() / kReduceSum({isExtreme}, backward.attributes))};
}

}  // namespace

const Op kReduceSum({.name = "reduce_sum",
                     .infer = inferReduced,
                     .kernel = reduceKernel<Sum>,
                     .gradient = sumGradient,
                     .traits = {.sumsOverBatch = [](const Attributes& attributes) {
                       return attributes.integers("axes")[0] == 0;
                     }}});
const Op kReduceProd(
    {.name = "reduce_prod", .infer = inferReduced, .kernel = reduceKernel<Product>, .gradient = productGradient});
const Op kReduceMin(
    {.name = "reduce_min", .infer = inferReduced, .kernel = reduceKernel<Min>, .gradient = extremeGradient});
const Op kReduceMax(
    {.name = "reduce_max", .infer = inferReduced, .kernel = reduceKernel<Max>, .gradient = extremeGradient});

}  // namespace dl4cpp::nd
