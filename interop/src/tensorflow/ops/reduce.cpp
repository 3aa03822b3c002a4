// These ops reduce along axes and over segments.
#include <algorithm>

#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

using Reduction = Tensor (*)(const Tensor&, Axes, bool);

/// Unlike nd, TensorFlow reduces nothing when given no axes, and keeps the dtype of integers.
Tensor reduce(In c, Reduction reduction) {
  Axes axes = c.integersAt(1);
  for (int64_t& axis : axes) axis = checkedAxis(axis, c[0].rank());
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  if (axes.empty()) return reduction(c[0].expandDims(0), {0}, false).castTo(c[0].dtype());
  return reduction(c[0], axes, c.flag("keep_dims")).castTo(c[0].dtype());
}

Tensor meanOf(const Tensor& x, Axes axes, bool keepDims) {
  if (isFloating(x.dtype())) return mean(x, std::move(axes), keepDims);
  const Tensor total = sum(x, std::move(axes), keepDims);
  return x.size() == 0 ? total : total / (x.size() / total.size());
}

/// The extreme of no elements is the far end of the dtype.
template <bool kLargest>
Tensor extremeOf(const Tensor& x, Axes axes, bool keepDims) {
  if (x.size() > 0) return kLargest ? max(x, std::move(axes), keepDims) : min(x, std::move(axes), keepDims);
  const double infinity = std::numeric_limits<double>::infinity();
  return scalar(kLargest ? -infinity : infinity, x.dtype()).broadcastTo(sum(x, std::move(axes), keepDims).shape());
}

/// TensorFlow starts from the far finite end of the dtype and takes each value that is better, which NaN never is.
template <bool kLargest>
Tensor positionOfExtreme(In c) {
  Tensor x = c[0];
  if (isFloating(x.dtype())) {
    const Tensor start = limitOf(x.dtype(), !kLargest);
    x = where(kLargest ? greater(x, start) : less(x, start), x, start);
  }
  return (kLargest ? argMax : argMin)(x, {c.integerAt(1)}, false, c.dtype("output_type", DataType::Int64));
}

Tensor normOf(const Tensor& x, Axes axes, bool keepDims) { return norm2(x, std::move(axes), keepDims); }

template <Tensor (*kScan)(const Tensor&, int64_t, ScanOptions)>
Tensor scan(In c) {
  return kScan(c[0], c.integerAt(1), {c.flag("exclusive"), c.flag("reverse")}).castTo(c[0].dtype());
}

/// Combines the slices of `data` that share an id. A negative id drops its slice.
Tensor segments(const Tensor& data, const Tensor& ids, int64_t count, ScatterMode mode) {
  require(count >= 0 && count < kEnd, "cannot make ", count, " segments");
  requireShape("the ids", ids, sizesOf(data, 0, ids.rank()));
  const Tensor start = mode == ScatterMode::Add   ? zeros({}, data.dtype())
                       : mode == ScatterMode::Mul ? ones({}, data.dtype())
                                                  : limitOf(data.dtype(), mode == ScatterMode::Min);
  // Row 0 takes what is dropped.
  const Tensor rows = maximum(ids.castTo(DataType::Int64) + 1, 0);
  return scatter(start.broadcastTo(joined({count + 1}, sizesOf(data, ids.rank()))), rows, data, mode).slice(0, 1);
}

int64_t sortedCount(const Tensor& ids) {
  const Shape values = withRank(ids, 1, "the segment ids").eval().contiguous().toVector<int64_t>();
  require(std::ranges::is_sorted(values) && (values.empty() || values[0] >= 0),
          "the segment ids must rise from 0 or more");
  return values.empty() ? 0 : std::min(values.back(), kEnd - 1) + 1;
}

/// Returns how many slices each segment has, shaped to broadcast against the result.
Tensor segmentSizes(const Tensor& data, const Tensor& ids, int64_t count) {
  const Tensor each = ones({}, DataType::Int64).broadcastTo(joined(ids.shape(), Shape(data.rank() - 1, 1)));
  return segments(each, ids, count, ScatterMode::Add);
}

template <ScatterMode kMode>
Tensor unsortedSegments(In c) {
  return segments(c[0], c[1], c.integerAt(2), kMode);
}

template <ScatterMode kMode>
Tensor sortedSegments(In c) {
  const int64_t count = sortedCount(c[1]);
  const Tensor result = segments(c[0], c[1], count, kMode);
  return kMode == ScatterMode::Min || kMode == ScatterMode::Max ? where(segmentSizes(c[0], c[1], count), result, 0)
                                                                : result;
}

