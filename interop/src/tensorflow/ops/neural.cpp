// These ops convolve, pool, normalise and take the softmax.
#include <algorithm>

#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor channelsFirst(In c, const Tensor& x) {
  require(x.rank() >= 2, "the input must have a batch axis and a channel axis, not shape ", x.shape());
  Axes axes = allAxes(x.rank());
  std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return isChannelsFirst(c) ? x : x.permute(axes);
}

Tensor inOwnLayout(In c, const Tensor& y) { return isChannelsFirst(c) ? y : y.moveAxis(1, -1); }

/// Returns [kernel..., in, out] as [out, in, kernel...].
Tensor weightsOf(const Tensor& filter) {
  const int64_t rank = filter.rank();
  return filter.permute(joined({rank - 1, rank - 2}, allAxes(rank - 2)));
}

/// Returns [rows, columns, in, multiplier] as a filter with a group for each input channel.
Tensor depthwise(const Tensor& filter) {
  return withRank(filter, 4, "the filter").reshape({filter.dim(0), filter.dim(1), 1, filter.dim(2) * filter.dim(3)});
}

Sliding slidingOf(In c, const Shape& sizes, const Tensor& weights) {
  return Windows(c, sizes, sizesOf(weights, 2), c.integers("strides"), c.integers("dilations")).sliding;
}

int64_t groupsOf(int64_t channels, const Tensor& weights) { return channels / std::max<int64_t>(weights.dim(1), 1); }

Tensor convolve(In c, int64_t rank, const Tensor& filter) {
  const Tensor x = channelsFirst(c, withRank(c[0], rank));
  const Tensor weights = weightsOf(withRank(filter, rank, "the filter"));
  const Tensor y = convolution(x, weights, {}, slidingOf(c, sizesOf(x, 2), weights), groupsOf(x.dim(1), weights));
  return inOwnLayout(c, y.castTo(x.dtype()));
}

/// Returns the gradient of a convolution by its input, whose shape is input 0.
Tensor convolveBack(In c, int64_t rank, const Tensor& filter) {
  const Tensor y = channelsFirst(c, withRank(c[2], rank));
  const Tensor weights = weightsOf(withRank(filter, rank, "the filter"));
  Shape sizes = c.integersAt(0);
  int64_t groups = 1;
  if (std::ssize(sizes) == rank) {
    const Tensor like = channelsFirst(c, blank(sizes, y.dtype()));
    groups = groupsOf(like.dim(1), weights);
    sizes = sizesOf(like, 2);
  }
  require(std::ssize(sizes) == rank - 2, sizes, " is not the shape of an input of rank ", rank);
  Sliding sliding = slidingOf(c, sizes, weights);
  for (int64_t i = 0; i < rank - 2; ++i) {
    const int64_t reach = sliding.stride[i] * (y.dim(i + 2) - 1) + sliding.dilation[i] * (weights.dim(i + 2) - 1) + 1;
    const int64_t unread = sliding.padBefore[i] + sizes[i] + sliding.padAfter[i] - reach;
    require(unread >= 0 && unread < sliding.stride[i], "convolving a size of ", sizes[i], " on spatial axis ", i,
            " does not give the gradient's size there, ", y.dim(i + 2));
    sliding.padAfter[i] -= unread;
  }
  return inOwnLayout(c, transposedConvolution(y, weights, {}, sliding, groups));
}

struct Pooling {
  Pooling(In c, int64_t rank, const Shape& sizes, const Shape& strides, const Shape& rates = {})
      : x(channelsFirst(c, withRank(c[0], rank))),
        kernel(Windows::spatialPart(c, sizes, rank - 2)),
        sliding(Windows(c, sizesOf(x, 2), kernel, strides, rates).sliding) {}
  Pooling(In c, int64_t rank) : Pooling(c, rank, c.attributes.integers("ksize"), c.integers("strides")) {}

  Tensor x;
  Shape kernel;
  Sliding sliding;
};

