#pragma once

#include "dl4cpp/nn/layers/window.h"

// This is what plain and transposed convolutions share.
namespace dl4cpp::nn {

inline nd::Shape joined(nd::Shape first, const nd::Shape& second) {
  for (const int64_t size : second) first.push_back(size);
  return first;
}

/// Counts the fans as DL4J does: a stride thins out the units that a value feeds.
inline Fans fansOf(const detail::Window& window, int64_t nIn, int64_t nOut) {
  const auto cells = static_cast<double>(nd::elementCount(window.kernel));
  return {nIn * cells, nOut * cells / nd::elementCount(window.stride)};
}

inline void groupsField(Fields& f, int64_t& groups) {
  f("groups", groups, "Splits the channels into groups, each with its own share of the filters.").atLeast(1);
}

inline void checkGroups(const Setup& setup, int64_t groups, int64_t nIn, int64_t nOut) {
  if (nIn % groups != 0 || nOut % groups != 0) {
    setup.fail("groups", str("groups is ", groups, ", but must divide both the ", nIn, " channels from ",
                             quote(setup.inputName()), " and n_out, ", nOut, '.'));
  }
}

}  // namespace dl4cpp::nn
