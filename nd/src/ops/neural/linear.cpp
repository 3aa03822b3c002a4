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
      const auto columns = [](const Tensor& x) { return x.transpose(0, 1).reshape({x.dim(1), -1}); };
      return {matmul(columns(in[0]), columns(in[1]).transpose())};
    },
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      return {{in[0].dtype(), {in[0].dim(1), in[1].dim(1)}}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {linear(b.input(1), b.gradient().transpose()), linear(b.input(0), b.gradient())};
    },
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
      require(shape.size() >= 2 && in[1].rank() == 2 && shape[1] == in[1].dim(0), "an input of shape ", shape,
              " does not suit weights of shape ", in[1].shape());
      shape[1] = in[1].dim(1);
      requireShape("the bias", in[2], {shape[1]});
      return {{in[0].dtype(), shape}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {linear(b.gradient(), b.input(1).transpose()), kLinearWeightGradient({b.input(0), b.gradient()}),
              biasGradient(b.gradient())};
    },
});

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weights, const Tensor& bias) { return kLinear({x, weights, bias}); }

}  // namespace dl4cpp::nd
