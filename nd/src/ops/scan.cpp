#include <algorithm>
#include <functional>
#include <utility>

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "ops/reduction.h"

namespace dl4cpp::nd {
namespace {

template <class Combine, int kIdentity>
void scanKernel(const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
  const AroundAxis shape(inputs[0].shape(), attributes.integer("axis"));
  const bool exclusive = attributes.flag("exclusive");
  const bool reversed = attributes.flag("reversed");
  dispatchCompute(inputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
    const T* x = inputs[0].data<const T>();
    T* out = outputs[0].data<T>();
    const auto step = [&](Total<T>& total, int64_t start, int64_t i) {
      const int64_t at = start + (reversed ? shape.size - 1 - i : i) * shape.inner;
      const Total<T> before = std::exchange(total, Combine{}(total, static_cast<Total<T>>(x[at])));
      out[at] = static_cast<T>(exclusive ? before : total);
    };
    // Neighbouring lines advance together, so that memory is read in runs.
    constexpr int64_t kBlock = 512;
    const int64_t blocks = ceilDiv(shape.inner, kBlock);
    parallelFor(shape.outer * blocks, shape.size * std::min(shape.inner, kBlock), [&](int64_t begin, int64_t end) {
      std::array<Total<T>, kBlock> totals;
      for (int64_t item = begin; item < end; ++item) {
        const int64_t first = item % blocks * kBlock;
        const int64_t width = std::min(kBlock, shape.inner - first);
        const int64_t start = item / blocks * shape.size * shape.inner + first;
        if (width == 1) {
          Total<T> total = kIdentity;  // In a register.
          for (int64_t i = 0; i < shape.size; ++i) step(total, start, i);
          continue;
        }
        std::fill_n(totals.begin(), width, kIdentity);
        for (int64_t i = 0; i < shape.size; ++i) {
          for (int64_t j = 0; j < width; ++j) step(totals[j], start + j, i);
        }
      }
    });
  });
}

Specs inferScan(const Tensors& inputs, const Attributes& attributes) {
  checkedAxis(attributes.integer("axis"), inputs[0].rank());
  return likeInput(inputs, attributes);
}

/// Returns, for each element, the sum of `values` over the totals that it is part of.
Tensor sumOverTotals(const Tensor& values, const Attributes& attributes) {
  return cumsum(values, attributes.integer("axis"),
                {.exclusive = attributes.flag("exclusive"), .reversed = !attributes.flag("reversed")});
}

const Op kScanSum({
    .name = "scan_sum",
    .infer = inferScan,
    .kernel = scanKernel<std::plus<>, 0>,
    .gradient =
        [](const Backward& backward) { return Tensors{sumOverTotals(backward.gradient(), backward.attributes)}; },
});

const Op kScanProd({
    .name = "scan_prod",
    .infer = inferScan,
    .kernel = scanKernel<std::multiplies<>, 1>,
    .gradient = [](const Backward& backward) -> Tensors {
      // An element is divided out of its totals. That fails at the first zero, whose totals are made without it.
      const Attributes& attributes = backward.attributes;
      const Tensor isZero = equal(backward.input(), 0);
      const Tensor zerosSoFar = cumsum(isZero, attributes.integer("axis"), {.reversed = attributes.flag("reversed")});
      const Tensor isFirstZero = logicalAnd(isZero, equal(zerosSoFar, 1));
      const Tensor without = kScanProd({where(isFirstZero, 1, backward.input())}, attributes);
      return {where(
          isFirstZero, sumOverTotals(backward.gradient() * without, attributes),
          sumOverTotals(backward.gradient() * backward.output(), attributes) / where(isZero, 1, backward.input()))};
    },
});

template <const Op& kPrimitive>
Tensors expandScan(const Tensors& inputs, const Attributes& attributes) {
  return {kPrimitive({widened(inputs[0])}, attributes)};
}

const Op kCumsum({.name = "cumsum", .widensHalves = true, .expand = expandScan<kScanSum>});
const Op kCumprod({.name = "cumprod", .widensHalves = true, .expand = expandScan<kScanProd>});

}  // namespace

Tensor cumsum(const Tensor& x, int64_t axis, ScanOptions options) {
  return kCumsum({x}, {{"axis", axis}, {"exclusive", options.exclusive}, {"reversed", options.reversed}});
}

Tensor cumprod(const Tensor& x, int64_t axis, ScanOptions options) {
  return kCumprod({x}, {{"axis", axis}, {"exclusive", options.exclusive}, {"reversed", options.reversed}});
}

}  // namespace dl4cpp::nd
