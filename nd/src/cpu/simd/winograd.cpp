#include "cpu/simd/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

using winograd::Tile;
using winograd::Tiles;

// The points are 0, a, -a, b, -b and infinity. These two lose several times less precision than 1 and 2 do.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;

// One over the product of each finite point's distances from the others.
constexpr float kAtZero = 1 / (kA2 * kB2);
constexpr float kAtA = 1 / (2 * kA2 * (kA2 - kB2));
constexpr float kAtB = 1 / (2 * kB2 * (kB2 - kA2));

HWY_INLINE Vec plus(Vec base, float factor, Vec x) { return hn::MulAdd(splat(factor), x, base); }
HWY_INLINE Vec times(float factor, Vec x) { return splat(factor) * x; }

/// out[0] and out[1] = even + and - factor odd.
HWY_INLINE void butterfly(Vec even, float factor, Vec odd, Vec* out) {
  out[0] = plus(even, factor, odd);
  out[1] = plus(even, -factor, odd);
}

HWY_INLINE void inputLine(const Vec* x, Vec* out) {
  out[0] = plus(plus(x[4], -(kA2 + kB2), x[2]), kA2 * kB2, x[0]);
  butterfly(plus(x[4], -kB2, x[2]), kA, plus(x[3], -kB2, x[1]), out + 1);
  butterfly(plus(x[4], -kA2, x[2]), kB, plus(x[3], -kA2, x[1]), out + 3);
  out[5] = plus(plus(x[5], -(kA2 + kB2), x[3]), kA2 * kB2, x[1]);
}

HWY_INLINE void outputLine(const Vec* m, Vec* out) {
  const Vec evenA = m[1] + m[2];
  const Vec evenB = m[3] + m[4];
  const Vec oddA = m[1] - m[2];
  const Vec oddB = m[3] - m[4];
  out[0] = m[0] + evenA + evenB;
  out[1] = plus(times(kA, oddA), kB, oddB);
  out[2] = plus(times(kA2, evenA), kB2, evenB);
  out[3] = plus(plus(m[5], kA2 * kA, oddA), kB2 * kB, oddB);
}

HWY_INLINE void gradientLine(const Vec* y, Vec* out) {
  out[0] = y[0];
  butterfly(plus(y[0], kA2, y[2]), kA, plus(y[1], kA2, y[3]), out + 1);
  butterfly(plus(y[0], kB2, y[2]), kB, plus(y[1], kB2, y[3]), out + 3);
  out[5] = y[3];
}

HWY_INLINE void weightLine(const Vec* g, Vec* out) {
  out[0] = times(kAtZero, g[0]);
  butterfly(times(kAtA, plus(g[0], kA2, g[2])), kAtA * kA, g[1], out + 1);
  butterfly(times(kAtB, plus(g[0], kB2, g[2])), kAtB * kB, g[1], out + 3);
  out[5] = g[2];
}

HWY_INLINE void restoringLine(const Vec* u, Vec* out) {
  const Vec evenA = times(kAtA, u[1] + u[2]);
  const Vec evenB = times(kAtB, u[3] + u[4]);
  out[0] = plus(evenA + evenB, kAtZero, u[0]);
  out[1] = plus(times(kAtA * kA, u[1] - u[2]), kAtB * kB, u[3] - u[4]);
  out[2] = plus(plus(u[5], kA2, evenA), kB2, evenB);
}

/// Applies `kLine` down the columns of the square `load(row, column)` and then along its rows.
template <auto kLine, int kFrom, int kTo, class Load, class Store>
HWY_INLINE void transform(Load load, Store store) {
  Vec columns[kFrom][kTo];
  Vec in[kFrom];
  Vec out[kTo];
  unrolled<kFrom>([&](int c) DL4CPP_INLINED {
    unrolled<kFrom>([&](int r) DL4CPP_INLINED { in[r] = load(r, c); });
    kLine(in, columns[c]);
  });
  unrolled<kTo>([&](int r) DL4CPP_INLINED {
    unrolled<kFrom>([&](int c) DL4CPP_INLINED { in[c] = columns[c][r]; });
    kLine(in, out);
    unrolled<kTo>([&](int c) DL4CPP_INLINED { store(r, c, out[c]); });
  });
}

HWY_INLINE bool isInside(const Tile& tile, int row, int column) {
  return (tile.rows >> row & 1) != 0 && (tile.columns >> column & 1) != 0;
}

