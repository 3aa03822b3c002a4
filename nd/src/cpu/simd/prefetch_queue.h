#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "cpu/simd/matrix.h"

namespace dl4cpp::nd::cpu::simd {

inline constexpr int64_t kLineFloats = 16;

/// Memory that is needed soon. A GEMM asks for it a few lines at a time between its multiplications, so that it
/// reaches the second-level cache while the processor is busy. Asked for all at once, it would stall the processor.
class PrefetchQueue {
 public:
  /// `rows` runs of `width` floats that lie `stride` apart. It is only a hint, so null or one too many is dropped.
  void add(const float* from, int64_t width, int64_t rows = 1, int64_t stride = 0) {
    if (!from || width <= 0 || rows <= 0 || count_ == kMaxRegions) return;
    if (stride == width) width *= std::exchange(rows, 1);
    const bool isAligned = reinterpret_cast<uintptr_t>(from) % kLineBytes == 0 && stride % kLineFloats == 0;
    regions_[count_++] = {from, (width + (isAligned ? kLineFloats - 1 : 2 * kLineFloats - 2)) / kLineFloats, rows,
                          stride};
  }

  /// A matrix that runs along either of its axes.
  void add(const Matrix& m) {
    m.columnStride == 1 ? add(m.data, m.columns, m.rows, m.rowStride) : add(m.data, m.rows, m.columns, m.columnStride);
  }

  /// False once nothing is left. Inlined, since a call would have the GEMM spill its registers.
  [[gnu::always_inline]] bool step() {
    if (current_ == count_) return false;
    Region& region = regions_[current_];
    if (region.lines - done_ > kStepLines) {
      const float* from = region.row + done_ * kLineFloats;
#pragma GCC unroll 8
      for (int64_t line = 0; line < kStepLines; ++line) fetch(from, line);
      done_ += kStepLines;
      return true;
    }
    // The end of a row, and as many short rows as a step has room for.
    for (int64_t room = kStepLines; room > 0 && region.rows > 0; room -= region.lines, --region.rows) {
      for (int64_t line = std::exchange(done_, 0); line < region.lines; ++line) fetch(region.row, line);
      region.row += region.stride;
    }
    if (region.rows == 0) ++current_;
    return true;
  }

 private:
  static constexpr int kMaxRegions = 8;
  static constexpr int64_t kLineBytes = kLineFloats * sizeof(float);
  static constexpr int64_t kStepLines = 8;

  struct Region {
    const float* row;
    int64_t lines;
    int64_t rows;
    int64_t stride;
  };

  [[gnu::always_inline]] static void fetch(const float* from, int64_t line) {
    __builtin_prefetch(from + line * kLineFloats, 0, 2);
  }

  std::array<Region, kMaxRegions> regions_;
  int count_ = 0;
  int current_ = 0;
  int64_t done_ = 0;  ///< Lines of the current row.
};

}  // namespace dl4cpp::nd::cpu::simd
