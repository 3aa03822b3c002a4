#include "cpu/gemm/large.h"

#include "cpu/gemm/prepacked.h"

namespace dl4cpp::nd::cpu {
namespace {

constexpr int64_t kLargeDepthBlock = 384;

/// A block of b fills over half of the usual second-level cache. With narrower ones, `a` would be read more often.
int64_t largeBlockFloats() { return kLargeDepthBlock * std::max<int64_t>(4 * simd::usualPanelWidth(), 192); }

}  // namespace

/// The part of b that is packed at one time.
struct LargeGemm::Slice {
  Range depth;
  Range columns;

  Range columnsOf(int64_t block, int64_t blocks) const {
    const int64_t width = simd::usualPanelWidth();
    const Range panels = chunkOf(ceilDiv(columns.size(), width), block, blocks);
    return columns.from(columns.begin + panels.begin * width).first(panels.size() * width);
  }
};

bool LargeGemm::suits(const GemmShape& shape) {
  return shape.rows * std::min(shape.depth, kLargeDepthBlock) > 2 * kBlockFloats &&
         shape.columns >= 2 * simd::usualPanelWidth();
}

LargeGemm::LargeGemm(const GemmShape& shape, int tasks, ScratchPlan& scratch) : shape_(shape), tasks_(tasks) {
  const int64_t valuesPerFloat = shape.bf16 ? 2 : 1;
  const int64_t width = simd::usualPanelWidth();
  sliceDepth_ = evenBlock(shape.depth, kLargeDepthBlock * valuesPerFloat, valuesPerFloat);
  const int64_t blockColumns = largeBlockFloats() * valuesPerFloat / sliceDepth_;
  sliceColumns_ = evenBlock(shape.columns, tasks * blockColumns, width);

  // Blocks are made narrower where the tasks would otherwise have few row panels each to even out their times with.
  const int64_t enough = ceilDiv(kMaxChunksEach * tasks, ceilDiv(shape.rows, kPanelRows));
  blocks_ =
      std::clamp(ceilDiv(sliceColumns_, blockColumns), std::min(enough, sliceColumns_ / width), sliceColumns_ / width);
  height_ = rowPanelHeight(sliceDepth_, sliceColumns_ / blocks_);
  packed_ = scratch.floats(sliceDepth_ / valuesPerFloat * sliceColumns_);
  rowPanel_ = scratch.floatsEach(sliceDepth_ * height_, tasks);
}

/// Slices go down the depth, so that their part of c stays in cache, and then across. Those past the end are empty.
LargeGemm::Slice LargeGemm::sliceAt(int64_t index) const {
  const int64_t down = ceilDiv(shape_.depth, sliceDepth_);
  return {Range{0, shape_.depth}.from(index % down * sliceDepth_).first(sliceDepth_),
          Range{0, shape_.columns}.from(index / down * sliceColumns_).first(sliceColumns_)};
}

/// A row panel fetches the next one, and its share of the block that takes its own block's place.
simd::PrefetchQueue LargeGemm::prefetchesDuring(const Slice& slice, const Slice& next, int64_t block, int64_t rowPanel,
                                                const float* a, const float* b) const {
  simd::PrefetchQueue ahead;
  const int64_t rowPanels = ceilDiv(shape_.rows, height_);
  const Range rows = Range{(rowPanel + 1) % rowPanels * height_, shape_.rows}.first(height_);
  shape_.prefetchA(a, rows, (rowPanel + 1 < rowPanels ? slice : next).depth, ahead);

  Slice share{next.depth, next.columnsOf(block, blocks_)};
  Range& lines = shape_.b.column == 1 ? share.depth : share.columns;
  const Range own = chunkOf(lines.size(), rowPanel, rowPanels);
  lines = lines.from(lines.begin + own.begin).first(own.size());
  shape_.prefetchB(b, share.depth, share.columns, ahead);
  return ahead;
}

void LargeGemm::run(const Buffers& buffers, const float* a, const float* b, float* c,
                    const simd::Epilogue& epilogue) const {
  const int64_t rowPanels = ceilDiv(shape_.rows, height_);
  for (int64_t index = 0; sliceAt(index).columns.size() > 0; ++index) {
    const Slice slice = sliceAt(index);
    const Slice next = sliceAt(index + 1);
    const Range depth = slice.depth;
    const Range columns = slice.columns;
    simd::Epilogue then = depth.end == shape_.depth ? epilogue : simd::Epilogue();
    then.addend = depth.begin > 0 ? c : epilogue.addend;

    const MatrixStrides strides = shape_.b;
    const float* corner = b + depth.begin * strides.row + columns.begin * strides.column;
    packInParallel({corner, strides.row, strides.column, depth.size(), columns.size()}, packed_.in(buffers),
                   shape_.bf16);

    parallelItems(tasks_, blocks_ * rowPanels, [&](int task, int64_t item) {
      const int64_t block = item / rowPanels;
      const Range own = slice.columnsOf(block, blocks_);
      const Range rows = Range{item % rowPanels * height_, shape_.rows}.first(height_);
      if (own.size() == 0) return;
      simd::PrefetchQueue ahead = prefetchesDuring(slice, next, block, item % rowPanels, a, b);
      simd::Gemm gemm = shape_.rowPanel(a + rows.begin * shape_.a.row + depth.begin * shape_.a.column, rows.size(),
                                        depth.size(), own.size(), rowPanel_.in(buffers, task));
      const int64_t at = rows.begin * shape_.columns + columns.begin;
      gemm.columns = columns.size();
      gemm.b = packed_.in(buffers);
      gemm.c = c + at;
      gemm.epilogue = then.from(at, columns.begin);
      gemm.prefetches = &ahead;
      simd::multiply(withColumns(gemm, {own.begin - columns.begin, own.end - columns.begin}));
    });
  }
}

}  // namespace dl4cpp::nd::cpu
