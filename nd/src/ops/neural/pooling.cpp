#include <limits>

#include "dl4cpp/nd/ops/index.h"
#include "ops/neural/channels.h"
#include "ops/neural/window.h"

namespace dl4cpp::nd {
namespace {

Spec pooledSpec(const Tensor& x, const Attributes& attributes) {
  const Window window(x.shape(), attributes.integers("kernel"), attributes);
  return {x.dtype(), window.outputShape({x.dim(0), x.dim(1)})};
}

Specs inferInputGradient(const Tensors& in, const Attributes& attributes) {
  return {{in[0].dtype(), attributes.integers("shape")}};
}

const Op kMaxPoolGradient({.name = "max_pool_gradient", .inputs = 2, .infer = inferInputGradient});

/// The second output holds, for the gradient, which cell of the kernel won.
const Op kMaxPool({
    .name = "max_pool",
    .outputs = 2,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Tensor cells =
          patchesOf(in[0], attributes.integers("kernel"), attributes, -std::numeric_limits<double>::infinity());
      return {gatherElements(cells, argMax(cells, {2}, /*keepDims=*/true), 2).squeeze({2})};
    },
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      return Specs(2, pooledSpec(in[0], attributes));
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {kMaxPoolGradient({b.gradient(), b.outputs[1]}, b.attributes.with({"shape", b.input().shape()}))};
    },
});

const Op kAveragePoolGradient({.name = "average_pool_gradient", .infer = inferInputGradient});

const Op kAveragePool({
    .name = "average_pool",
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const auto totals = [&](const Tensor& x, double padding) {
        return sum(patchesOf(x, attributes.integers("kernel"), attributes, padding), {2});
      };
      const Tensor plane = ones(spatial(in[0].shape()), in[0].dtype()).expandDims(0).expandDims(0);
      return {totals(in[0], 0) / maximum(totals(plane, attributes.flag("count_padding") ? 1 : 0), 1)};
    },
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs { return {pooledSpec(in[0], attributes)}; },
    .gradient = [](const Backward& b) -> Tensors {
      return {kAveragePoolGradient({b.gradient()}, b.attributes.with({"shape", b.input().shape()}))};
    },
});

}  // namespace

Tensor maxPool(const Tensor& x, const Shape& kernel, const Sliding& sliding) {
  return kMaxPool({x}, attributesOf(sliding).set({"kernel", kernel}));
}

Tensor averagePool(const Tensor& x, const Shape& kernel, const Sliding& sliding, bool countPadding) {
  return kAveragePool({x}, attributesOf(sliding).set({"kernel", kernel}).set({"count_padding", countPadding}));
}

}  // namespace dl4cpp::nd
