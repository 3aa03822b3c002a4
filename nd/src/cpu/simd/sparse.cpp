// A register tile of several rows could only skip a zero that they all share. So this GEMM takes one row of a at a
// time, and makes up for loading b at every multiplication by keeping a block of it in the first-level cache.
#include "cpu/simd/sparse.h"

#include <bit>

#include "cpu/simd/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/sparse.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

/// The sums of a row live in registers. Wider vectors come in fewer, to leave a block some depth.
constexpr int kMaxVectors = kLanes > 8 ? 8 : 12;

/// The rows of a block of b: as many as a mask has bits, or as fill 24 KB.
constexpr int64_t kBlockDepth = HWY_MIN(64, 6144 / (kMaxVectors * kLanes));

/// A part of b, copied into rows of whole vectors. The last vector overlaps its neighbour if need be.
template <int kVectors>
struct Block {
  static constexpr int64_t kStride = kVectors * kLanes;

  HWY_INLINE explicit Block(const Matrix& b) : depth(b.rows), last(b.columns - kLanes) {
    if (b.columnStride == 1) {
      for (int64_t p = 0; p < depth; ++p) {
        unrolled<kVectors>([&](int v) DL4CPP_INLINED {
          Whole::store(Whole::load(b.data + p * b.rowStride + column(v)), values + p * kStride + v * kLanes);
        });
      }
    } else {
      transpose(b.data, b.columnStride, values, kStride, kStride - kLanes, depth);
      transpose(b.data + last * b.columnStride, b.columnStride, values + kStride - kLanes, kStride, kLanes, depth);
    }
    skippable = isFinite() ? all : 0;
  }

  int64_t column(int v) const { return v == kVectors - 1 ? last : v * kLanes; }

  /// Infinity or NaN times zero is NaN. A sum that overflows raises a false alarm, which only costs time.
  HWY_INLINE bool isFinite() const {
    Vec zeros = zero();
    for (const float* row = values; row < values + depth * kStride; row += kStride) {
      Vec sum = Whole::load(row);
      unrolled<kVectors - 1>([&](int v) DL4CPP_INLINED { sum += Whole::load(row + (v + 1) * kLanes); });
      zeros = hn::MulAdd(sum, zero(), zeros);
    }
    return total(zeros) == 0;
  }

  /// A bit for each row that `factors` has to be multiplied by.
  HWY_INLINE uint64_t rowsFor(const float* factors) const {
    uint64_t zeros = 0;
    const auto mark = [&](int64_t p, auto lanes) DL4CPP_INLINED {
      zeros |= hn::BitsFromMask(kFloats, hn::Eq(lanes.load(factors + p), zero())) << p;
    };
    if (depth < kBlockDepth) {
      forOverlappingVectors(depth, mark);
    } else {
      unrolled<kBlockDepth / kLanes>([&](int v) DL4CPP_INLINED { mark(v * kLanes, Whole()); });
    }
    return all & ~(zeros & skippable);
  }

  HWY_ALIGN float values[kBlockDepth * kStride];
  int64_t depth;
  int64_t last;
  uint64_t all = ~uint64_t{0} >> (64 - depth);  ///< A bit for each row.
  uint64_t skippable;
};

/// Multiplies by the one block `b`, and not by `gemm.b`. `next` is fetched meanwhile.
template <int kVectors>
HWY_NOINLINE void multiplyBlock(const Gemm gemm, const Matrix& b, PrefetchQueue& next) {
  const Block<kVectors> block(b);
  const Epilogue& then = gemm.epilogue;
  const auto column = [&](int v) { return block.column(v); };

  // Each row's mask is made while the row before is multiplied, so that its loop can start at once.
  uint64_t coming = block.rowsFor(gemm.a + gemm.aRows[0]);
  for (int64_t i = 0; i < gemm.rows; ++i) {
    uint64_t left = std::exchange(coming, block.rowsFor(gemm.a + gemm.aRows[HWY_MIN(i + 1, gemm.rows - 1)]));
    next.step();

    const float* factors = gemm.a + gemm.aRows[i];
    Vec sums[kVectors];
    const auto forSums = [&](auto body)
                             DL4CPP_INLINED { unrolled<kVectors>([&](int v) DL4CPP_INLINED { body(sums[v], v); }); };
    forSums([](Vec& sum, int) DL4CPP_INLINED { sum = zero(); });
    for (; left != 0; left &= left - 1) {
      const int64_t p = std::countr_zero(left);
      const float* row = block.values + p * block.kStride;
      const Vec factor = splat(factors[p]);
      forSums([&](Vec& sum, int v) DL4CPP_INLINED { sum = hn::MulAdd(factor, Whole::load(row + v * kLanes), sum); });
    }

    if (then.bias) forSums([&](Vec& sum, int v) DL4CPP_INLINED { sum += Whole::load(then.bias + column(v)); });
    storeRow(sums, then, gemm.c, gemm.cRows[i], column, Whole());
  }
}

template <int kVectors = kMaxVectors>
HWY_INLINE void multiplyAnyBlock(const Gemm& gemm, const Matrix& b, PrefetchQueue& next) {
  if constexpr (kVectors > 1) {
    if (b.columns <= (kVectors - 1) * kLanes) return multiplyAnyBlock<kVectors - 1>(gemm, b, next);
  }
  multiplyBlock<kVectors>(gemm, b, next);
}

/// The block of b whose corner is at row p and column j. Panels are of nearly equal width.
Matrix blockAt(const Matrix& b, int64_t p, int64_t j) {
  const int64_t vectors = (b.columns - j + kLanes - 1) / kLanes;
  const int64_t panels = (vectors + kMaxVectors - 1) / kMaxVectors;
  return {b.data + p * b.rowStride + j * b.columnStride, b.rowStride, b.columnStride, HWY_MIN(b.rows - p, kBlockDepth),
          panels > 1 ? (vectors + panels - 1) / panels * kLanes : b.columns - j};
}

void multiplyBlocks(const Gemm& gemm, const Matrix& b) {
  for (int64_t p = 0, j = 0; j < b.columns;) {
    const Matrix block = blockAt(b, p, j);
    const bool endsDepth = p + block.rows == b.rows;
    const Epilogue whole = gemm.epilogue.from(j, j);
    Gemm part = gemm;
    part.a += p;
    part.c += j;
    part.epilogue = endsDepth ? whole : Epilogue();
    part.epilogue.addend = p > 0 ? part.c : whole.addend;

    p = endsDepth ? 0 : p + block.rows;
    j += endsDepth ? block.columns : 0;
    PrefetchQueue next;
    if (j < b.columns) next.add(blockAt(b, p, j));
    multiplyAnyBlock(part, block, next);
  }
}

int64_t vectorWidth() { return kLanes; }
int64_t sparsePanelWidth() { return kMaxVectors * kLanes; }

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(multiplyBlocks);
HWY_EXPORT(vectorWidth);
HWY_EXPORT(sparsePanelWidth);

void multiplySparse(const Gemm& gemm, bool transposedB) {
  const Matrix b{gemm.b, transposedB ? 1 : gemm.bStep, transposedB ? gemm.bStep : 1, gemm.depth, gemm.columns};
  HWY_DYNAMIC_DISPATCH(multiplyBlocks)(gemm, b);
}

int64_t vectorWidth() { return HWY_DYNAMIC_DISPATCH(vectorWidth)(); }

int64_t sparsePanelWidth() { return HWY_DYNAMIC_DISPATCH(sparsePanelWidth)(); }

}  // namespace dl4cpp::nd::cpu::simd
#endif
