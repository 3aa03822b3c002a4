// These ops read an image at places that lie between its pixels.
#include <cmath>

#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

/// One of the pixels along an axis from which a place is interpolated.
struct Tap {
  Tensor index;
  Tensor weight;
};
using Taps = std::vector<Tap>;

Taps linearTaps(const Tensor& at) {
  const Tensor first = floor(at);
  return {{first, 1 - (at - first)}, {first + 1, at - first}};
}

/// This is Keys's kernel, with a = -0.75.
Taps cubicTaps(const Tensor& at) {
  const Tensor first = floor(at);
  const Tensor t = at - first;
  const auto near = [](const Tensor& d) { return (1.25 * d - 2.25) * square(d) + 1; };
  const auto far = [](const Tensor& d) { return ((d - 5) * d + 8) * d * -0.75 + 3; };
  return {{first - 1, far(t + 1)}, {first, near(t)}, {first + 1, near(1 - t)}, {first + 2, far(2 - t)}};
}

/// Takes x [B, C, sizes...] and, for each of its spatial axes, taps [B, places]. Returns a weighted pixel [B, C,
/// places] for each combination of taps. Pixels outside the image are 0.
Tensors weightedPixels(const Tensor& x, const std::vector<Taps>& axes) {
  require(std::ssize(axes) + 2 == x.rank() && axes.size() <= 4, "the places do not suit an input of shape ", x.shape());
  Taps corners{{zeros({}, DataType::Int64), ones({}, x.dtype())}};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const int64_t size = x.shape()[axis + 2];
    for (const Tap& corner : std::exchange(corners, {})) {
      for (const auto& [index, weight] : axes[axis]) {
        const Tensor inside = clip(index.castTo(DataType::Int64), 0, size - 1);
        corners.push_back({corner.index * size + inside, where(equal(inside, index), corner.weight * weight, 0)});
      }
    }
  }
  const Tensor flat = x.reshape({x.dim(0), x.dim(1), elementCount(sizesOf(x, 2))});
  Tensors pixels;
  for (const auto& [index, weight] : corners) {
    const Tensor everyChannel = index.expandDims(1).broadcastTo({x.dim(0), x.dim(1), index.dim(1)});
    pixels.push_back(gatherElements(flat, everyChannel, 2) * weight.expandDims(1).castTo(x.dtype()));
  }
  return pixels;
}

Tensor sampled(const Tensor& x, const std::vector<Taps>& axes) { return sum(stack(weightedPixels(x, axes)), {0}); }

/// The last axis of the grid lists the coordinates from the innermost axis on, each from -1 to 1.
Tensor gridSample(In c) {
  const Tensor& x = c[0];
  const std::string_view mode = c.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding = c.choice("padding_mode", {"zeros", "border", "reflection"});
  const Shape places = sizesOf(c[1], 1, -1);
  std::vector<Taps> axes;
  for (const Tensor& unit :
       unstack(reverse(c[1], {-1}).reshape({c[1].dim(0), elementCount(places), c[1].dim(-1)}), 2)) {
    const auto size = static_cast<double>(x.dim(2 + std::ssize(axes)));
    const double low = c.flag("align_corners") ? 0 : -0.5;
    const double span = size - 1 - 2 * low;
    const auto padded = [&](const Tensor& at) {
      if (padding == "zeros") return at;
      const bool reflects = padding == "reflection" && span > 0;
      return clip(reflects ? low + span - abs(floorMod(at - low, 2 * span) - span) : at, 0, size - 1);
    };
    const Tensor at = low + (unit + 1) * (span / 2);
    if (mode.ends_with("cubic")) {
      for (Tap& tap : axes.emplace_back(cubicTaps(at))) tap.index = padded(tap.index);
    } else {
      axes.push_back(mode == "nearest" ? Taps{{round(padded(at)), ones({}, x.dtype())}} : linearTaps(padded(at)));
    }
  }
  return sampled(x, axes).reshape(joined(sizesOf(x, 0, 2), places));
}

