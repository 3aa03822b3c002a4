#include <functional>

#include "cpu/parallel.h"
#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "ops/common.h"

namespace dl4cpp::nd {
namespace {

template <class Combine, int kIdentity>
void scanKernel(const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
  const AroundAxis shape(inputs[0].shape(), attributes.integer("axis"));
  const bool exclusive = attributes.flag("exclusive");
  const bool reversed = attributes.flag("reversed");
  dispatchCompute(inputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
    using Total = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;
    const T* x = inputs[0].data<const T>();
    T* out = outputs[0].data<T>();
    cpu::parallelFor(shape.outer * shape.inner, shape.size, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t start = line / shape.inner * shape.size * shape.inner + line % shape.inner;
        Total total = kIdentity;
        for (int64_t i = 0; i < shape.size; ++i) {
          const int64_t at = start + (reversed ? shape.size - 1 - i : i) * shape.inner;
          const Total next = Combine{}(total, static_cast<Total>(x[at]));
          out[at] = static_cast<T>(exclusive ? total : next);
          total = next;
        }
      }
    });
  });
}

Specs inferScan(const Tensors& inputs, const Attributes& attributes) {
  checkedAxis(attributes.integer("axis"), inputs[0].rank());
  return likeInput(inputs, attributes);
}

/// For each element, the sum of `values` over the totals that it is part of.
Tensor sumOverTotals(const Tensor& values, const Attributes& attributes) {
  return cumsum(values, attributes.integer("axis"), attributes.flag("exclusive"), !attributes.flag("reversed"));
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
      const Tensor zerosSoFar = cumsum(isZero, attributes.integer("axis"), false, attributes.flag("reversed"));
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

Tensor cumsum(const Tensor& x, int64_t axis, bool exclusive, bool reversed) {
  return kCumsum({x}, {{"axis", axis}, {"exclusive", exclusive}, {"reversed", reversed}});
}

Tensor cumprod(const Tensor& x, int64_t axis, bool exclusive, bool reversed) {
  return kCumprod({x}, {{"axis", axis}, {"exclusive", exclusive}, {"reversed", reversed}});
}

}  // namespace dl4cpp::nd