Tensor largest(In c, const Pooling& p) { return inOwnLayout(c, maxPool(p.x, p.kernel, p.sliding)); }
Tensor average(In c, const Pooling& p) { return inOwnLayout(c, averagePool(p.x, p.kernel, p.sliding)); }

/// Also returns the position of each maximum in the flattened input.
Tensors maxPoolWithArgmax(In c) {
  const Pooling p(c, 4);
  const Tensor cells = patches(p.x, p.kernel, p.sliding, -kInfinity);
  const Shape counted = c.flag("include_batch_in_index") ? c[0].shape() : sizesOf(c[0], 1);
  const Tensor places = positions(elementCount(counted)).reshape(counted).broadcastTo(c[0].shape());
  const Tensor winners = argMax(cells, {2}, /*keepDims=*/true);
  const auto chosen = [&](const Tensor& all) { return inOwnLayout(c, gatherElements(all, winners, 2).squeeze({2})); };
  return {chosen(cells),
          chosen(patches(channelsFirst(c, places), p.kernel, p.sliding)).castTo(c.dtype("Targmax", DataType::Int64))};
}

Tensor imagePatches(In c) {
  const Pooling p(c, 4, c.attributes.integers("ksizes"), c.integers("strides"), c.integers("rates"));
  const Tensor cells = patches(p.x, p.kernel, p.sliding).permute({0, 3, 4, 2, 1});
  return cells.reshape(joined(sizesOf(cells, 0, 3), {cells.dim(3) * cells.dim(4)}));
}

Tensor dilation(In c) {
  const Tensor filter = withRank(c[1], 3, "the filter");
  const Pooling p(c, 4, {1, filter.dim(0), filter.dim(1), 1}, c.integers("strides"), c.integers("rates"));
  const DataType wide = isFloating(filter.dtype()) ? filter.dtype() : DataType::Float64;
  const Tensor cells = patches(p.x.castTo(wide), p.kernel, p.sliding, -kInfinity);
  return inOwnLayout(c, max(cells + filter.moveAxis(2, 0).reshape({filter.dim(2), -1, 1, 1}), {2}))
      .castTo(filter.dtype());
}

/// Returns a vector, shaped to broadcast along the channels of `x`.
Tensor perChannel(In c, const Tensor& vector, const Tensor& x) {
  const int64_t channels = x.dim(isChannelsFirst(c) ? 1 : -1);
  require(vector.shape() == Shape{channels}, "the input ", x.shape(), " has ", channels, " channels on axis ",
          isChannelsFirst(c) ? 1 : x.rank() - 1, ", so a value for each must have shape ", Shape{channels}, ", not ",
          vector.shape());
  return isChannelsFirst(c) ? vector.reshape(joined({channels}, Shape(x.rank() - 2, 1))) : vector;
}

Tensor biasAdd(In c) { return c[0] + perChannel(c, c[1], c[0]); }

/// Gives y, the running mean and variance, and those that were used, of which TensorFlow keeps a copy for its gradient.
Tensors fusedBatchNorm(In c) {
  const Tensor x = c[0].castTo(c.dtype("U", c[1].dtype()));
  const DataType dtype = c.dtype("T", c[0].dtype());
  const double epsilon = c.real("epsilon", 1e-4F);
  const Tensor unused = zeros({}, x.dtype());
  if (!c.flag("is_training", true)) {
    const Tensor scale = c[1] * rsqrt(c[4] + epsilon);
    const Tensor y = x * perChannel(c, scale, x) + perChannel(c, c[2] - c[3] * scale, x);
    return {y.castTo(dtype), c[3], c[4], c[3], c[4], unused};
  }
  const BatchNormResult batch = batchNorm(channelsFirst(c, x), c[1], c[2], epsilon);
  const double count = static_cast<double>(x.size()) / static_cast<double>(std::max<int64_t>(c[1].size(), 1));
  const double share = c.real("exponential_avg_factor", 1);
  const auto running = [&](const Tensor& old, const Tensor& now) {
    return share == 1 ? now : old * (1 - share) + now * share;
  };
  return {inOwnLayout(c, batch.output).castTo(dtype),
          running(c[3], batch.mean),
          running(c[4], batch.variance * (count / std::max(count - 1, 1.0))),
          batch.mean,
          batch.variance,
          unused};
}

