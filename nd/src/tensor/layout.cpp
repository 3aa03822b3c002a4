#include "dl4cpp/nd/layout.h"

#include <algorithm>
#include <numeric>

#include "dl4cpp/core/text.h"

namespace dl4cpp::nd {

int64_t elementCount(const Shape& shape) {
  // Strides skip sizes of 0, so the other sizes of an empty tensor have to fit as well.
  int64_t count = 1;
  bool isEmpty = false;
  for (const int64_t size : shape) {
    if (size < 0) throw InputError(str("shape ", shape, " has a negative size"));
    isEmpty |= size == 0;
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count)) {
      throw InputError(str("shape ", shape, " has more elements than 64 bits can count"));
    }
  }
  return isEmpty ? 0 : count;
}

Axes allAxes(int64_t rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes withInnermost(Axes order, int64_t axis) {
  std::erase(order, axis);
  order.push_back(axis);
  return order;
}

Layout denseLayout(const Shape& shape, const Axes& order) {
  Strides strides(shape.size());
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride *= std::max<int64_t>(shape[order[i]], 1);
  }
  return {shape, std::move(strides)};
}

Layout denseLayout(const Shape& shape) { return denseLayout(shape, allAxes(std::ssize(shape))); }

bool isDense(const Layout& layout, const Axes& order) {
  if (std::ranges::count(layout.shape, 0) > 0) return true;
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    if (layout.shape[order[i]] != 1 && layout.strides[order[i]] != stride) return false;
    stride *= layout.shape[order[i]];
  }
  return true;
}

bool isRowMajor(const Layout& layout) {
  int64_t stride = 1;
  bool dense = true;
  for (size_t axis = layout.shape.size(); axis-- > 0;) {
    dense &= layout.shape[axis] == 1 || layout.strides[axis] == stride;
    stride *= layout.shape[axis];
  }
  return dense || stride == 0;
}

Axes axisOrder(const Layout& layout) {
  const auto moves = [&](int64_t axis) { return layout.shape[axis] > 1 && layout.strides[axis] != 0; };
  Axes order = allAxes(std::ssize(layout.shape));
  for (size_t i = 0; i < order.size(); ++i) {
    for (size_t j = i + 1; moves(order[i]) && j < order.size(); ++j) {
      const bool wider = std::abs(layout.strides[order[j]]) > std::abs(layout.strides[order[i]]);
      if (moves(order[j]) && wider) std::swap(order[i], order[j]);
    }
  }
  return order;
}

Layout permuted(const Layout& layout, const Axes& axes) {
  Layout result{.offset = layout.offset};
  for (const int64_t axis : axes) {
    result.shape.push_back(layout.shape[axis]);
    result.strides.push_back(layout.strides[axis]);
  }
  return result;
}

void coalesce(std::vector<Layout>& layouts) {
  const Shape shape = layouts.front().shape;
  size_t kept = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool continues = kept > 0 && std::ranges::all_of(layouts, [&](const Layout& layout) {
                             return layout.strides[kept - 1] == layout.strides[axis] * shape[axis];
                           });
    if (!continues) ++kept;
    for (Layout& layout : layouts) {
      layout.shape[kept - 1] = continues ? layout.shape[kept - 1] * shape[axis] : shape[axis];
      layout.strides[kept - 1] = layout.strides[axis];
    }
  }
  for (Layout& layout : layouts) {
    layout.shape.resize(kept);
    layout.strides.resize(kept);
    if (kept == 0) layout = {{1}, {1}, layout.offset};
  }
}

std::optional<Layout> reshaped(const Layout& layout, const Shape& shape) {
  Layout result = denseLayout(shape);
  result.offset = layout.offset;
  if (elementCount(shape) <= 1) return result;

  // From the innermost axis outward, each new axis takes its elements from a run of evenly spaced old ones.
  int64_t old = std::ssize(layout.shape) - 1;
  int64_t left = 1;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (left % shape[axis] != 0) {
      while (layout.shape[old] == 1) --old;
      if (left == 1) stride = layout.strides[old];
      if (layout.strides[old] != stride * left) return std::nullopt;
      left *= layout.shape[old--];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return result;
}

Layout broadcast(const Layout& layout, const Shape& shape) {
  const int64_t added = std::ssize(shape) - std::ssize(layout.shape);
  Layout result{shape, Strides(shape.size(), 0), layout.offset};
  for (int64_t axis = 0; axis < std::ssize(layout.shape); ++axis) {
    if (added >= 0 && layout.shape[axis] == shape[added + axis]) {
      result.strides[added + axis] = layout.strides[axis];
    } else if (added < 0 || layout.shape[axis] != 1) {
      throw InputError(str("shape ", layout.shape, " does not broadcast to ", shape));
    }
  }
  return result;
}

Shape broadcastShapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  auto size = result.end() - std::ssize(shorter);
  for (const int64_t other : shorter) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) throw InputError(str("shapes ", a, " and ", b, " do not broadcast together"));
    ++size;
  }
  return result;
}

int64_t checkedAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) throw InputError(str("axis ", axis, " is out of range for rank ", rank));
  return axis < 0 ? axis + rank : axis;
}

Axes checkedAxes(const Axes& axes, int64_t rank) {
  Axes result;
  for (const int64_t given : axes) {
    const int64_t axis = checkedAxis(given, rank);
    if (std::ranges::count(result, axis) > 0) throw InputError(str("axes ", axes, " name axis ", axis, " twice"));
    result.push_back(axis);
  }
  return result;
}

}  // namespace dl4cpp::nd
