// These ops slide a window over the spatial axes.
#include <cmath>

#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

Tensor convolve(In c) {
  return convolution(c[0], c[1], c.optional(2), slidingOf(c, c[0].shape(), sizesOf(c[1], 2)),
                     c.attributes.integer("group"));
}

Tensor convolveTransposed(In c) {
  const Shape kernel = sizesOf(c[1], 2);
  Sliding sliding = slidingOf(c, c[0].shape(), kernel);
  const Shape extra = c.integers("output_padding", Shape(kernel.size()));
  const Shape wanted = c.integers("output_shape");
  require(extra.size() == kernel.size() && (wanted.empty() || wanted.size() >= kernel.size()),
          "output_padding and output_shape need a size for each spatial axis");
  const std::string& padding = c.attributes.text("auto_pad");
  for (size_t i = 0; i < kernel.size(); ++i) {
    elementCount({extra[i], c[0].shape()[i + 2], sliding.stride[i]});
    if (!wanted.empty() || padding.starts_with("SAME")) {
      const int64_t length = c[0].shape()[i + 2] * sliding.stride[i];
      const int64_t whole = length - sliding.stride[i] + extra[i] + (kernel[i] - 1) * sliding.dilation[i] + 1;
      const int64_t total =
          whole - (wanted.empty() ? length : elementCount({wanted[wanted.size() - kernel.size() + i]}));
      sliding.padBefore[i] = std::max<int64_t>(padding == "SAME_UPPER" ? total / 2 : total - total / 2, 0);
      sliding.padAfter[i] = total - sliding.padBefore[i];
    }
    sliding.padAfter[i] -= extra[i];
  }
  return transposedConvolution(c[0], c[1], c.optional(2), sliding, c.attributes.integer("group"));
}

/// The window of a pooling.
struct Pool {
  explicit Pool(In c)
      : kernel(c.attributes.integers("kernel_shape")), stated(slidingOf(c, c[0].shape(), kernel)), sliding(stated) {
    for (size_t i = 0; c.flag("ceil_mode") && i < kernel.size(); ++i) {
      // One more window is taken if some cells are left over, unless it would start beyond the input.
      const int64_t end = stated.padBefore[i] + c[0].shape()[i + 2];
      const int64_t room = end + stated.padAfter[i] - (kernel[i] - 1) * stated.dilation[i] - 1;
      const int64_t start = (room + stated.stride[i] - 1) / stated.stride[i] * stated.stride[i];
      if (start < end) sliding.padAfter[i] += start - room;
    }
  }

  Shape kernel;
  Sliding stated;
  Sliding sliding;
};

Tensors maxPooled(In c) {
  const Pool pool(c);
  const Tensor x = isFloating(c[0].dtype()) ? c[0] : c[0].castTo(DataType::Float32);
  const Tensor y = maxPool(x, pool.kernel, pool.sliding).castTo(c[0].dtype());
  if (outputCount(c) == 1) return {y};
  // Each element has its number in the whole input, whose spatial axes may be counted in column-major order.
  Axes order = allAxes(x.rank());
  if (c.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  const Tensor numbers = positions(x.size()).reshape(x.permute(order).shape()).permute(order);
  const Tensor winners = argMax(patches(x, pool.kernel, pool.sliding, -HUGE_VAL), {2}, /*keepDims=*/true);
  return {y, gatherElements(patches(numbers, pool.kernel, pool.sliding), winners, 2).squeeze({2})};
}

Tensor averagePooled(In c) {
  auto [kernel, stated, sliding] = Pool(c);
  const bool countsPadding = c.flag("count_include_pad");
  if (!countsPadding || sliding.padAfter == stated.padAfter) return averagePool(c[0], kernel, sliding, countsPadding);
  // The padding counts, but not the cells beyond it that rounding up adds.
  for (size_t i = 0; i < kernel.size(); ++i) sliding.padAfter[i] -= stated.padAfter[i];
  sliding.padBefore = {};
  return averagePool(pad(c[0], joined({0, 0}, stated.padBefore), joined({0, 0}, stated.padAfter)), kernel, sliding);
}

Tensor lpPooled(In c) {
  const Pool pool(c);
  const auto p = static_cast<double>(c.attributes.integer("p"));
  return pow(sum(patches(pow(abs(c[0]), p), pool.kernel, pool.sliding), {2}), 1 / p);
}

Tensor overAllPositions(const Tensor& x, Tensor (*reduce)(const Tensor&, Axes, bool)) {
  require(x.rank() > 2, "the input must have spatial axes, not shape ", x.shape());
  const Axes axes = allAxes(x.rank());
  return reduce(x, {axes.begin() + 2, axes.end()}, /*keepDims=*/true);
}

Tensor globalLpPool(In c) {
  const auto p = static_cast<double>(c.attributes.integer("p"));
  return pow(overAllPositions(pow(abs(c[0]), p), sum), 1 / p);
}

Tensor maxUnpool(In c) {
  const Shape& kernel = c.attributes.integers("kernel_shape");
  const Sliding sliding = slidingOf(c, c[0].shape(), kernel);
  Shape shape = c[0].shape();
  for (size_t i = 0; i < kernel.size(); ++i)
    shape[i + 2] = (shape[i + 2] - 1) * sliding.stride[i] + kernel[i] - sliding.padBefore[i] - sliding.padAfter[i];
  Tensor y = scatter(blank({elementCount(shape)}, c[0].dtype()), c[1], c[0]).reshape(shape);
  if (!c.has(2)) return y;
  const Tensor more = withRank(c[2], 1, "the output's shape").eval() - array(shape);
  return pad(y, Shape(shape.size()), more.toVector<int64_t>());
}

/// Adds each cell of each window to where `patches` would take it from.
Tensor columnsToImage(In c) {
  const Shape kernel = c.integersAt(2);
  const int64_t cells = std::max<int64_t>(elementCount(kernel), 1);
  const Shape sizes = c.integersAt(1);
  const Shape one = joined({1, 1}, sizes);
  const int64_t pixels = elementCount(sizes);
  // Padding goes to a further pixel, which is dropped.
  const Tensor targets =
      patches(positions(pixels).reshape(one), kernel, slidingOf(c, one, kernel), static_cast<double>(pixels));
  const Shape planes{withRank(c[0], 3).dim(0), c[0].dim(1) / cells};
  const Tensor sums = scatter(blank(joined(planes, {pixels + 1}), c[0].dtype()), targets.reshape({targets.size()}),
                              c[0].reshape(joined(planes, {targets.size()})), ScatterMode::Add, 2);
  return sums.slice(2, 0, pixels).reshape(joined(planes, sizes));
}

}  // namespace

Mappers convolutionMappers() {
  return {
      {"Col2Im", kUse<columnsToImage>},
      {"Conv", kUse<convolve>},
      {"ConvTranspose", kUse<convolveTransposed>},

      {"AveragePool", kUse<averagePooled>},
      {"GlobalAveragePool", [](In c) { return overAllPositions(c[0], mean); }},
      {"GlobalLpPool", kUse<globalLpPool>},
      {"GlobalMaxPool", [](In c) { return overAllPositions(c[0], max); }},
      {"LpPool", kUse<lpPooled>},
      {"MaxPool", kUse<maxPooled>},
      {"MaxUnpool", kUse<maxUnpool>},
  };
}

}  // namespace dl4cpp::interop::onnx