/// Each cell of each window is moved by an offset of its own.
Tensor deformableConvolution(In c) {
  const Tensor& x = c[0];
  const Shape kernel = sizesOf(c[1], 2);
  const Sliding sliding = slidingOf(c, x.shape(), kernel);
  const Shape places = sizesOf(c[2], 2);
  const auto rank = std::ssize(kernel);
  const int64_t groups = elementCount({x.dim(0), c.attributes.integer("offset_group")});
  require(std::ssize(places) == rank && groups > 0, "the offsets cannot have shape ", c[2].shape());
  const Tensor offsets = c[2].reshape({groups, elementCount(kernel), rank, elementCount(places)});
  std::vector<Taps> axes;
  for (int64_t i = 0; i < rank; ++i) {
    const Tensor cells = alongAxis(positions(kernel[i]) * sliding.dilation[i], i, 2 * rank);
    const Tensor starts =
        alongAxis(positions(places[i]) * sliding.stride[i] - sliding.padBefore[i], rank + i, 2 * rank);
    const Tensor regular = (cells + starts).broadcastTo(joined(kernel, places)).reshape({-1}).castTo(x.dtype());
    axes.push_back(linearTaps(offsets.select(2, i).reshape({groups, -1}) + regular));
  }
  Tensor cells = sampled(x.reshape(joined({groups, -1}, sizesOf(x, 2))), axes);
  if (c.has(4)) cells = cells * c[4].reshape({groups, 1, -1});
  const Tensor y = convolution(cells.reshape({x.dim(0), -1, elementCount(places)}), c[1].reshape({c[1].dim(0), -1, 1}),
                               c.optional(3), {}, c.attributes.integer("group"));
  return y.reshape(joined({x.dim(0), y.dim(1)}, places));
}

/// Pools a few samples in each bin of each region. In "max" mode, ONNX takes the greatest weighted pixel.
Tensor alignRegions(In c) {
  const Tensor x = withRank(c[0], 4);
  const Shape bins{c.attributes.integer("output_height"), c.attributes.integer("output_width")};
  const bool isCentred =
      c.choice("coordinate_transformation_mode", {"output_half_pixel", "half_pixel"}) == "half_pixel";
  const Tensor corners = c[1].eval() * c.attributes.real("spatial_scale") - (isCentred ? 0.5 : 0);
  Tensors regions{blank(joined({0, x.dim(1)}, bins), x.dtype())};
  unrolled(c[2].size(), "regions");
  for (int64_t region = 0; const int64_t example : c.integersAt(2)) {
    Shape grid;
    Tensors places;
    for (const int64_t i : {0, 1}) {
      const double start = corners.at({region, 1 - i});
      const double bin =
          std::max(corners.at({region, 3 - i}) - start, isCentred ? -HUGE_VAL : 1) / static_cast<double>(bins[i]);
      require(std::abs(bin) < 0x1p30, "region ", region, " has no finite size");
      const int64_t stated = c.attributes.integer("sampling_ratio");
      const int64_t samples = stated > 0 ? stated : std::max<int64_t>(std::llround(std::ceil(bin)), 1);
      const Tensor steps = positions(elementCount({bins[i], samples})).castTo(DataType::Float64) + 0.5;
      const Tensor at = alongAxis(start + steps * (bin / static_cast<double>(samples)), i, 2);
      // A place within a pixel of the image moves onto its edge, and any other counts as 0.
      const int64_t size = x.dim(2 + i);
      places.push_back(where(logicalOr(less(at, -1), greater(at, size)), -2, clip(at, 0, size - 1)));
      grid.insert(grid.end(), {bins[i], samples});
    }
    const auto tapsOf = [&](const Tensor& at) {
      return linearTaps(at.broadcastTo({places[0].size(), places[1].size()}).reshape({1, -1}));
    };
    const Tensor pixels = stack(weightedPixels(x[example].expandDims(0), {tapsOf(places[0]), tapsOf(places[1])}))
                              .reshape(joined({4, 1, x.dim(1)}, grid));
    regions.push_back(c.choice("mode", {"avg", "max"}) == "max" ? max(pixels, {0, 4, 6}) : 4 * mean(pixels, {0, 4, 6}));
    ++region;
  }
  return concat(regions, 0);
}

}  // namespace

Mappers sampleMappers() {
  return {
      {"DeformConv", kUse<deformableConvolution>}, {"GridSample", kUse<gridSample>}, {"RoiAlign", kUse<alignRegions>}};
}

}  // namespace dl4cpp::interop::onnx