Tensor localResponseNorm(In c) {
  const int64_t depth = withRank(c[0], 4).dim(3);
  const int64_t radius = unrolled(std::min(c.integer("depth_radius", 5), depth), "channels on each side");
  const Tensor squares = pad(square(c[0]), {0, 0, 0, radius}, {0, 0, 0, radius});
  Tensor total = squares.slice(3, 0, depth);
  for (int64_t i = 1; i <= 2 * radius; ++i) total = total + squares.slice(3, i, i + depth);
  return c[0] * pow(c.real("bias", 1) + c.real("alpha", 1) * total, -c.real("beta", 0.5));
}

/// Returns the loss, and its gradient by the logits.
Tensors crossEntropy(const Tensor& logits, const Tensor& labels) {
  const Shape shape = broadcastShapes(logits.shape(), labels.shape());
  return {softmaxCrossEntropy(logits.broadcastTo(shape), labels.broadcastTo(shape)),
          softmax(logits.broadcastTo(shape)) - labels};
}

Tensors sparseCrossEntropy(In c) {
  const Tensor picked = gatherElements(logSoftmax(withRank(c[0], 2)), c[1].expandDims(1), 1);
  return {-picked.squeeze({1}), softmax(c[0]) - oneHot(c[1], c[0].dim(1), -1, c[0].dtype())};
}

constexpr std::string_view kNormOutputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2";

}  // namespace

Mappers neuralMappers() {
  return {
      {"BiasAdd", 2, kUse<biasAdd>},
      {"BiasAddV1", 2, kUse<biasAdd>},
      {"Conv2D", 2, [](In c) { return convolve(c, 4, c[1]); }},
      {"Conv2DBackpropInput", 3, [](In c) { return convolveBack(c, 4, c[1]); }},
      {"Conv3D", 2, [](In c) { return convolve(c, 5, c[1]); }},
      {"Conv3DBackpropInputV2", 3, [](In c) { return convolveBack(c, 5, c[1]); }},
      {"DepthwiseConv2dNative", 2, [](In c) { return convolve(c, 4, depthwise(c[1])); }},
      {"DepthwiseConv2dNativeBackpropInput", 3, [](In c) { return convolveBack(c, 4, depthwise(c[1])); }},

      {"AvgPool", 1, [](In c) { return average(c, {c, 4}); }},
      {"AvgPool3D", 1, [](In c) { return average(c, {c, 5}); }},
      {"Dilation2D", 2, kUse<dilation>},
      {"ExtractImagePatches", 1, kUse<imagePatches>},
      {"MaxPool", 1, [](In c) { return largest(c, {c, 4}); }},
      {"MaxPool3D", 1, [](In c) { return largest(c, {c, 5}); }},
      {"MaxPoolV2", 3, [](In c) { return largest(c, {c, 4, c.integersAt(1), c.integersAt(2)}); }},
      {"MaxPoolWithArgmax", 1, kUse<maxPoolWithArgmax>, "output argmax"},

      {"FusedBatchNorm", 5, kUse<fusedBatchNorm>, kNormOutputs},
      {"FusedBatchNormV2", 5, kUse<fusedBatchNorm>, kNormOutputs},
      {"FusedBatchNormV3", 5, kUse<fusedBatchNorm>,
       "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
      {"LRN", 1, kUse<localResponseNorm>},

      {"LogSoftmax", 1, [](In c) { return c[0].size() == 0 ? c[0] : logSoftmax(c[0]); }},
      {"Softmax", 1, [](In c) { return c[0].size() == 0 ? c[0] : softmax(c[0]); }},
      {"SoftmaxCrossEntropyWithLogits", 2, kBinary<crossEntropy>, "loss backprop"},
      {"SparseSoftmaxCrossEntropyWithLogits", 2, kUse<sparseCrossEntropy>, "loss backprop"},
  };
}

}  // namespace dl4cpp::interop::tensorflow
