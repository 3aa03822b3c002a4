// Resizing works along one axis at a time: each result is a weighted sum of a few elements.
#include <cmath>

#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

constexpr int64_t kBytesPerTap = 32;

struct ResizedAxis {
  int64_t axis;
  double scale = 1;
  int64_t size = 0;
  double start = 0;  ///< With `end`, this gives the region of interest, from 0 to 1.
  double end = 1;
};

/// Before opset 11 there was one way to place the results.
std::string_view placementOf(In c) {
  return c.choice("coordinate_transformation_mode",
                  {"asymmetric", "half_pixel", "half_pixel_symmetric", "align_corners", "pytorch_half_pixel",
                   "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

/// Returns where among `size` elements result `i` lies.
double sourceOf(std::string_view placement, const ResizedAxis& to, double size, double i) {
  const double length = to.scale * size;
  const double centre = (i + 0.5) / to.scale;
  if (placement == "asymmetric") return i / to.scale;
  if (placement == "tf_half_pixel_for_nn") return centre;
  if (placement == "align_corners") return to.size > 1 ? i * (size - 1) / (length - 1) : 0;
  if (placement == "tf_crop_and_resize") {
    return to.start * (size - 1) +
           (to.end - to.start) * (size - 1) * (to.size > 1 ? i : 0.5) / (to.size > 1 ? length - 1 : 1);
  }
  if (placement == "half_pixel_symmetric") return size / 2 * (1 - static_cast<double>(to.size) / length) + centre - 0.5;
  return placement == "pytorch_half_pixel" && to.size == 1 ? 0 : centre - 0.5;
}

double nearestTo(In c, double at, double scale) {
  if (opsetOf(c) < 11) return scale < 1 ? std::ceil(at) : std::floor(at);
  const std::string_view rule = c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (rule.starts_with("round")) return rule.ends_with("floor") ? std::ceil(at - 0.5) : std::floor(at + 0.5);
  return rule == "floor" ? std::floor(at) : std::ceil(at);
}

/// This is Keys's kernel.
double cubicWeight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? ((distance - 5) * distance + 8) * distance * a - 4 * a : 0;
}

Tensor interpolated(In c, const Tensor& x, const ResizedAxis& to, const std::vector<double>& sources) {
  const std::string_view mode = c.choice("mode", {"nearest", "linear", "cubic"});
  const auto last = static_cast<double>(x.dim(to.axis) - 1);
  const auto taken = [&](const std::vector<double>& indices) {
    return gather(x, clip(array(indices), 0, last), to.axis);
  };
  if (mode == "nearest") {
    std::vector<double> nearest;
    for (const double at : sources) nearest.push_back(nearestTo(c, at, to.scale));
    return taken(nearest);
  }
  // To antialias, the kernel widens, so that every element counts.
  const double narrowing = c.flag("antialias") ? std::min(to.scale, 1.0) : 1;
  const int64_t reach = unrolled(std::llround(std::ceil((mode == "cubic" ? 2 : 1) / narrowing)), "taps");
  checkedForMemory(2 * reach * to.size, kBytesPerTap, "taps");
  std::vector indices(2 * reach, sources);
  std::vector weights = indices;
  for (size_t i = 0; i < sources.size(); ++i) {
    double total = 0;
    for (int64_t k = 0; k < 2 * reach; ++k) {
      const double index = indices[k][i] = std::floor(sources[i]) + static_cast<double>(k + 1 - reach);
      const double distance = std::abs(index - sources[i]) * narrowing;
      const double weight =
          mode == "cubic" ? cubicWeight(distance, c.real("cubic_coeff_a", -0.75)) : std::max(1 - distance, 0.0);
      total += weights[k][i] = c.flag("exclude_outside") && (index < 0 || index > last) ? 0 : weight;
    }
    for (std::vector<double>& tap : weights) tap[i] /= total;
  }
  Tensor y;
  for (size_t k = 0; k < indices.size(); ++k) {
    const Tensor term = taken(indices[k]) * alongAxis(array(weights[k]), to.axis, x.rank()).castTo(x.dtype());
    y = k == 0 ? term : y + term;
  }
  return y;
}

Tensor resizedAlong(In c, const Tensor& x, const ResizedAxis& to) {
  const auto size = static_cast<double>(x.dim(to.axis));
  const std::string_view placement = placementOf(c);
  std::vector<double> sources(checkedForMemory(to.size, kBytesPerTap, "results"));
  for (size_t i = 0; i < sources.size(); ++i) sources[i] = sourceOf(placement, to, size, static_cast<double>(i));
  Tensor y = interpolated(c, x, to, sources);
  if (placement != "tf_crop_and_resize") return y;
  const Tensor at = alongAxis(array(sources), to.axis, x.rank());
  return where(logicalOr(less(at, 0), greater(at, size - 1)), c.attributes.real("extrapolation_value"), y);
}

std::vector<ResizedAxis> resizedAxes(In c) {
  const Tensor& x = c[0];
  const auto given = [&](size_t input) { return c.has(input) ? c[input].eval().toVector() : std::vector<double>(); };
  const Axes axes = checkedAxes(c.integers("axes", allAxes(x.rank())), x.rank());
  std::vector<double> scales = c.attributes.has("scales") ? realsOf(c, "scales") : given(opsetOf(c) < 11 ? 1 : 2);
  const std::vector<double> sizes = given(3);
  const std::vector<double> region = placementOf(c) == "tf_crop_and_resize" ? given(1) : std::vector<double>();
  require(
      (sizes.empty() ? scales : sizes).size() == axes.size() && (region.empty() || region.size() == 2 * axes.size()),
      "needs a scale or a size for each of ", axes.size(), " axes");
  scales.resize(axes.size());
  for (size_t i = 0; i < sizes.size(); ++i) scales[i] = sizes[i] / static_cast<double>(x.dim(axes[i]));
  const std::string_view policy = c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy != "stretch" && !sizes.empty())
    std::ranges::fill(scales, policy == "not_larger" ? +std::ranges::min(scales) : +std::ranges::max(scales));

  std::vector<ResizedAxis> all;
  for (size_t i = 0; i < axes.size(); ++i) {
    const double length = scales[i] * static_cast<double>(x.dim(axes[i]));
    require(scales[i] > 0x1p-30 && length < 0x1p40, "cannot scale an axis of size ", x.dim(axes[i]), " by ", scales[i]);
    // A size from a scale is rounded in float32, in which a third of 9 is 3.
    all.push_back(
        {axes[i], scales[i], sizes.empty() ? static_cast<int64_t>(static_cast<float>(length)) : std::llround(length)});
    if (!region.empty()) std::tie(all[i].start, all[i].end) = std::pair(region[i], region[axes.size() + i]);
  }
  return all;
}

Tensor resize(In c) {
  const bool computes = c.attributes.text("mode") != "nearest" && c[0].dtype() != DataType::Float64;
  Tensor x = computes ? c[0].castTo(DataType::Float32) : c[0];
  for (const ResizedAxis& to : resizedAxes(c)) {
    if (to.scale != 1 || to.start != 0 || to.end != 1) x = resizedAlong(c, x, to);
  }
  return (computes && isInteger(c[0].dtype()) ? round(x) : x).castTo(c[0].dtype());
}

}  // namespace

Mappers resizeMappers() { return {{"Resize", kUse<resize>}, {"Upsample", kUse<resize>}}; }

}  // namespace dl4cpp::interop::onnx
