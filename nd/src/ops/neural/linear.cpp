#include "dl4cpp/nd/ops/linalg.h"
#include "dl4cpp/nd/ops/neural.h"
#include "ops/neural/channels.h"

namespace dl4cpp::nd {
namespace {

/// x [B, in, ...] and the gradient [B, out, ...] give that of the weights.
const Op kLinearWeightGradient({
    .name = "linear_weight_gradient",
    .inputs = 2,
    .expand = [](const Tensors& in, const Attributes&) -> Tensors {
      const auto columns = [](const Tensor& x) {
        const Tensor byChannel = x.transpose(0, 1);
        return byChannel.reshape({x.dim(1), elementCount({byChannel.shape().begin() + 1, byChannel.shape().end()})});
      };
      return {matmul(columns(in[0]), columns(in[1]).transpose())};
    },
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      return {{in[0].dtype(), {in[0].dim(1), in[1].dim(1)}}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {linear(b.input(1), b.gradient().transpose()), linear(b.input(0), b.gradient())};
    },
    .traits = {.sumsOverBatch = [](const Attributes&) { return true; }},
});

const Op kLinear({
    .name = "linear",
    .inputs = 3,
    .optionalInputs = 1,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes&) -> Tensors {
      return {plusBias(matmul(in[0].moveAxis(1, -1), in[1]).moveAxis(-1, 1), in[2])};
    },
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      Shape shape = in[0].shape();
      const Tensor& weights = in[1];
      require(shape.size() >= 2, "the input must be [batch, features, ...], not ", shape);
      require(weights.rank() == 2, "the weights must be [in, out], not ", weights.shape());
      require(shape[1] == weights.dim(0), "the input ", shape, " has ", shape[1],
              " features on axis 1, but the weights ", weights.shape(), " expect ", weights.dim(0));
      shape[1] = weights.dim(1);
      requireShape("the bias", in[2], {shape[1]});
      return {{in[0].dtype(), shape}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {linear(b.gradient(), b.input(1).transpose()), kLinearWeightGradient({b.input(0), b.gradient()}),
              biasGradient(b.gradient())};
    },
    .traits = {.weightsOutputAxis = 1},
});

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weights, const Tensor& bias) { return kLinear({x, weights, bias}); }

}  // namespace dl4cpp::nd
