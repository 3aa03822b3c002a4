#pragma once

#include <cstdint>
#include <span>

namespace dl4cpp::nd::cpu::simd {

/// The windows over one padded, channels-last example. Outputs are [positions, channels].
struct Windows {
  std::span<const int64_t> positions;
  std::span<const int64_t> cells;
  int64_t channels;
  bool overlap;
};

/// `winners` gets the number of the first cell that holds each maximum.
void maxPool(const Windows& windows, const float* x, float* y, float* winners);

/// `scales` has a factor per position.
void sumPool(const Windows& windows, const float* scales, const float* x, float* y);

// These add to `target` where windows overlap, and otherwise only write the cells that windows cover.
void maxPoolGradient(const Windows& windows, const float* gradient, const float* winners, float* target);
void sumPoolGradient(const Windows& windows, const float* scales, const float* gradient, float* target);

}  // namespace dl4cpp::nd::cpu::simd
