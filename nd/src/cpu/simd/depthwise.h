#pragma once

#include <cstdint>
#include <span>

#include "cpu/simd/epilogue.h"

// A convolution in which each channel has a kernel of its own, on channels-last images. Offsets count floats.
namespace dl4cpp::nd::cpu::simd::depthwise {

/// One cell of the kernel: where it reads, from the start of a window, and where its weights are.
struct Tap {
  int64_t source;
  int64_t weights;
};

/// Evenly spaced pixels of the result whose windows have the same taps inside the image.
struct Run {
  int64_t pixels;
  int64_t source;
  int64_t target;
  std::span<const Tap> taps;
};

/// Some runs of an image, and the distances from one pixel of a run to the next.
struct Runs {
  std::span<const Run> runs;
  int64_t channels;
  int64_t sourceStride;
  int64_t targetStride;
};

/// target = the sum over the taps of source * weights, and then the epilogue.
void convolve(const Runs& runs, const float* source, const float* weights, const Epilogue& epilogue, float* target);

/// Adds to each tap's weights the sum over the pixels of source * target.
void addWeightGradient(const Runs& runs, const float* source, const float* target, float* weights);

}  // namespace dl4cpp::nd::cpu::simd::depthwise
