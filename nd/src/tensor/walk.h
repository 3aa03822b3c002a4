#pragma once

#include <algorithm>
#include <array>

#include "dl4cpp/nd/layout.h"

namespace dl4cpp::nd {

/// The offset of the element that comes `index`th in row-major order.
inline int64_t offsetOf(const Layout& layout, int64_t index) {
  int64_t offset = 0;
  for (size_t axis = layout.shape.size(); index != 0 && axis-- > 0;) {
    offset += index % layout.shape[axis] * layout.strides[axis];
    index /= layout.shape[axis];
  }
  return offset;
}

/// Counts through the elements of a layout in row-major order, a run along the last axis at a time.
class Cursor {
 public:
  Cursor(const Layout& layout, int64_t start) : layout_(layout), last_(layout.shape.size() - 1) {
    for (size_t axis = last_ + 1; axis-- > 0;) {
      index_[axis] = start % layout.shape[axis];
      offset_ += index_[axis] * layout.strides[axis];
      start /= layout.shape[axis];
    }
  }

  int64_t offset() const { return offset_; }
  int64_t leftInRow() const { return layout_.shape[last_] - index_[last_]; }

  /// Moves on by at most `leftInRow()` elements.
  void advance(int64_t count) {
    index_[last_] += count;
    offset_ += count * layout_.strides[last_];
    for (size_t axis = last_; axis > 0 && index_[axis] == layout_.shape[axis]; --axis) {
      offset_ += layout_.strides[axis - 1] - index_[axis] * layout_.strides[axis];
      index_[axis] = 0;
      ++index_[axis - 1];
    }
  }

 private:
  const Layout& layout_;
  size_t last_;
  int64_t offset_ = 0;
  std::array<int64_t, kMaxRank> index_;
};

/// `layout` without the given axis.
inline Layout withoutAxis(Layout layout, int64_t axis) {
  layout.shape.erase(layout.shape.begin() + axis);
  layout.strides.erase(layout.strides.begin() + axis);
  return layout;
}

}  // namespace dl4cpp::nd