/// Returns each segment's sum, over its size to the power of `exponent`.
Tensor segmentAverages(const Tensor& data, const Tensor& ids, double exponent) {
  const int64_t count = sortedCount(ids);
  const Tensor totals = segments(data, ids, count, ScatterMode::Add);
  const Tensor sizes = maximum(segmentSizes(data, ids, count), 1).castTo(DataType::Float64);
  return totals / pow(sizes, exponent).castTo(data.dtype());
}

/// Returns the weights, or else ones, summed by value into `size` bins. Larger values are left out.
Tensor binned(const Tensor& values, int64_t size, const Tensor& weights, DataType dtype) {
  const Tensor bins = values.reshape({values.size()}).castTo(DataType::Int64);
  const Tensor terms =
      weights.size() > 0 ? weights.castTo(dtype).reshape(bins.shape()) : ones({}, dtype).broadcastTo(bins.shape());
  return segments(terms, where(less(bins, size), bins, -1), size, ScatterMode::Add);
}

Tensor denseBincount(In c) {
  const int64_t size = c.integerAt(1);
  const bool isBinary = c.flag("binary_output");
  const Tensor weights = isBinary ? empty({0}, c[2].dtype()) : c[2];
  Tensor counts;
  if (c[0].rank() == 2) {
    const Tensor bins = where(less(c[0], size), c[0] + positions(c[0].dim(0)).expandDims(1) * size, -1);
    counts = binned(bins, elementCount({c[0].dim(0), size}), weights, c.dtype("T", c[2].dtype()))
                 .reshape({c[0].dim(0), size});
  } else {
    counts = binned(c[0], size, weights, c.dtype("T", c[2].dtype()));
  }
  return isBinary ? minimum(counts, 1) : counts;
}

Tensor histogram(In c) {
  const int64_t count = c.integerAt(2);
  const Tensor range = withRank(c[1], 1, "the range").castTo(DataType::Float64);
  const Tensor bins = floor((c[0].castTo(DataType::Float64) - range[0]) / ((range[1] - range[0]) / count));
  return binned(clip(bins, 0, count - 1), count, empty({0}), c.dtype("dtype", DataType::Int32));
}

}  // namespace

Mappers reduceMappers() {
  return {
      {"All", 2, [](In c) { return reduce(c, all); }},
      {"Any", 2, [](In c) { return reduce(c, any); }},
      {"EuclideanNorm", 2, [](In c) { return reduce(c, normOf); }},
      {"Max", 2, [](In c) { return reduce(c, extremeOf<true>); }},
      {"Mean", 2, [](In c) { return reduce(c, meanOf); }},
      {"Min", 2, [](In c) { return reduce(c, extremeOf<false>); }},
      {"Prod", 2, [](In c) { return reduce(c, prod); }},
      {"Sum", 2, [](In c) { return reduce(c, sum); }},
      {"L2Loss", 1, [](In c) { return sum(square(c[0])) / 2; }},

      {"ArgMax", 2, kUse<positionOfExtreme<true>>},
      {"ArgMin", 2, kUse<positionOfExtreme<false>>},
      {"Cumprod", 2, kUse<scan<cumprod>>},
      {"Cumsum", 2, kUse<scan<cumsum>>},

      {"SegmentMax", 2, kUse<sortedSegments<ScatterMode::Max>>},
      {"SegmentMean", 2, [](In c) { return segmentAverages(c[0], c[1], 1); }},
      {"SegmentMin", 2, kUse<sortedSegments<ScatterMode::Min>>},
      {"SegmentProd", 2, kUse<sortedSegments<ScatterMode::Mul>>},
      {"SegmentSum", 2, kUse<sortedSegments<ScatterMode::Add>>},
      {"SparseSegmentMean", 3, [](In c) { return segmentAverages(gather(c[0], c[1]), c[2], 1); }},
      {"SparseSegmentSqrtN", 3, [](In c) { return segmentAverages(gather(c[0], c[1]), c[2], 0.5); }},
      {"SparseSegmentSum", 3, [](In c) { return segmentAverages(gather(c[0], c[1]), c[2], 0); }},
      {"UnsortedSegmentMax", 3, kUse<unsortedSegments<ScatterMode::Max>>},
      {"UnsortedSegmentMin", 3, kUse<unsortedSegments<ScatterMode::Min>>},
      {"UnsortedSegmentProd", 3, kUse<unsortedSegments<ScatterMode::Mul>>},
      {"UnsortedSegmentSum", 3, kUse<unsortedSegments<ScatterMode::Add>>},

      {"Bincount", 3, [](In c) { return binned(c[0], c.integerAt(1), c[2], c.dtype("T", c[2].dtype())); }},
      {"DenseBincount", 3, kUse<denseBincount>},
      {"HistogramFixedWidth", 3, kUse<histogram>},
  };
}

}  // namespace dl4cpp::interop::tensorflow
