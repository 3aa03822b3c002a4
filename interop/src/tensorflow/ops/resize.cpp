// These ops resize images [batch, rows, columns, channels]. Positions are worked out in float32, as TensorFlow does,
// since rounding decides which pixels are read.
#include <algorithm>
#include <cmath>

#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

constexpr int64_t kMaxSide = 1 << 20;
/// This limits the sum of the sides of all crops.
constexpr int64_t kMaxCroppedPixels = 1 << 23;

/// This is a pixel of the input and its weight in a pixel of the output.
struct Tap {
  int64_t index;
  float weight;
};
using Taps = std::vector<Tap>;

constexpr int64_t kBytesPerRow = 512;

/// This says how the pixels along one axis of the output lie on the input.
struct Grid {
  Grid(In c, int64_t from, int64_t to)
      : size(from), alignsCorners(c.flag("align_corners")), centres(c.flag("half_pixel_centers")) {
    require(from > 0 && to > 0 && std::max(from, to) <= kMaxSide, "cannot resize ", from, " pixels to ", to);
    const int64_t ends = alignsCorners && to > 1 ? 1 : 0;
    scale = static_cast<float>(from - ends) / static_cast<float>(to - ends);
  }

  float position(int64_t i) const {
    return centres ? (static_cast<float>(i) + 0.5F) * scale - 0.5F : static_cast<float>(i) * scale;
  }

  int64_t size;
  bool alignsCorners;
  bool centres;
  float scale;
};

Taps between(float position) {
  const float below = std::floor(position);
  return {{static_cast<int64_t>(below), 1 - (position - below)},
          {static_cast<int64_t>(std::ceil(position)), position - below}};
}

Taps linearTaps(const Grid& grid, int64_t i) { return between(grid.position(i)); }

Taps nearestTaps(const Grid& grid, int64_t i) {
  const float position = (static_cast<float>(i) + (grid.centres ? 0.5F : 0)) * grid.scale;
  return {{static_cast<int64_t>(grid.alignsCorners ? std::round(position) : std::floor(position)), 1}};
}

