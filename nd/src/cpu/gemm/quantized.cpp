#include "cpu/gemm/quantized.h"

#include "cpu/simd/int16.h"

namespace dl4cpp::nd::cpu {
namespace {

using simd::kInt16Panel;

// Below these, float32 is as fast. The work is in the units of `threadsFor`.
constexpr int64_t kMinQuantizedSide = 128;
constexpr int64_t kMinQuantizedWork = 1 << 19;

constexpr int64_t kMaxSliceWidth = 1024;

simd::Matrix partOf(const simd::Matrix& whole, Range rows, Range columns) {
  return {whole.data + rows.begin * whole.rowStride + columns.begin * whole.columnStride, whole.rowStride,
          whole.columnStride, rows.size(), columns.size()};
}

Range panelOf(Range all, int64_t index) { return all.from(all.begin + index * kInt16Panel).first(kInt16Panel); }

}  // namespace

bool QuantizedGemm::suits(const GemmShape& shape) {
  return std::min({shape.rows, shape.depth, shape.columns}) >= kMinQuantizedSide && shape.work() >= kMinQuantizedWork;
}

/// The part of the smaller operand that is quantized at one time. Its width is in rows of a, or columns of b.
struct QuantizedGemm::Slice {
  Range depth;
  Range width;
};

QuantizedGemm::QuantizedGemm(const GemmShape& shape, ScratchPlan& scratch)
    : shape_(shape),
      sliceDepth_(evenBlock(shape.depth, simd::kMaxInt16Depth, 2)),
      sliceWidth_(evenBlock(std::min(shape.rows, shape.columns), kMaxSliceWidth, kInt16Panel)),
      tasks_(threadsFor(ceilDiv(std::max(shape.rows, shape.columns), kInt16Panel), sliceDepth_ * sliceWidth_ / 2)),
      slice_(scratch.floats(simd::int16PanelFloats(sliceDepth_) * sliceWidth_ / kInt16Panel)),
      panel_(scratch.floatsEach(simd::int16PanelFloats(sliceDepth_), tasks_)) {}

/// Slices go down the depth, so that their part of c stays in cache, and then across. Those past the end are empty.
QuantizedGemm::Slice QuantizedGemm::sliceAt(int64_t index) const {
  const int64_t down = ceilDiv(shape_.depth, sliceDepth_);
  return {Range{0, shape_.depth}.from(index % down * sliceDepth_).first(sliceDepth_),
          Range{0, std::min(shape_.rows, shape_.columns)}.from(index / down * sliceWidth_).first(sliceWidth_)};
}

void QuantizedGemm::run(const Buffers& buffers, const float* a, const float* b, float* c,
                        const simd::Epilogue& epilogue) const {
  // Both are [depth, width].
  simd::Matrix smaller{a, shape_.a.column, shape_.a.row, shape_.depth, shape_.rows};
  simd::Matrix larger{b, shape_.b.row, shape_.b.column, shape_.depth, shape_.columns};
  const bool isSwapped = shape_.rows > shape_.columns;
  if (isSwapped) std::swap(smaller, larger);
  const int64_t panels = ceilDiv(larger.columns, kInt16Panel);
  float* shared = slice_.in(buffers);

  for (int64_t index = 0; sliceAt(index).width.size() > 0; ++index) {
    const Slice slice = sliceAt(index);
    simd::Epilogue then = slice.depth.end == shape_.depth ? epilogue : simd::Epilogue();
    then.addend = slice.depth.begin > 0 ? c : epilogue.addend;

    parallelItems(tasks_, ceilDiv(slice.width.size(), kInt16Panel), [&](int, int64_t i) {
      simd::quantize(partOf(smaller, slice.depth, panelOf(slice.width, i)),
                     shared + i * simd::int16PanelFloats(slice.depth.size()));
    });
    parallelItems(tasks_, panels, [&](int task, int64_t i) {
      const Range own = panelOf({0, larger.columns}, i);
      float* panel = panel_.in(buffers, task);
      simd::quantize(partOf(larger, slice.depth, own), panel);

      const Range rows = isSwapped ? own : slice.width;
      const Range columns = isSwapped ? slice.width : own;
      const int64_t at = rows.begin * shape_.columns + columns.begin;
      simd::multiplyInt16({rows.size(), columns.size(), slice.depth.size(), isSwapped ? panel : shared,
                           isSwapped ? shared : panel, c + at, shape_.columns, then.from(at, columns.begin)});
    });
  }
}

}  // namespace dl4cpp::nd::cpu