/// There are never fewer channels than a vector has lanes.
template <class Body>
HWY_INLINE void forTileVectors(const Tiles& tiles, Body body) {
  for (int64_t i = 0; i < std::ssize(tiles.tiles); ++i) {
    for (int64_t next = 0; next < tiles.channels; next += kLanes) {
      const int64_t channel = HWY_MIN(next, tiles.channels - kLanes);
      body(tiles.tiles[i], channel, i * tiles.channels + channel);
    }
  }
}

template <auto kLine, int kSide>
void toPoints(const Tiles tiles, const float* image, float* points) {
  forTileVectors(tiles, [&](const Tile tile, int64_t channel, int64_t at) DL4CPP_INLINED {
    const auto load = [&](int r, int c) DL4CPP_INLINED {
      const int64_t offset = tile.offset + channel + r * tiles.lineStride + c * tiles.channels;
      return isInside(tile, r, c) ? Whole::load(image + offset) : zero();
    };
    transform<kLine, kSide, 6>(load, [&](int r, int c, Vec value) DL4CPP_INLINED {
      Whole::store(value, points + at + (6 * r + c) * tiles.pointStride);
    });
  });
}

void transformInputs(const Tiles& tiles, const float* x, float* points) { toPoints<inputLine, 6>(tiles, x, points); }
void transformGradients(const Tiles& tiles, const float* y, float* points) {
  toPoints<gradientLine, 4>(tiles, y, points);
}

void transformOutputs(const Tiles tiles, const float* points, const Epilogue epilogue, float* y) {
  forTileVectors(tiles, [&](const Tile tile, int64_t channel, int64_t at) DL4CPP_INLINED {
    const auto load = [&](int r, int c)
                          DL4CPP_INLINED { return Whole::load(points + at + (6 * r + c) * tiles.pointStride); };
    transform<outputLine, 6, 4>(load, [&](int r, int c, Vec value) DL4CPP_INLINED {
      const int64_t offset = tile.offset + channel + r * tiles.lineStride + c * tiles.channels;
      if (isInside(tile, r, c)) Whole::store(finished(value, epilogue, offset, channel, Whole()), y + offset);
    });
  });
}

template <auto kLine, int kFrom, int kTo>
void transformKernels(const float* from, int64_t fromStride, int64_t count, float* to, int64_t toStride) {
  for (int64_t next = 0; next < count; next += kLanes) {
    const int64_t i = HWY_MIN(next, count - kLanes);
    transform<kLine, kFrom, kTo>(
        [&](int r, int c) DL4CPP_INLINED { return Whole::load(from + i + (kFrom * r + c) * fromStride); },
        [&](int r, int c, Vec value) DL4CPP_INLINED { Whole::store(value, to + i + (kTo * r + c) * toStride); });
  }
}

void transformWeights(const float* weights, int64_t cellStride, int64_t count, float* points, int64_t pointStride) {
  transformKernels<weightLine, 3, 6>(weights, cellStride, count, points, pointStride);
}

void restoreWeights(const float* points, int64_t pointStride, int64_t count, float* weights) {
  transformKernels<restoringLine, 6, 3>(points, pointStride, count, weights, count);
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(transformInputs);
HWY_EXPORT(transformOutputs);
HWY_EXPORT(transformGradients);
HWY_EXPORT(transformWeights);
HWY_EXPORT(restoreWeights);

void winograd::transformInputs(const Tiles& tiles, const float* x, float* points) {
  HWY_DYNAMIC_DISPATCH(transformInputs)(tiles, x, points);
}

void winograd::transformOutputs(const Tiles& tiles, const float* points, const Epilogue& epilogue, float* y) {
  HWY_DYNAMIC_DISPATCH(transformOutputs)(tiles, points, epilogue, y);
}

void winograd::transformGradients(const Tiles& tiles, const float* gradient, float* points) {
  HWY_DYNAMIC_DISPATCH(transformGradients)(tiles, gradient, points);
}

void winograd::transformWeights(const float* weights, int64_t cellStride, int64_t count, float* points,
                                int64_t pointStride) {
  HWY_DYNAMIC_DISPATCH(transformWeights)(weights, cellStride, count, points, pointStride);
}

void winograd::restoreWeights(const float* points, int64_t pointStride, int64_t count, float* weights) {
  HWY_DYNAMIC_DISPATCH(restoreWeights)(points, pointStride, count, weights);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
