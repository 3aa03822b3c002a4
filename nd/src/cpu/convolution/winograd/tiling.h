#pragma once

#include "cpu/convolution/methods.h"
#include "cpu/gemm/shape.h"
#include "cpu/simd/winograd.h"

namespace dl4cpp::nd::cpu::convolution {

using namespace simd::winograd;
using simd::kLineFloats;

/// This is the widest vector. With fewer channels, the transforms would cost more than they save anyway.
inline constexpr int64_t kMinWinogradChannels = 16;

inline int64_t tilesAlong(const WindowAxis& axis) { return ceilDiv(axis.positions(), outputSide(axis.kernel)); }

inline int64_t tileCount(const Geometry& geometry) {
  return geometry.batch * elementCount(geometry.window.each(tilesAlong));
}

/// An odd number of cache lines, so that the points fall in different sets of the cache.
inline int64_t pointStrideFor(int64_t floats) { return (ceilDiv(floats, kLineFloats) | 1) * kLineFloats; }

/// The tiles of the input or of the output, for all examples.
class Tiling {
 public:
  /// The points of `blockTiles` tiles are kept at a time.
  Tiling(const Geometry& geometry, bool ofInput, int64_t blockTiles)
      : side_(outputSide(geometry.window.axes[0].kernel)),
        reach_(ofInput ? kInputSide : side_),
        channels_(ofInput ? geometry.in : geometry.out),
        tileStride_(channels_ % kConflictingStride == 0 ? channels_ + kLineFloats : channels_),
        pointStride_(pointStrideFor(blockTiles * tileStride_)) {
    const std::vector<WindowAxis>& axes = geometry.window.axes;
    const Shape sizes =
        ofInput ? geometry.window.each(&WindowAxis::size) : geometry.window.each(&WindowAxis::positions);
    const auto start = [&](size_t axis, int64_t tile) { return tile * side_ - (ofInput ? axes[axis].before : 0); };
    const auto inside = [&](size_t axis, int64_t tile) {
      uint8_t bits = 0;
      for (int64_t i = 0; i < kInputSide; ++i) {
        if (const int64_t at = start(axis, tile) + i; at >= 0 && at < sizes[axis]) bits |= 1 << i;
      }
      return bits;
    };
    lineStride_ = sizes[1] * channels_;
    size_ = geometry.batch * sizes[0] * lineStride_;
    for (int64_t example = 0; example < geometry.batch; ++example) {
      for (int64_t row = 0; row < tilesAlong(axes[0]); ++row) {
        for (int64_t column = 0; column < tilesAlong(axes[1]); ++column) {
          tiles_.push_back({(example * sizes[0] + start(0, row)) * lineStride_ + start(1, column) * channels_,
                            inside(0, row), inside(1, column)});
        }
      }
    }
  }

  Tiles operator[](Range range) const {
    return {
        std::span(tiles_).subspan(range.begin, range.size()), side_, channels_, lineStride_, tileStride_, pointStride_};
  }

  /// Asks for one of 36 chunks of the memory under some tiles, so that it arrives during the GEMMs.
  void prefetch(const float* images, Range range, int64_t point) const {
    if (!images || range.size() <= 0) return;
    const int64_t begin = std::max<int64_t>(tiles_[range.begin].offset, 0);
    const int64_t end = std::min(tiles_[range.end - 1].offset + (reach_ - 1) * lineStride_ + reach_ * channels_, size_);
    const int64_t share = roundUp(ceilDiv(end - begin, kPoints), kLineFloats);
    if (share > 2 * range.size() * channels_) return;  // The tiles cover little of long lines.
    const int64_t at = std::min(begin + point * share, end);
    for (int64_t i = at; i < std::min(at + share, end); i += kLineFloats) __builtin_prefetch(images + i, 0, 2);
  }

  int64_t tileStride() const { return tileStride_; }
  int64_t pointStride() const { return pointStride_; }

 private:
  std::vector<Tile> tiles_;
  int64_t side_;
  int64_t reach_;
  int64_t size_;
  int64_t channels_;
  int64_t lineStride_;
  int64_t tileStride_;
  int64_t pointStride_;
};

/// Cuts the columns of a GEMM into panels. The last is wider than the others where a narrower one would be left over.
inline std::vector<Range> panelsOf(int64_t columns) {
  const int64_t width = std::max(simd::usualPanelWidth(), kMinWinogradChannels);
  std::vector<Range> panels;
  for (int64_t start = 0; start < columns; start = panels.back().end) {
    panels.push_back({start, columns - start < width + kMinWinogradChannels ? columns : start + width});
  }
  return panels;
}

/// This many floats hold a 5x5 kernel for each column of the widest panel.
inline constexpr int64_t kMaxPanelOfKernels = 25 * (64 + kMinWinogradChannels);

/// Transforms the weights into a matrix [in, out] at each point, which is stored as one such panel after another.
Packing transformedWeights(const Geometry& geometry, bool flipsKernel);

// Where the transformed weights are too large for the cache, all tiles are taken through one point at a time instead.

Kernel winogradByPoint(const Call& call, const Geometry& geometry, bool flipsKernel);
Kernel winogradWeightGradientByPoint(const Geometry& geometry);

}  // namespace dl4cpp::nd::cpu::convolution
