#pragma once

#include <optional>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// Where each element of a tensor lies in its buffer, in elements.
struct Layout {
  Shape shape;
  Strides strides;
  int64_t offset = 0;

  bool operator==(const Layout&) const = default;
};

/// 0, 1, ..., rank - 1. As an axis order, outermost first, this is row-major.
Axes allAxes(int64_t rank);

/// `order` with `axis` moved to the end, where it is the innermost.
Axes withInnermost(Axes order, int64_t axis);

/// The layout without gaps whose axes nest in `order`, outermost first.
Layout denseLayout(const Shape& shape, const Axes& order);
Layout denseLayout(const Shape& shape);

/// Whether `layout` has no gaps and nests its axes in `order`. Axes of size 1 fit anywhere.
bool isDense(const Layout& layout, const Axes& order);
bool isRowMajor(const Layout& layout);

/// The axes from the largest stride to the smallest. Those that do not move in memory keep their places.
Axes axisOrder(const Layout& layout);

Layout permuted(const Layout& layout, const Axes& axes);

/// Rewrites layouts of one shape with as few axes as walk their elements in the same row-major order; at least one.
void coalesce(std::vector<Layout>& layouts);

/// The same elements under a new shape, if strides can express that.
std::optional<Layout> reshaped(const Layout& layout, const Shape& shape);

/// Repeats elements, by zero strides, to fill `shape`. Throws if the shapes do not broadcast.
Layout broadcast(const Layout& layout, const Shape& shape);

/// The shape that both broadcast to. Throws if there is none.
Shape broadcastShapes(const Shape& a, const Shape& b);

/// `axis` counted from the front. Throws unless it is in [-rank, rank).
int64_t checkedAxis(int64_t axis, int64_t rank);

/// Each axis counted from the front, in the order given. Throws if one is out of range or repeated.
Axes checkedAxes(const Axes& axes, int64_t rank);

}  // namespace dl4cpp::nd
