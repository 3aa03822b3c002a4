#include "dl4cpp/nd/internal/attention.h"

#include <cmath>

#include "dl4cpp/nd/ops/linalg.h"
#include "dl4cpp/nd/ops/neural.h"
#include "ops/neural/channels.h"

namespace dl4cpp::nd {
namespace {

/// This score is low enough for a weight of exactly 0, yet finite, so that a query that sees no key gives no NaN.
constexpr double kHiddenScore = -1e30;

/// Reshapes [B, heads * size, T] to [B, heads, size, T].
Tensor byHead(const Tensor& x, const Attributes& attributes) {
  const int64_t heads = attributes.integer("heads");
  return x.reshape({x.dim(0), heads, x.dim(1) / heads, x.dim(2)});
}

/// A mask of floats is a bias of rank 4.
bool isBias(const Tensor& mask) { return mask.defined() && isFloating(mask.dtype()) && mask.rank() == 4; }

/// Returns [B, heads, Tq, Tk].
Tensor weightsOf(const Tensor& queries, const Tensor& keys, const Tensor& mask, const Attributes& attributes) {
  Tensor visible = scalar(true, DataType::Bool);
  if (mask.defined()) visible = isBias(mask) ? notEqual(mask, -HUGE_VAL) : mask.expandDims(1).expandDims(1);
  if (attributes.flag("causal")) {
    const auto steps = [](const Tensor& x) { return arange(0, static_cast<double>(x.dim(2)), 1, DataType::Int64); };
    visible = logicalAnd(visible, lessEqual(steps(keys), steps(queries).expandDims(1)));
  }
  const Tensor heads = byHead(queries, attributes);
  const Tensor scores =
      matmul(heads.transpose(), byHead(keys, attributes)) / std::sqrt(static_cast<double>(heads.dim(2)));
  return where(visible, softmax(where(visible, isBias(mask) ? scores + mask : scores, kHiddenScore)), 0);
}

/// Returns the gradient of the scaled scores.
Tensor scoresGradient(const Tensor& weights, const Tensor& gradient, const Tensor& values,
                      const Attributes& attributes) {
  const Tensor dWeights = matmul(byHead(gradient, attributes).transpose(), byHead(values, attributes));
  return weights * (dWeights - sum(dWeights * weights, {-1}, /*keepDims=*/true));
}

Tensors expandGradient(const Tensors& in, const Attributes& attributes) {
  const Tensor gradient = byHead(in[0], attributes);
  const Tensor queries = byHead(in[1], attributes);
  const Tensor weights = weightsOf(in[1], in[2], in[4], attributes);
  const Tensor dScores =
      scoresGradient(weights, in[0], in[3], attributes) / std::sqrt(static_cast<double>(queries.dim(2)));
  return {matmul(byHead(in[2], attributes), dScores.transpose()).reshape(in[1].shape()),
          matmul(queries, dScores).reshape(in[2].shape()), matmul(gradient, weights).reshape(in[3].shape())};
}

/// The output's gradient, the queries, keys and values, and the mask give the gradients of the middle three.
/// The weights are computed again, since keeping them would take memory for each pair of steps.
const Op kAttendGradient({
    .name = "attend_gradient",
    .inputs = 5,
    .optionalInputs = 1,
    .outputs = 3,
    .expand = expandGradient,
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      return {specOf(in[1]), specOf(in[2]), specOf(in[3])};
    },
});

Specs inferAttention(const Tensors& in, const Attributes& attributes) {
  const Tensor& queries = in[0];
  const Tensor& values = in[2];
  const int64_t heads = attributes.integer("heads");
  require(queries.rank() == 3, "the queries must be [batch, size, steps], not ", queries.shape());
  require(values.rank() == 3, "the values must be [batch, size, steps], not ", values.shape());
  requireShape("the values", values, {queries.dim(0), values.dim(1), values.dim(2)});
  require(heads >= 1, "the number of heads must be at least 1, not ", heads);
  for (const auto& [name, tensor] : {std::pair("queries", queries), std::pair("values", values)}) {
    require(tensor.dim(1) % heads == 0, "the ", name, ' ', tensor.shape(), " have size ", tensor.dim(1),
            " on axis 1, which must be a multiple of the ", heads, " heads");
  }
  requireShape("the keys", in[1], {queries.dim(0), queries.dim(1), values.dim(2)});
  if (isBias(in[3])) {
    broadcast(denseLayout(in[3].shape()), {queries.dim(0), heads, queries.dim(2), values.dim(2)});
    require(in[3].dtype() == queries.dtype() && in[3].dim(3) == values.dim(2), "the bias cannot be ", specOf(in[3]));
  } else {
    requireShape("the mask", in[3], {values.dim(0), values.dim(2)});
  }
  return {{queries.dtype(), {queries.dim(0), values.dim(1), queries.dim(2)}}};
}

Tensors expand(const Tensors& in, const Attributes& attributes) {
  const Tensor weights = weightsOf(in[0], in[1], in[3], attributes);
  return {matmul(byHead(in[2], attributes), weights.transpose()).reshape(inferAttention(in, attributes)[0].shape)};
}

Tensors gradient(const Backward& b) {
  Tensors gradients =
      nd::apply(kAttendGradient, {b.gradient(), b.input(0), b.input(1), b.input(2), b.input(3)}, b.attributes);
  if (!isBias(b.input(3)) || !b.wanted[3]) return gradients;
  const Tensor weights = weightsOf(b.input(0), b.input(1), b.input(3), b.attributes);
  gradients.push_back(scoresGradient(weights, b.gradient(), b.input(2), b.attributes));
  return gradients;
}

const Op kAttend({
    .name = "attend",
    .inputs = 4,
    .optionalInputs = 1,
    .expand = expand,
    .infer = inferAttention,
    .gradient = gradient,
});

const Op kAttention({
    .name = "attention",
    .inputs = 4,
    .optionalInputs = 1,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      if (!in[3].defined() || isBias(in[3])) return {kAttend(in, attributes)};
      inferAttention(in, attributes);
      const Tensor mask = in[3].castTo(DataType::Bool);
      const auto real = [&](const Tensor& x) { return where(mask.expandDims(1), x, 0); };  // Padding may hold NaN.
      return {kAttend({in[0], real(in[1]), real(in[2]), mask}, attributes)};
    },
});

}  // namespace

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, int64_t heads, const Tensor& keyMask,
                 bool causal) {
  // As bool, the mask has no say in the dtype of the rest.
  const Tensor mask = keyMask.defined() ? keyMask.castTo(DataType::Bool) : keyMask;
  return kAttention({queries, keys, values, mask}, {{"heads", heads}, {"causal", causal}});
}

Tensor biasedAttention(const Tensor& queries, const Tensor& keys, const Tensor& values, int64_t heads,
                       const Tensor& bias) {
  Tensor rows;
  if (bias.defined()) {
    const Shape shape = broadcastShapes(bias.shape(), {1, 1, 1, keys.dim(2)});
    rows = bias.castTo(queries.dtype()).broadcastTo(shape);
  }
  return kAttention({queries, keys, values, rows}, {{"heads", heads}, {"causal", false}});
}

}  // namespace dl4cpp::nd
