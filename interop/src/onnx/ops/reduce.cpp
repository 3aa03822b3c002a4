// These ops reduce or scan along axes.
#include <cmath>

#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

using Reduction = Tensor (*)(const Tensor&, Axes, bool);

/// An op that is told to reduce no axis still does what comes before and after, such as squaring.
Tensor reduced(In c, const Tensor& x, Reduction reduce) {
  const Axes axes = integersOf(c, "axes", 1);
  if (axes.empty() && c.flag("noop_with_empty_axes")) return x;
  return reduce(x, axes, c.flag("keepdims")).castTo(x.dtype());
}

/// The greatest of no values is the lowest that there is.
template <bool kGreatest>
Tensor extremeOf(const Tensor& x, Axes axes, bool keepDims) {
  if (x.dtype() == DataType::Bool) return (kGreatest ? any : all)(x, axes, keepDims);
  if (x.size() > 0) return (kGreatest ? max : min)(x, axes, keepDims);
  const Tensor limit = scalar(kGreatest ? -HUGE_VAL : HUGE_VAL, DataType::Float64).castTo(x.dtype());
  return limit.broadcastTo(sum(x, std::move(axes), keepDims).shape());
}

Tensor logSumExpOf(const Tensor& x, Axes axes, bool keepDims) {
  return x.size() > 0 ? logSumExp(x, std::move(axes), keepDims) : log(sum(x, std::move(axes), keepDims));
}

template <auto kFirst>
Tensor positionOf(In c) {
  const int64_t axis = c.attributes.integer("axis");
  const auto first = [&](const Tensor& x) { return kFirst(x, {axis}, c.flag("keepdims"), DataType::Int64); };
  return c.flag("select_last_index") ? c[0].dim(axis) - 1 - first(reverse(c[0], {axis})) : first(c[0]);
}

template <auto kScan>
Tensor running(In c) {
  return kScan(c[0], c.integerAt(1), {c.flag("exclusive"), c.flag("reverse")}).castTo(c[0].dtype());
}

Tensors topValues(In c) {
  const int64_t k = c.has(1) ? c.integerAt(1) : c.attributes.integer("k");
  const int64_t axis = c.attributes.integer("axis");
  require(k >= 0 && k <= c[0].dim(axis), "cannot pick ", k, " of ", c[0].dim(axis), " elements");
  const Tensor indices = c.flag("largest", true) ? topK(c[0], k, axis).indices : argSort(c[0], axis).slice(axis, 0, k);
  return {gatherElements(c[0], indices, axis), indices};
}

}  // namespace

Mappers reduceMappers() {
  return {
      {"ReduceL1", [](In c) { return reduced(c, abs(c[0]), sum); }},
      {"ReduceL2", [](In c) { return sqrt(reduced(c, square(c[0]), sum)).castTo(c[0].dtype()); }},
      {"ReduceLogSum", [](In c) { return log(reduced(c, c[0], sum)).castTo(c[0].dtype()); }},
      {"ReduceLogSumExp", [](In c) { return reduced(c, c[0], logSumExpOf); }},
      {"ReduceMax", [](In c) { return reduced(c, c[0], extremeOf<true>); }},
      {"ReduceMean", [](In c) { return reduced(c, c[0], mean); }},
      {"ReduceMin", [](In c) { return reduced(c, c[0], extremeOf<false>); }},
      {"ReduceProd", [](In c) { return reduced(c, c[0], prod); }},
      {"ReduceSum", [](In c) { return reduced(c, c[0], sum); }},
      {"ReduceSumSquare", [](In c) { return reduced(c, square(c[0]), sum); }},

      {"ArgMax", kUse<positionOf<argMax>>},
      {"ArgMin", kUse<positionOf<argMin>>},
      {"CumProd", kUse<running<cumprod>>},
      {"CumSum", kUse<running<cumsum>>},
      {"TopK", kUse<topValues>},
  };
}

}  // namespace dl4cpp::interop::onnx
