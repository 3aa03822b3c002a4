#include "cpu/simd/winograd.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

using winograd::OutputSet;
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

/// The polynomial with `kTerms` coefficients, at each point. At infinity that is its last coefficient.
template <int kTerms>
HWY_INLINE void evaluate(const Vec* terms, Vec* out) {
  const auto horner = [&](int first, float square) DL4CPP_INLINED {
    const int last = kTerms - 1 - (kTerms - 1 - first) % 2;
    Vec sum = terms[last];
    unrolled<kTerms / 2>([&](int i) DL4CPP_INLINED {
      if (const int term = last - 2 - 2 * i; term >= 0) sum = plus(terms[term], square, sum);
    });
    return sum;
  };
  out[0] = terms[0];
  butterfly(horner(0, kA2), kA, horner(1, kA2), out + 1);
  butterfly(horner(0, kB2), kB, horner(1, kB2), out + 3);
  out[5] = terms[kTerms - 1];
}

/// The transpose of `evaluate`: out[k] is the sum of each value times its point to the power k.
template <int kTerms>
HWY_INLINE void moments(const Vec* values, Vec* out) {
  const Vec atA[] = {values[1] + values[2], values[1] - values[2]};
  const Vec atB[] = {values[3] + values[4], values[3] - values[4]};
  out[0] = values[0] + atA[0] + atB[0];
  float a = 1;
  float b = 1;
  unrolled<kTerms - 1>(
      [&](int i) DL4CPP_INLINED { out[i + 1] = plus(times(a *= kA, atA[(i + 1) % 2]), b *= kB, atB[(i + 1) % 2]); });
  out[kTerms - 1] += values[5];
}

HWY_INLINE void weigh(const Vec* values, Vec* out) {
  constexpr float kFactors[] = {kAtZero, kAtA, kAtA, kAtB, kAtB, 1};
  unrolled<6>([&](int i) DL4CPP_INLINED { out[i] = times(kFactors[i], values[i]); });
}

template <int kSide>
HWY_INLINE void weightLine(const Vec* weights, Vec* out) {
  evaluate<kSide>(weights, out);
  weigh(out, out);
}

