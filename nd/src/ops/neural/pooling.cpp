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

/// Adds `cells`, which broadcasts to [B, C, cells, positions...], to the elements of the input that those cells read.
Tensor unpool(const Tensor& cells, const Attributes& attributes) {
  const Shape& shape = attributes.integers("shape");
  const Shape& kernel = attributes.integers("kernel");
  const Window window(shape, kernel, attributes);
  return foldPatches(cells.broadcastTo(window.outputShape({shape[0], shape[1], window.cellCount()})), shape, kernel,
                     attributes);
}

Tensors expandMaxPoolGradient(const Tensors& in, const Attributes& attributes) {
  const Tensor winners = in[1].expandDims(2);
  const Tensor numbers =
      arange(0, static_cast<double>(elementCount(attributes.integers("kernel"))), 1, winners.dtype());
  return {unpool(where(equal(winners, along(numbers, winners.rank(), 2)), in[0].expandDims(2), 0), attributes)};
}

const Op kMaxPoolGradient({
    .name = "max_pool_gradient",
    .inputs = 2,
    .expand = expandMaxPoolGradient,
    .infer = inferInputGradient,
    .traits = {.sparsity = Sparsity::Creates},
});

/// The second output holds, for the gradient, which cell of the kernel won.
const Op kMaxPool({
    .name = "max_pool",
    .outputs = 2,
    .savedOutputs = 1,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Tensor cells =
          patchesOf(in[0], attributes.integers("kernel"), attributes, -std::numeric_limits<double>::infinity());
      const Tensor winners = argMax(cells, {2}, /*keepDims=*/true);
      return {gatherElements(cells, winners, 2).squeeze({2}), winners.squeeze({2}).castTo(in[0].dtype())};
    },
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      return Specs(2, pooledSpec(in[0], attributes));
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {kMaxPoolGradient({b.gradient(), b.outputs[1]}, b.attributes.with({"shape", b.input().shape()}))};
    },
});

Tensor windowSums(const Tensor& x, const Attributes& attributes, double padding) {
  return sum(patchesOf(x, attributes.integers("kernel"), attributes, padding), {2});
}

/// Gives the number of cells that each position averages, as [1, 1, positions...].
Tensor cellCounts(const Shape& input, DataType dtype, const Attributes& attributes) {
  const Tensor plane = ones(spatial(input), dtype).expandDims(0).expandDims(0);
  return maximum(windowSums(plane, attributes, attributes.flag("count_padding") ? 1 : 0), 1);
}

const Op kAveragePoolGradient({
    .name = "average_pool_gradient",
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Tensor counts = cellCounts(attributes.integers("shape"), in[0].dtype(), attributes);
      return {unpool((in[0] / counts).expandDims(2), attributes)};
    },
    .infer = inferInputGradient,
});

const Op kAveragePool({
    .name = "average_pool",
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      return {windowSums(in[0], attributes, 0) / cellCounts(in[0].shape(), in[0].dtype(), attributes)};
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
