#pragma once

#include <cstdint>
#include <span>

#include "cpu/simd/epilogue.h"

// The transforms of Winograd's F(4x4, 3x3) and F(2x2, 5x5): y = A^T [(G g G^T) * (B^T x B)] A, where * is taken at
// each of 36 points. All work on channels-last data, a vector of channels at a time, and need that many channels.
namespace dl4cpp::nd::cpu::simd::winograd {

inline constexpr int64_t kInputSide = 6;
inline constexpr int64_t kPoints = kInputSide * kInputSide;

constexpr int64_t outputSide(int64_t kernelSide) { return kInputSide + 1 - kernelSide; }

/// A square of an image. The parts outside read as zeros and are not written.
struct Tile {
  int64_t offset;  ///< Of its corner, which may lie in the padding.
  uint8_t rows;    ///< A bit for each row that is inside.
  uint8_t columns;
};

/// Some tiles of a batch of images. Their points are [36, tiles, channels], with the last two strides along the first
/// two axes.
struct Tiles {
  std::span<const Tile> tiles;
  int64_t side;
  int64_t channels;
  int64_t lineStride;
  int64_t tileStride;
  int64_t pointStride;
};

/// B^T x B
void transformInputs(const Tiles& tiles, const float* x, float* points);

/// A bit for each output of a tile, row by row.
using OutputSet = uint16_t;

/// For each tile of the input, finds the outputs whose window holds only zeros. Every window must reach the image.
void findBlankWindows(const Tiles& tiles, const float* x, OutputSet* blank);

/// A^T m A, and then the epilogue. The sums that are in `blank` become exactly 0: the rounding errors that they get
/// from the rest of their tile would open a ReLU.
void transformOutputs(const Tiles& tiles, const float* points, const OutputSet* blank, const Epilogue& epilogue,
                      float* y);

/// A y A^T, the transpose of `transformOutputs`.
void transformGradients(const Tiles& tiles, const float* gradient, float* points);

/// G g G^T, from [side, side, ...] to [36, ...], for `count` kernels. `cellStride` may be negative, to flip them.
void transformWeights(int64_t side, const float* weights, int64_t cellStride, int64_t count, float* points,
                      int64_t pointStride);

/// G^T u G, the transpose of `transformWeights`, giving [side, side, count].
void restoreWeights(int64_t side, const float* points, int64_t pointStride, int64_t count, float* weights);

}  // namespace dl4cpp::nd::cpu::simd::winograd
