#include "dl4cpp/nd/ops/linalg.h"
#include "ops/neural/channels.h"
#include "ops/neural/window.h"

namespace dl4cpp::nd {
namespace {

/// Turns [B, ..., positions...] into [positions, B, width], where `width` counts what lies between.
Tensor byPosition(const Tensor& x, int64_t width, const Window& window) {
  return x.reshape({x.dim(0), width, window.positionCount()}).moveAxis(2, 0);
}

/// Gives the patches of x as [positions, B, in * cells].
Tensor patchesByPosition(const Tensor& x, const Attributes& attributes) {
  const Shape& kernel = attributes.integers("kernel");
  const Window window(x.shape(), kernel, attributes);
  return byPosition(patchesOf(x, kernel, attributes), x.dim(1) * window.cellCount(), window);
}

/// The output's gradient, the input and the weights give the input's gradient.
const Op kBackwardData({
    .name = "locally_connected_adjoint",
    .inputs = 3,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Shape& shape = in[1].shape();
      const Shape& kernel = attributes.integers("kernel");
      const Window window(shape, kernel, attributes);
      const Tensor cells = matmul(byPosition(in[0], in[0].dim(1), window), in[2].transpose()).moveAxis(0, 2);
      return {foldPatches(cells.reshape(window.outputShape({shape[0], shape[1], window.cellCount()})), shape, kernel,
                          attributes)};
    },
    .infer = [](const Tensors& in, const Attributes&) -> Specs { return {specOf(in[1])}; },
});

/// The output's gradient and the input give the weights' gradient.
const Op kWeightGradient({
    .name = "locally_connected_weight_gradient",
    .inputs = 2,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Window window(in[1].shape(), attributes.integers("kernel"), attributes);
      return {matmul(patchesByPosition(in[1], attributes).transpose(), byPosition(in[0], in[0].dim(1), window))};
    },
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      const Window window(in[1].shape(), attributes.integers("kernel"), attributes);
      return {{in[1].dtype(), {window.positionCount(), in[1].dim(1) * window.cellCount(), in[0].dim(1)}}};
    },
});

Specs inferLocallyConnected(const Tensors& in, const Attributes& attributes) {
  const Tensor& x = in[0];
  const Window window(x.shape(), attributes.integers("kernel"), attributes);
  const int64_t out = in[1].dim(-1);
  requireShape("the weights", in[1], {window.positionCount(), x.dim(1) * window.cellCount(), out});
  requireShape("the bias", in[2], {out});
  return {{x.dtype(), window.outputShape({x.dim(0), out})}};
}

const Op kLocallyConnected({
    .name = "locally_connected",
    .inputs = 3,
    .optionalInputs = 1,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Tensor y = matmul(patchesByPosition(in[0], attributes), in[1]).moveAxis(0, 2);
      return {plusBias(y.reshape(inferLocallyConnected(in, attributes)[0].shape), in[2])};
    },
    .infer = inferLocallyConnected,
    .gradient = [](const Backward& b) -> Tensors {
      return {kBackwardData({b.gradient(), b.input(0), b.input(1)}, b.attributes),
              kWeightGradient({b.gradient(), b.input(0)}, b.attributes), biasGradient(b.gradient())};
    },
});

}  // namespace

Tensor locallyConnected(const Tensor& x, const Tensor& weights, const Tensor& bias, const Shape& kernel,
                        const Sliding& sliding) {
  return kLocallyConnected({x, weights, bias}, attributesOf(sliding).set({"kernel", kernel}));
}

}  // namespace dl4cpp::nd
