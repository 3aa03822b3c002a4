#include "cpu/gemm/blocked.h"

namespace dl4cpp::nd::cpu {
namespace {

constexpr int64_t kMinDepthBlock = 96;
constexpr int64_t kDepthBlock = 320;

// A shared GEMM is cut into parts of about these sizes, or into larger ones if there would be too many.
constexpr int64_t kPartRows = 3 * kPanelRows;
constexpr int64_t kPartColumns = 64;
constexpr int64_t kMaxPartsEach = 8;

// In a large GEMM, a passes through the cache one row panel at a time, which leaves room for more of b.
constexpr int64_t kLargeDepthBlock = 384;
constexpr int64_t kLargePartRows = 512;
int64_t largeBlockColumns() { return std::max<int64_t>(4 * simd::usualPanelWidth(), 192); }

bool isLarge(const GemmShape& shape) {
  return shape.rows * std::min(shape.depth, kLargeDepthBlock) > 2 * kBlockFloats &&
         shape.columns >= 2 * simd::usualPanelWidth();
}

/// Shares of c start on a cache line.
constexpr int64_t kColumnUnit = 16;

/// The size of each of the fewest even blocks, none much above `maxSize`, that cover `count`.
int64_t evenBlock(int64_t count, int64_t maxSize, int64_t unit) {
  return roundUp(ceilDiv(count, ceilDiv(count, maxSize)), unit);
}

/// Gives a count of parts, as many for each of `tasks`, that are not much smaller than `minSize`.
int64_t partsOf(int64_t count, int64_t minSize, int64_t tasks) {
  return std::min(roundUp(ceilDiv(count, minSize), tasks), kMaxPartsEach * tasks);
}

/// `rows` is how many rows of a each packed block would serve.
bool isWorthPacking(const GemmShape& shape, int64_t rows) {
  if (shape.b.column != 1 && shape.columns > 1) return true;
  if (shape.b.row < kConflictingStride && shape.b.row % kColumnUnit == 0) return false;
  return rows > 8 && shape.columns > 32 && shape.depth * shape.columns > 4096;
}

}  // namespace

struct BlockedGemm::Block {
  Range rows;
  Range depth;
  Range columns;
};

struct BlockedGemm::Operands {
  const float* a;
  const float* b;
  float* c;
  simd::Epilogue epilogue;
};

BlockedGemm::BlockedGemm(const GemmShape& shape, int tasks, Grid grid, ScratchPlan& scratch)
    : shape_(shape), tasks_(tasks), grid_(grid), isLarge_(isLarge(shape)) {
  const Block largest = partOf(0);
  packs_ = shape.bf16 || isWorthPacking(shape, largest.rows.size());
  const int64_t valuesPerFloat = shape.bf16 ? 2 : 1;
  // A transposed block of a is only worth fetching whole, so it should fit beside the block of b.
  const int64_t maxSize =
      shape.a.column == 1 ? kDepthBlock : std::clamp(kBlockFloats / largest.rows.size(), kMinDepthBlock, kDepthBlock);
  depthBlock_ =
      evenBlock(largest.depth.size(), (isLarge_ ? kLargeDepthBlock : maxSize) * valuesPerFloat, valuesPerFloat);
  const int64_t blockFloats = isLarge_ ? kLargeDepthBlock * largeBlockColumns() : kBlockFloats;
  columnBlock_ = std::min(blockFloats * valuesPerFloat / depthBlock_, largest.columns.size());
  packed_ = scratch.floatsEach(packs_ ? depthBlock_ * roundUp(columnBlock_, simd::usualPanelWidth()) : 0, tasks);
  rowPanel_ = scratch.floatsEach(depthBlock_ * kPanelRows, tasks);
  sums_ = scratch.floats(grid.depth > 1 ? shape.rows * shape.columns : 0, grid.depth);
}

BlockedGemm BlockedGemm::forEach(const GemmShape& shape, int tasks, ScratchPlan& scratch) {
  return {shape, tasks, {}, scratch};
}

BlockedGemm BlockedGemm::sharedBy(const GemmShape& shape, int tasks, ScratchPlan& scratch) {
  if (tasks == 1) return forEach(shape, tasks, scratch);

  // Parts of the depth read nothing twice, but each has a whole c of its own. That suits small weight gradients. It
  // also suits small batches, where it leaves each row of the weights with the core that updates it.
  const int64_t slices = std::min<int64_t>(partsOf(shape.depth, kDepthBlock, tasks), 4 * tasks);
  const int64_t reread = shape.a.column != 1 ? shape.rows + shape.columns : shape.b.column == 1 ? shape.columns : 0;
  if (4 * slices * shape.rows * shape.columns <= shape.depth * reread) return {shape, tasks, {.depth = slices}, scratch};
  if (isLarge(shape)) return {shape, tasks, largeGrid(shape, tasks), scratch};

  // Parts of the rows each pack all of b, so they are for tall GEMMs and those too narrow to split evenly.
  const int64_t units = ceilDiv(shape.columns, kColumnUnit);
  const bool splitsEvenly = units % tasks == 0 || units >= 8 * tasks;
  if (shape.rows < 8 * tasks || (splitsEvenly && shape.rows < (shape.a.column == 1 ? 2 : 1) * shape.columns)) {
    return {shape, tasks, {.columns = std::min(partsOf(shape.columns, kPartColumns, tasks), units)}, scratch};
  }
  return {shape, tasks, {.rows = partsOf(shape.rows, kPartRows, tasks)}, scratch};
}

/// Each task gets the rectangle of c that takes least time, and cuts it further so that others can steal.
BlockedGemm::Grid BlockedGemm::largeGrid(const GemmShape& shape, int tasks) {
  const int64_t width = simd::usualPanelWidth();
  const auto columnsOf = [&](Grid grid) { return ceilDiv(ceilDiv(shape.columns, width), grid.columns) * width; };
  // To fetch and pack an element of a or b takes about as long as one row of a panel takes to multiply.
  const auto cost = [&](Grid grid) {
    const int64_t rows = ceilDiv(shape.rows, grid.rows);
    return rows * columnsOf(grid) / width + rows * ceilDiv(columnsOf(grid), largeBlockColumns()) + columnsOf(grid);
  };
  Grid best{.columns = tasks};
  for (int64_t rows = 2; rows <= tasks; ++rows) {
    const Grid grid{.rows = rows, .columns = tasks / rows};
    if (cost(grid) < cost(best)) best = grid;
  }
  best.columns *= ceilDiv(columnsOf(best), largeBlockColumns());
  if (best.parts() <= tasks) best.rows = partsOf(shape.rows, kLargePartRows, best.rows);
  return best;
}

BlockedGemm::Block BlockedGemm::partOf(int64_t index) const {
  const int64_t unit = isLarge_ ? simd::usualPanelWidth() : kColumnUnit;
  const Range units = chunkOf(ceilDiv(shape_.columns, unit), index % grid_.columns, grid_.columns);
  return {chunkOf(shape_.rows, index / grid_.columns % grid_.rows, grid_.rows),
          chunkOf(shape_.depth, index % grid_.depth, grid_.depth),
          Range{0, shape_.columns}.from(units.begin * unit).first(units.size() * unit)};
}

BlockedGemm::Block BlockedGemm::firstBlockOf(const Block& part) const {
  const int64_t width = evenBlock(std::max<int64_t>(part.columns.size(), 1), columnBlock_, simd::usualPanelWidth());
  return {part.rows, part.depth.first(depthBlock_), part.columns.first(width)};
}

/// Gives what to fetch during the row panel of `block` that starts at `row`. In a large GEMM that is the next row
/// panel, and this one's share of the next block of b. In a small one, the first row panel starts on all of `next`.
simd::PrefetchQueue BlockedGemm::prefetchesDuring(const Block& block, int64_t row, const Block& next,
                                                  const Operands& operands) const {
  simd::PrefetchQueue ahead;
  if (!isLarge_) {
    shape_.prefetchB(operands.b, next.depth, next.columns, ahead);
    const bool isNewA = next.rows.begin != block.rows.begin || next.depth.begin != block.depth.begin;
    if (isNewA && block.rows.size() * depthBlock_ <= 2 * kBlockFloats)
      shape_.prefetchA(operands.a, next.rows, next.depth, ahead);
    return ahead;
  }
  const Range rowsLeft = block.rows.from(row + kPanelRows);
  rowsLeft.size() > 0 ? shape_.prefetchA(operands.a, rowsLeft.first(kPanelRows), block.depth, ahead)
                      : shape_.prefetchA(operands.a, next.rows.first(kPanelRows), next.depth, ahead);
  Block share = next;
  Range& lines = shape_.b.column == 1 ? share.depth : share.columns;
  const Range own = chunkOf(lines.size(), (row - block.rows.begin) / kPanelRows, ceilDiv(block.rows.size(), kPanelRows));
  lines = lines.from(lines.begin + own.begin).first(own.size());
  shape_.prefetchB(operands.b, share.depth, share.columns, ahead);
  return ahead;
}

void BlockedGemm::run(const Buffers& buffers, int task, int64_t index, const Operands& operands) const {
  const auto [a, b, c, last] = operands;
  const Block part = partOf(index);
  if (part.columns.size() == 0) return;
  float* packed = packed_.in(buffers, task);
  for (Block block = firstBlockOf(part); true;) {
    const auto [rows, depth, columns] = block;
    const bool endsColumns = columns.end == part.columns.end;
    const bool endsDepth = depth.end == part.depth.end;
    const Block next = !endsColumns ? Block{rows, depth, part.columns.from(columns.end).first(columns.size())}
                       : !endsDepth ? firstBlockOf({rows, part.depth.from(depth.end), part.columns})
                       : index + 1 < grid_.parts() ? firstBlockOf(partOf(index + 1))
                                                   : Block{};

    simd::Epilogue epilogue = endsDepth ? last : simd::Epilogue();
    epilogue.addend = depth.begin > part.depth.begin ? c : last.addend;
    const float* plain = b + depth.begin * shape_.b.row + columns.begin * shape_.b.column;
    if (packs_) simd::pack({plain, shape_.b.row, shape_.b.column, depth.size(), columns.size()}, packed, shape_.bf16);
    simd::PrefetchQueue ahead;
    for (int64_t i = rows.begin; i < rows.end; i += kPanelRows) {
      if (isLarge_ || i == rows.begin) ahead = prefetchesDuring(block, i, next, operands);
      simd::Gemm gemm =
          shape_.rowPanel(a + i * shape_.a.row + depth.begin * shape_.a.column, std::min(kPanelRows, rows.end - i),
                          depth.size(), columns.size(), rowPanel_.in(buffers, task));
      gemm.b = packs_ ? packed : plain;
      gemm.bStep = packs_ ? simd::Gemm::kPacked : shape_.b.row;
      gemm.c = c + i * shape_.columns + columns.begin;
      gemm.epilogue = epilogue.from(i * shape_.columns + columns.begin, columns.begin);
      gemm.prefetches = &ahead;
      simd::multiply(gemm);
    }
    if (endsColumns && endsDepth) return;
    block = next;
  }
}

void BlockedGemm::runAlone(const Buffers& buffers, int task, const float* a, const float* b, float* c) const {
  run(buffers, task, 0, {a, b, c});
}

void BlockedGemm::runShared(const Buffers& buffers, const float* a, const float* b, float* c,
                            const simd::Epilogue& epilogue) const {
  if (grid_.depth == 1) {
    return parallelItems(tasks_, grid_.parts(),
                         [&](int task, int64_t index) { run(buffers, task, index, {a, b, c, epilogue}); });
  }
  const simd::Epilogue terms{.bias = epilogue.bias, .addend = epilogue.addend};
  parallelItems(tasks_, grid_.depth, [&](int task, int64_t index) {
    run(buffers, task, index, {a, b, sums_.in(buffers, index), index == 0 ? terms : simd::Epilogue()});
  });
  sums_.addUp(buffers, grid_.depth, shape_.rows * shape_.columns, c);
  if (epilogue.relu || epilogue.reluMask) {
    simd::finish({.relu = epilogue.relu, .clampMax = epilogue.clampMax, .reluMask = epilogue.reluMask}, c,
                 shape_.rows * shape_.columns);
  }
}

}  // namespace dl4cpp::nd::cpu
