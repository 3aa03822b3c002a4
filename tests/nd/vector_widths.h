#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "cpu/simd/sparse.h"

namespace dl4cpp::nd::test {

/// Until the scope ends, SIMD code is dispatched as if the processor had just these Highway targets.
class TargetScope {
 public:
  explicit TargetScope(int64_t targets) { hwy::SetSupportedTargetsForTest(targets); }
  ~TargetScope() { hwy::SetSupportedTargetsForTest(0); }
  TargetScope(const TargetScope&) = delete;
  TargetScope& operator=(const TargetScope&) = delete;
};

/// Calls `check(floats in a vector)` at each width that the processor has, from the widest down. Plans are made for
/// one width, so `check` must compile its own.
template <class Check>
void atEachVectorWidth(const Check& check) {
  int64_t previous = 0;
  // The lowest bit is the best target.
  for (int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    const TargetScope scope(targets);
    const int64_t width = cpu::simd::vectorWidth();
    if (width == previous) continue;
    previous = width;
    SCOPED_TRACE(testing::Message() << "vectors of " << width << " floats");
    check(width);
  }
}

}  // namespace dl4cpp::nd::test