/// This is the cubic kernel of Keys, at 1024 steps to a pixel. With pixel centres, taps outside the image are left out.
Taps cubicTaps(const Grid& grid, int64_t i) {
  const float position = grid.position(i);
  const auto below = static_cast<int64_t>(std::floor(position));
  const double offset = std::nearbyint((position - std::floor(position)) * 1024) / 1024;
  const double a = grid.centres ? -0.5 : -0.75;
  Taps taps;
  float total = 0;
  for (int64_t step = -1; step <= 2; ++step) {
    if (grid.centres && (below + step < 0 || below + step >= grid.size)) continue;
    const double x = std::abs(offset - static_cast<double>(step));
    const double weight = x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
    total += taps.emplace_back(below + step, static_cast<float>(weight)).weight;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

Taps areaTaps(const Grid& grid, int64_t i) {
  const float start = static_cast<float>(i) * grid.scale;
  const float end = static_cast<float>(i + 1) * grid.scale;
  Taps taps;
  for (auto pixel = static_cast<int64_t>(start); static_cast<float>(pixel) < end; ++pixel) {
    const float covered = std::min(static_cast<float>(pixel + 1), end) - std::max(static_cast<float>(pixel), start);
    taps.push_back({pixel, covered / grid.scale});
  }
  return taps;
}

/// Mixes the slices of `x` along `axis`, with a list of taps for each slice of the result. Taps stop at the edges.
Tensor resample(const Tensor& x, int64_t axis, const std::vector<Taps>& rows) {
  const size_t width =
      unrolled(std::max<int64_t>(std::ssize(std::ranges::max(rows, {}, &Taps::size)), 1), "pixels for one");
  Tensor total;
  for (size_t k = 0; k < width; ++k) {
    Shape indices;
    std::vector<float> weights;
    for (const Taps& taps : rows) {
      const Tap tap = k < taps.size() ? taps[k] : Tap{taps.empty() ? 0 : taps[0].index, 0};
      indices.push_back(std::clamp<int64_t>(tap.index, 0, x.dim(axis) - 1));
      weights.push_back(tap.weight);
    }
    Tensor term = gather(x, array(indices), axis);
    if (std::ranges::count(weights, 1.0F) < std::ssize(weights)) {
      term = term * array(weights, joined({-1}, Shape(x.rank() - 1 - axis, 1)));
    }
    total = k == 0 ? term : total + term;
  }
  return total;
}

Shape sidesAt(In c, size_t index) {
  Shape sides = c.integersAt(index);
  require(sides.size() == 2 && std::ranges::min(sides) > 0 && std::ranges::max(sides) <= kMaxSide, sides,
          " is not the size of an image");
  return sides;
}

Tensor resize(In c, DataType dtype, Taps (*tapsAt)(const Grid&, int64_t)) {
  Tensor x = withRank(c[0], 4).castTo(dtype);
  const Shape sides = sidesAt(c, 1);
  for (const int64_t axis : {2, 1}) {
    const Grid grid(c, x.dim(axis), sides[axis - 1]);
    checkedForMemory(sides[axis - 1], kBytesPerRow, "rows or columns of an image");
    std::vector<Taps> rows;
    for (int64_t i = 0; i < sides[axis - 1]; ++i) rows.push_back(tapsAt(grid, i));
    x = resample(x, axis, rows);
  }
  return x;
}

/// A box is (top, left, bottom, right) as fractions of the image. What it covers outside takes a fixed value.
Tensor cropAndResize(In c) {
  const Tensor images = withRank(c[0], 4).castTo(DataType::Float32);
  const Shape sources = c.integersAt(2);
  const Shape sides = sidesAt(c, 3);
  require(c[1].size() == 4 * sources.size(), "the boxes must have shape ", Shape{std::ssize(sources), 4},
          ", a row for each index, not ", c[1].shape());
  require(images.size() > 0, "the images ", images.shape(), " are empty");
  require(unrolled(std::ssize(sources), "boxes") * (sides[0] + sides[1]) <= kMaxCroppedPixels, sources.size(),
          " crops of size ", sides, " are too many");
  checkedForMemory(std::ssize(sources) * (sides[0] + sides[1]), kBytesPerRow, "rows and columns of crops");
  checkedForMemory(elementCount({std::ssize(sources), sides[0], sides[1], images.dim(3)}), 2 * sizeof(float),
                   "values of crops");
  const std::vector<float> boxes = c[1].eval().contiguous().toVector<float>();
  const bool isNearest = c.choice("method", {"bilinear", "nearest"}) == "nearest";
  Tensors crops{blank({0, sides[0], sides[1], images.dim(3)}, DataType::Float32)};
  for (size_t box = 0; box < sources.size(); ++box) {
    Tensor x = images[sources[box]];
    Tensor isInside = ones({}, DataType::Bool);
    for (const int64_t axis : {1, 0}) {
      const auto last = static_cast<float>(x.dim(axis) - 1);
      const float from = boxes[4 * box + axis];
      const float to = boxes[4 * box + axis + 2];
      std::vector<Taps> rows;
      std::vector<bool> inside;
      for (int64_t i = 0; i < sides[axis]; ++i) {
        const float position =
            sides[axis] > 1
                ? from * last + static_cast<float>(i) * ((to - from) * last / static_cast<float>(sides[axis] - 1))
                : (from + to) / 2 * last;
        inside.push_back(position >= 0 && position <= last);
        rows.push_back(between(!inside.back() ? 0 : isNearest ? std::round(position) : position));
      }
      x = resample(x, axis, rows);
      isInside = logicalAnd(isInside, array(inside, axis == 0 ? Shape{-1, 1, 1} : Shape{-1, 1}));
    }
    crops.push_back(where(isInside, x, c.real("extrapolation_value", 0)).expandDims(0));
  }
  return concat(crops, 0);
}

}  // namespace

Mappers resizeMappers() {
  return {
      {"CropAndResize", 4, kUse<cropAndResize>},
      {"ResizeArea", 2, [](In c) { return resize(c, DataType::Float32, areaTaps); }},
      {"ResizeBicubic", 2, [](In c) { return resize(c, DataType::Float32, cubicTaps); }},
      {"ResizeBilinear", 2, [](In c) { return resize(c, DataType::Float32, linearTaps); }},
      {"ResizeNearestNeighbor", 2, [](In c) { return resize(c, c[0].dtype(), nearestTaps); }},
  };
}

}  // namespace dl4cpp::interop::tensorflow