template <int kSide>
HWY_INLINE void restoringLine(const Vec* values, Vec* out) {
  Vec weighed[6];
  weigh(values, weighed);
  moments<kSide>(weighed, out);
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

template <class Body>
HWY_INLINE void forTileVectors(const Tiles& tiles, Body body) {
  for (int64_t i = 0; i < std::ssize(tiles.tiles); ++i) {
    for (int64_t next = 0; next < tiles.channels; next += kLanes) {
      const int64_t channel = HWY_MIN(next, tiles.channels - kLanes);
      body(i, channel, i * tiles.tileStride + channel);
    }
  }
}

template <auto kLine, int kSide>
void toPoints(const Tiles tiles, const float* image, float* points) {
  forTileVectors(tiles, [&](int64_t i, int64_t channel, int64_t at) DL4CPP_INLINED {
    const Tile tile = tiles.tiles[i];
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
  (tiles.side == 4 ? toPoints<evaluate<4>, 4> : toPoints<evaluate<2>, 2>)(tiles, y, points);
}

HWY_INLINE bool isBlank(const Tiles& tiles, const Tile& tile, const float* x, int row, int column) {
  const float* pixel = x + (tile.offset + row * tiles.lineStride + column * tiles.channels);
  for (int64_t next = 0; next < tiles.channels; next += kLanes) {
    const Vec values = Whole::load(pixel + HWY_MIN(next, tiles.channels - kLanes));
    if (!hn::AllTrue(kFloats, hn::Eq(values, zero()))) return false;
  }
  return true;
}

/// Every window has one of the four pixels in the middle of the tile, and so one of the four nearest to them that are
/// inside. Those settle nearly every tile, each by its first vector.
HWY_INLINE bool mayHaveBlankWindow(const Tiles& tiles, const Tile& tile, const float* x) {
  const auto nearest = [](uint8_t inside, int i) {
    return std::clamp<int>(i, std::countr_zero(inside), std::bit_width(inside) - 1);
  };
  for (int row = 2; row <= 3; ++row) {
    for (int column = 2; column <= 3; ++column) {
      if (isBlank(tiles, tile, x, nearest(tile.rows, row), nearest(tile.columns, column))) return true;
    }
  }
  return false;
}

OutputSet blankWindowsOf(const Tiles& tiles, const Tile& tile, const float* x) {
  const int side = static_cast<int>(tiles.side);
  const int kernel = winograd::kInputSide + 1 - side;
  uint64_t filled = 0;  // These two have a bit for each pixel of the tile.
  uint64_t firstWindow = 0;
  for (int r = 0; r < 6; ++r) {
    for (int c = 0; c < 6; ++c) {
      if (isInside(tile, r, c) && !isBlank(tiles, tile, x, r, c)) filled |= uint64_t{1} << (6 * r + c);
      if (r < kernel && c < kernel) firstWindow |= uint64_t{1} << (6 * r + c);
    }
  }
  OutputSet blank = 0;
  for (int r = 0; r < side; ++r) {
    for (int c = 0; c < side; ++c) {
      if ((filled >> (6 * r + c) & firstWindow) == 0) blank |= 1 << (side * r + c);
    }
  }
  return blank;
}

void findBlankWindows(const Tiles& tiles, const float* x, OutputSet* blank) {
  for (const Tile& tile : tiles.tiles) {
    *blank++ = mayHaveBlankWindow(tiles, tile, x) ? blankWindowsOf(tiles, tile, x) : 0;
  }
}

template <int kSide>
void fromPoints(const Tiles tiles, const float* points, const OutputSet* blank, const Epilogue epilogue, float* y) {
  forTileVectors(tiles, [&](int64_t i, int64_t channel, int64_t at) DL4CPP_INLINED {
    const Tile tile = tiles.tiles[i];
    const OutputSet zeros = blank[i];
    const auto load = [&](int r, int c)
                          DL4CPP_INLINED { return Whole::load(points + at + (6 * r + c) * tiles.pointStride); };
    transform<moments<kSide>, 6, kSide>(load, [&](int r, int c, Vec value) DL4CPP_INLINED {
      const int64_t offset = tile.offset + channel + r * tiles.lineStride + c * tiles.channels;
      // Unlike a plain 0, this keeps the NaN of a weight that is not finite.
      if (HWY_UNLIKELY(zeros >> (kSide * r + c) & 1)) value = value * zero();
      if (isInside(tile, r, c)) Whole::store(finished(value, epilogue, offset, channel, Whole()), y + offset);
    });
  });
}

void transformOutputs(const Tiles& tiles, const float* points, const OutputSet* blank, const Epilogue& epilogue,
                      float* y) {
  (tiles.side == 4 ? fromPoints<4> : fromPoints<2>)(tiles, points, blank, epilogue, y);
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

void transformWeights(int64_t side, const float* weights, int64_t cellStride, int64_t count, float* points,
                      int64_t pointStride) {
  (side == 3 ? transformKernels<weightLine<3>, 3, 6>
             : transformKernels<weightLine<5>, 5, 6>)(weights, cellStride, count, points, pointStride);
}

void restoreWeights(int64_t side, const float* points, int64_t pointStride, int64_t count, float* weights) {
  (side == 3 ? transformKernels<restoringLine<3>, 6, 3>
             : transformKernels<restoringLine<5>, 6, 5>)(points, pointStride, count, weights, count);
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(transformInputs);
HWY_EXPORT(findBlankWindows);
HWY_EXPORT(transformOutputs);
HWY_EXPORT(transformGradients);
HWY_EXPORT(transformWeights);
HWY_EXPORT(restoreWeights);

void winograd::transformInputs(const Tiles& tiles, const float* x, float* points) {
  HWY_DYNAMIC_DISPATCH(transformInputs)(tiles, x, points);
}

void winograd::findBlankWindows(const Tiles& tiles, const float* x, OutputSet* blank) {
  HWY_DYNAMIC_DISPATCH(findBlankWindows)(tiles, x, blank);
}

void winograd::transformOutputs(const Tiles& tiles, const float* points, const OutputSet* blank,
                                const Epilogue& epilogue, float* y) {
  HWY_DYNAMIC_DISPATCH(transformOutputs)(tiles, points, blank, epilogue, y);
}

void winograd::transformGradients(const Tiles& tiles, const float* gradient, float* points) {
  HWY_DYNAMIC_DISPATCH(transformGradients)(tiles, gradient, points);
}

void winograd::transformWeights(int64_t side, const float* weights, int64_t cellStride, int64_t count, float* points,
                                int64_t pointStride) {
  HWY_DYNAMIC_DISPATCH(transformWeights)(side, weights, cellStride, count, points, pointStride);
}

void winograd::restoreWeights(int64_t side, const float* points, int64_t pointStride, int64_t count, float* weights) {
  HWY_DYNAMIC_DISPATCH(restoreWeights)(side, points, pointStride, count, weights);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
