#include "dl4cpp/nd/ops/reduce.h"

#include "dl4cpp/nd/ops/math.h"
#include "engine/eager.h"
#include "ops/reduction.h"

namespace dl4cpp::nd {
namespace {

Tensor reduceWith(const Op& primitive, const Tensor& x, const Attributes& attributes) {
  const Reduction reduction(x.shape(), attributes);
  if (reduction.axes.empty()) return widened(x).dup();
  return primitive({widened(x)}, {{"axes", reduction.axes}}).reshape(reduction.result);
}

Tensor sumOf(const Tensor& x, const Attributes& attributes) { return reduceWith(kReduceSum, x, attributes); }

Tensor meanOf(const Tensor& x, const Attributes& attributes) {
  return sumOf(x, attributes) / Reduction(x.shape(), attributes).count;
}

Tensor extremeOf(const Op& primitive, const Tensor& x, const Attributes& attributes) {
  const Reduction reduction(x.shape(), attributes);
  require(reduction.count > 0, "shape ", x.shape(), " has no elements along axes ", reduction.axes);
  return reduceWith(primitive, x, attributes).castTo(x.dtype());
}

/// Returns the largest of values that are not negative, and so 0 if there are none.
Tensor largestOrZero(const Tensor& x, const Attributes& attributes) {
  const Reduction reduction(x.shape(), attributes);
  return reduction.count == 0 ? zeros(reduction.result, x.dtype()) : extremeOf(kReduceMax, x, attributes);
}

/// This is a square root whose gradient at zero is zero, where that of `sqrt` would turn the inputs' into NaN.
Tensor rootOf(const Tensor& squares) {
  const Tensor isZero = equal(squares, 0);
  return where(isZero, 0, sqrt(where(isZero, 1, squares)));
}

Tensor norm1Of(const Tensor& x, const Attributes& attributes) { return sumOf(abs(widened(x)), attributes); }
Tensor norm2Of(const Tensor& x, const Attributes& attributes) { return rootOf(sumOf(square(x), attributes)); }
Tensor normMaxOf(const Tensor& x, const Attributes& attributes) { return largestOrZero(abs(widened(x)), attributes); }
Tensor prodOf(const Tensor& x, const Attributes& attributes) { return reduceWith(kReduceProd, x, attributes); }
Tensor minOf(const Tensor& x, const Attributes& attributes) { return extremeOf(kReduceMin, x, attributes); }
Tensor maxOf(const Tensor& x, const Attributes& attributes) { return extremeOf(kReduceMax, x, attributes); }
Tensor anyOf(const Tensor& x, const Attributes& attributes) { return largestOrZero(notEqual(x, 0), attributes); }
Tensor allOf(const Tensor& x, const Attributes& attributes) { return logicalNot(anyOf(equal(x, 0), attributes)); }

Tensor logSumExpOf(const Tensor& x, const Attributes& attributes) {
  const Reduction reduction(x.shape(), attributes);
  if (reduction.count == 0) return log(sumOf(x, attributes));
  const Tensor largest = max(stopGradient(x), reduction.axes, true);
  const Tensor shift = where(isFinite(largest), largest, 0);
  return log(sumOf(exp(x - shift), attributes)) + shift.reshape(reduction.result);
}

Tensor varianceOf(const Tensor& x, const Attributes& attributes) {
  const Reduction reduction(x.shape(), attributes);
  const int64_t divisor = std::max<int64_t>(reduction.count - (attributes.flag("bias_corrected") ? 1 : 0), 0);
  const Tensor deviations = x - mean(x, reduction.axes, true);
  if (deviations.isSymbolic()) return sumOf(square(deviations), attributes) / divisor;
  computeInto(findOp("square"), {deviations}, deviations);  // A second array would cost as much as all the rest.
  return sumOf(deviations, attributes) / divisor;
}

Tensor deviationOf(const Tensor& x, const Attributes& attributes) { return rootOf(varianceOf(x, attributes)); }

Tensor manhattanOf(const Tensor& a, const Tensor& b, const Attributes& attributes) {
  return norm1Of(a - b, attributes);
}

Tensor euclideanOf(const Tensor& a, const Tensor& b, const Attributes& attributes) {
  return norm2Of(a - b, attributes);
}

Tensor cosineOf(const Tensor& a, const Tensor& b, const Attributes& attributes) {
  const Shape shape = broadcastShapes(a.shape(), b.shape());
  const Tensor norms = norm2Of(a.broadcastTo(shape), attributes) * norm2Of(b.broadcastTo(shape), attributes);
  return sumOf(a * b, attributes) / norms;
}

Tensor cosineDistanceOf(const Tensor& a, const Tensor& b, const Attributes& attributes) {
  return 1 - cosineOf(a, b, attributes);
}

Tensor jaccardOf(const Tensor& a, const Tensor& b, const Attributes& attributes) {
  return 1 - sumOf(minimum(a, b), attributes) / sumOf(maximum(a, b), attributes);
}

/// Compares before converting, since large integers that differ may round to one float.
Tensor hammingOf(const Tensor& a, const Tensor& b, const Attributes& attributes) {
  const DataType dtype = isFloating(a.dtype()) ? a.dtype() : defaultFloatingType();
  return meanOf(notEqual(a, b).castTo(computeType(dtype)), attributes).castTo(dtype);
}

template <Tensor (*kRule)(const Tensor&, const Attributes&)>
OpDefinition reduction(std::string_view name, Promotion promotion = Promotion::None) {
  return {.name = name,
          .promotion = promotion,
          .widensHalves = true,
          .expand = [](const Tensors& in, const Attributes& attributes) { return Tensors{kRule(in[0], attributes)}; }};
}

template <Tensor (*kRule)(const Tensor&, const Tensor&, const Attributes&)>
OpDefinition distance(std::string_view name, Promotion promotion = Promotion::Floating) {
  return {.name = name,
          .inputs = 2,
          .promotion = promotion,
          .widensHalves = true,
          .expand = [](const Tensors& in, const Attributes& attributes) {
            return Tensors{kRule(in[0], in[1], attributes)};
          }};
}

const Op kSum(reduction<sumOf>("sum"));
const Op kMean(reduction<meanOf>("mean", Promotion::Floating));
const Op kProd(reduction<prodOf>("prod"));
const Op kMin(reduction<minOf>("min"));
const Op kMax(reduction<maxOf>("max"));
const Op kAll(reduction<allOf>("all"));
const Op kAny(reduction<anyOf>("any"));
const Op kLogSumExp(reduction<logSumExpOf>("log_sum_exp", Promotion::Floating));
const Op kVariance(reduction<varianceOf>("variance", Promotion::Floating));
const Op kStandardDeviation(reduction<deviationOf>("standard_deviation", Promotion::Floating));
const Op kNorm1(reduction<norm1Of>("norm1"));
const Op kNorm2(reduction<norm2Of>("norm2", Promotion::Floating));
const Op kNormMax(reduction<normMaxOf>("norm_max"));

const Op kManhattanDistance(distance<manhattanOf>("manhattan_distance"));
const Op kEuclideanDistance(distance<euclideanOf>("euclidean_distance"));
const Op kCosineSimilarity(distance<cosineOf>("cosine_similarity"));
const Op kCosineDistance(distance<cosineDistanceOf>("cosine_distance"));
const Op kHammingDistance(distance<hammingOf>("hamming_distance", Promotion::Common));
const Op kJaccardDistance(distance<jaccardOf>("jaccard_distance"));

}  // namespace

Tensor sum(const Tensor& x, Axes axes, bool keepDims) { return kSum({x}, over(std::move(axes), keepDims)); }
Tensor mean(const Tensor& x, Axes axes, bool keepDims) { return kMean({x}, over(std::move(axes), keepDims)); }
Tensor prod(const Tensor& x, Axes axes, bool keepDims) { return kProd({x}, over(std::move(axes), keepDims)); }
Tensor min(const Tensor& x, Axes axes, bool keepDims) { return kMin({x}, over(std::move(axes), keepDims)); }
Tensor max(const Tensor& x, Axes axes, bool keepDims) { return kMax({x}, over(std::move(axes), keepDims)); }
Tensor all(const Tensor& x, Axes axes, bool keepDims) { return kAll({x}, over(std::move(axes), keepDims)); }
Tensor any(const Tensor& x, Axes axes, bool keepDims) { return kAny({x}, over(std::move(axes), keepDims)); }
Tensor logSumExp(const Tensor& x, Axes axes, bool keepDims) { return kLogSumExp({x}, over(std::move(axes), keepDims)); }
Tensor norm1(const Tensor& x, Axes axes, bool keepDims) { return kNorm1({x}, over(std::move(axes), keepDims)); }
Tensor norm2(const Tensor& x, Axes axes, bool keepDims) { return kNorm2({x}, over(std::move(axes), keepDims)); }
Tensor normMax(const Tensor& x, Axes axes, bool keepDims) { return kNormMax({x}, over(std::move(axes), keepDims)); }

Tensor variance(const Tensor& x, Axes axes, Estimate estimate, bool keepDims) {
  return kVariance({x}, over(std::move(axes), keepDims).set({"bias_corrected", estimate == Estimate::Sample}));
}

Tensor standardDeviation(const Tensor& x, Axes axes, Estimate estimate, bool keepDims) {
  return kStandardDeviation({x}, over(std::move(axes), keepDims).set({"bias_corrected", estimate == Estimate::Sample}));
}

Tensor manhattanDistance(const Tensor& a, const Tensor& b, Axes axes, bool keepDims) {
  return kManhattanDistance({a, b}, over(std::move(axes), keepDims));
}

Tensor euclideanDistance(const Tensor& a, const Tensor& b, Axes axes, bool keepDims) {
  return kEuclideanDistance({a, b}, over(std::move(axes), keepDims));
}

Tensor cosineSimilarity(const Tensor& a, const Tensor& b, Axes axes, bool keepDims) {
  return kCosineSimilarity({a, b}, over(std::move(axes), keepDims));
}

Tensor cosineDistance(const Tensor& a, const Tensor& b, Axes axes, bool keepDims) {
  return kCosineDistance({a, b}, over(std::move(axes), keepDims));
}

Tensor hammingDistance(const Tensor& a, const Tensor& b, Axes axes, bool keepDims) {
  return kHammingDistance({a, b}, over(std::move(axes), keepDims));
}

Tensor jaccardDistance(const Tensor& a, const Tensor& b, Axes axes, bool keepDims) {
  return kJaccardDistance({a, b}, over(std::move(axes), keepDims));
}

}  // namespace dl4cpp::nd
