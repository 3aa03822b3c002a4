// These ops normalize and attend.
#include <cmath>

#include "dl4cpp/nd/internal/attention.h"
#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

double epsilonOf(In c) { return c.attributes.real("epsilon"); }

/// Returns x with a mean of 0 and a variance of 1 along the axes, and that mean and the inverse deviation.
Tensors standardized(const Tensor& x, const Axes& axes, double epsilon) {
  const Tensor center = mean(x, axes, /*keepDims=*/true);
  const Tensor scale = rsqrt(mean(square(x - center), axes, /*keepDims=*/true) + epsilon);
  return {(x - center) * scale, center, scale};
}

Axes axesFrom(const Tensor& x, int64_t first) {
  const Axes all = allAxes(x.rank());
  return {all.begin() + checkedAxis(first, x.rank()), all.end()};
}

Tensors batchNormalized(In c) {
  const Tensor& x = c[0];
  if (opsetOf(c) < 14 ? outputCount(c) == 1 : !c.flag("training_mode")) {
    // With `spatial: 0`, as opset 7 allows, each position has statistics of its own.
    const auto shaped = [&](const Tensor& v) { return v.rank() == 1 && x.rank() > 1 ? alongAxis(v, 1, x.rank()) : v; };
    const Tensor scale = c[1] * rsqrt(c[4] + epsilonOf(c));
    return {(x * shaped(scale) + shaped(c[2] - c[3] * scale)).castTo(x.dtype())};
  }
  const BatchNormResult batch = batchNorm(x, c[1], c[2], epsilonOf(c));
  const double kept = c.attributes.real("momentum");
  return {batch.output, c[3] * kept + batch.mean * (1 - kept), c[4] * kept + batch.variance * (1 - kept), batch.mean,
          batch.variance};
}

Tensor instanceNormalized(In c) {
  const Tensor& x = c[0];
  return standardized(x, axesFrom(x, 2), epsilonOf(c))[0] * alongAxis(c[1], 1, x.rank()) + alongAxis(c[2], 1, x.rank());
}

Tensors layerNormalized(In c) {
  const Tensor& x = c[0];
  const Axes axes = axesFrom(x, c.attributes.integer("axis"));
  const auto isVector = [&](size_t input) { return !c.has(input) || c[input].shape() == Shape{x.dim(-1)}; };
  if (outputCount(c) == 1 && axes.size() == 1 && isVector(1) && isVector(2)) {
    return {layerNorm(x, c[1], c.optional(2), -1, epsilonOf(c))};
  }
  Tensors results = standardized(isHalf(x.dtype()) ? x.castTo(DataType::Float32) : x, axes, epsilonOf(c));
  results[0] = (c.has(2) ? results[0] * c[1] + c[2] : results[0] * c[1]).castTo(x.dtype());
  return results;
}

Tensor lpNormalized(In c) {
  const Tensor norm = (c.attributes.integer("p") == 1 ? norm1 : norm2)(c[0], {c.attributes.integer("axis")}, true);
  return c[0] / where(equal(norm, 0), 1, norm);
}

/// The channels are pooled as if they were a spatial axis.
Tensor localResponse(In c) {
  const Tensor& x = c[0];
  const int64_t size = c.attributes.integer("size");
  const Tensor squares = square(x).reshape({x.dim(0), 1, x.dim(1), elementCount(sizesOf(x, 2))});
  const Tensor means = averagePool(squares, {size, 1}, {.padBefore = {(size - 1) / 2, 0}, .padAfter = {size / 2, 0}},
                                   /*countPadding=*/true);
  return x * pow(c.attributes.real("bias") + c.attributes.real("alpha") * means.reshape(x.shape()),
                 -c.attributes.real("beta"));
}

Tensor hardmax(const Tensor& x, int64_t axis) { return oneHot(argMax(x, {axis}), x.dim(axis), axis, x.dtype()); }

/// Before opset 13, all axes from `axis` on count as one.
Tensor alongItsAxis(In c, const Tensor& x, Tensor (*normalize)(const Tensor&, int64_t)) {
  const int64_t axis = checkedAxis(c.attributes.integer("axis"), x.rank());
  if (opsetOf(c) >= 13 || axis == x.rank() - 1) return normalize(x, axis);
  return normalize(x.reshape(joined(sizesOf(x, 0, axis), {elementCount(sizesOf(x, axis))})), -1).reshape(x.shape());
}

/// The inputs are those that `recognizeFusedOps` found. Only now do the shapes show whether the kernel suits them.
Tensor scaledDotProductAttention(In c) {
  double scale = 1;
  const auto scaled = [&](const Tensor& x, size_t input) {
    if (!c.has(input)) return x;
    if (c[input].isSymbolic() || c[input].size() != 1 || c[input].rank() > x.rank()) return x * c[input];
    scale *= c[input].item();
    return x;
  };
  const Tensor queries = scaled(c[0], 4);
  const Tensor keys = scaled(c[1], 5);
  const Tensor& values = c[2];
  const auto isNumber = [&](size_t input) { return !c.has(input) || (!c[input].isSymbolic() && c[input].size() == 1); };
  const auto suits = [&](const Tensor& x) { return x.rank() == 4 && sizesOf(x, 0, 2) == sizesOf(queries, 0, 2); };
  if (suits(queries) && suits(keys) && suits(values) && isNumber(6) && isNumber(7) && values.size() > 0 &&
      queries.size() > 0 && checkedAxis(c.attributes.integer("axis"), 4) == 3 && (!c.has(3) || c[3].rank() <= 4)) {
    scale *=
        (c.has(6) ? c.realAt(6) : 1) / (c.has(7) ? c.realAt(7) : 1) * std::sqrt(static_cast<double>(queries.dim(3)));
    const auto joinHeads = [](const Tensor& x) { return x.reshape({x.dim(0), -1, x.dim(3)}); };
    const Tensor y = biasedAttention(joinHeads((std::abs(scale - 1) < 1e-6 ? queries : queries * scale).transpose()),
                                     joinHeads(keys), joinHeads(values.transpose()), queries.dim(1), c.optional(3));
    return y.reshape({y.dim(0), queries.dim(1), -1, y.dim(2)}).transpose();
  }
  Tensor scores = matmul(queries, keys) * scale;
  if (c.has(6)) scores = scores * c[6];
  if (c.has(7)) scores = scores / c[7];
  const Tensor weights = alongItsAxis(c, c.has(3) ? scores + c[3] : scores, softmax);
  return matmul(c.flag("replaces_nan") ? where(isNaN(weights), 0, weights) : weights, values);
}

}  // namespace

Mappers neuralMappers() {
  return {
      {"BatchNormalization", kUse<batchNormalized>},
      {"InstanceNormalization", kUse<instanceNormalized>},
      {"LayerNormalization", kUse<layerNormalized>},
      {"LpNormalization", kUse<lpNormalized>},
      {"LRN", kUse<localResponse>},

      {"Hardmax", [](In c) { return alongItsAxis(c, c[0], hardmax); }},
      {"LogSoftmax", [](In c) { return alongItsAxis(c, c[0], logSoftmax); }},
      {"Softmax", [](In c) { return alongItsAxis(c, c[0], softmax); }},
      {"ScaledDotProductAttention", kUse<scaledDotProductAttention>},
  };
}

}  // namespace dl4cpp::interop::onnx
