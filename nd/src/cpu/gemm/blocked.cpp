#include "cpu/gemm/blocked.h"

#include "cpu/gemm/large.h"

namespace dl4cpp::nd::cpu {
namespace {

constexpr int64_t kMinDepthBlock = 96;
constexpr int64_t kDepthBlock = 320;

// A shared GEMM is cut into parts of about these sizes, or into larger ones if there would be too many.
constexpr int64_t kPartRows = 3 * kPanelRows;
constexpr int64_t kPartColumns = 64;
constexpr int64_t kMaxPartsEach = 8;

/// Shares of c start on a cache line.
constexpr int64_t kColumnUnit = 16;

/// Gives a count of parts, as many for each task, that are not much smaller than `minSize`.
int64_t partsOf(int64_t count, int64_t minSize, int tasks) {
  return std::min(roundUp(ceilDiv(count, minSize), tasks), kMaxPartsEach * tasks);
}

/// Parts of the depth read nothing twice, but each has a whole c of its own. That suits small weight gradients. It also
/// suits small batches, where it leaves each row of the weights with the core that updates it.
std::optional<int64_t> depthParts(const GemmShape& shape, int tasks) {
  const int64_t parts = std::min<int64_t>(partsOf(shape.depth, kDepthBlock, tasks), 4 * int64_t{tasks});
  const int64_t reread = shape.a.column != 1 ? shape.rows + shape.columns : shape.b.column == 1 ? shape.columns : 0;
  const bool pays = tasks > 1 && 4 * parts * shape.rows * shape.columns <= shape.depth * reread;
  return pays ? std::optional(parts) : std::nullopt;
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

BlockedGemm::BlockedGemm(const GemmShape& shape, int tasks, Split split, int64_t parts, ScratchPlan& scratch)
    : shape_(shape), tasks_(tasks), split_(split), parts_(parts) {
  const Block largest = partOf(0);
  packs_ = shape.bf16 || isWorthPacking(shape, largest.rows.size());
  const int64_t valuesPerFloat = shape.bf16 ? 2 : 1;
  // A transposed block of a is only worth fetching whole, so it should fit beside the block of b.
  const int64_t maxSize =
      shape.a.column == 1 ? kDepthBlock : std::clamp(kBlockFloats / largest.rows.size(), kMinDepthBlock, kDepthBlock);
  depthBlock_ = evenBlock(largest.depth.size(), maxSize * valuesPerFloat, valuesPerFloat);
  columnBlock_ = std::min(kBlockFloats * valuesPerFloat / depthBlock_, largest.columns.size());
  packed_ = scratch.floatsEach(packs_ ? depthBlock_ * roundUp(columnBlock_, simd::usualPanelWidth()) : 0, tasks);
  rowPanel_ = scratch.floatsEach(depthBlock_ * kPanelRows, tasks);
  sums_ = scratch.floats(split == Split::Depth ? shape.rows * shape.columns : 0, parts);
}

BlockedGemm BlockedGemm::forEach(const GemmShape& shape, int tasks, ScratchPlan& scratch) {
  return {shape, tasks, Split::Rows, 1, scratch};
}

BlockedGemm BlockedGemm::sharedBy(const GemmShape& shape, int tasks, ScratchPlan& scratch) {
  if (tasks == 1) return forEach(shape, tasks, scratch);
  if (const auto parts = depthParts(shape, tasks)) return {shape, tasks, Split::Depth, *parts, scratch};

  // Parts of the rows each pack all of b, so they are for tall GEMMs and those too narrow to split evenly.
  const int64_t units = ceilDiv(shape.columns, kColumnUnit);
  const bool splitsEvenly = units % tasks == 0 || units >= 8 * tasks;
  if (shape.rows < 8 * tasks || (splitsEvenly && shape.rows < (shape.a.column == 1 ? 2 : 1) * shape.columns)) {
    return {shape, tasks, Split::Columns, std::min(partsOf(shape.columns, kPartColumns, tasks), units), scratch};
  }
  return {shape, tasks, Split::Rows, partsOf(shape.rows, kPartRows, tasks), scratch};
}

BlockedGemm::Block BlockedGemm::partOf(int64_t index) const {
  Block part{{0, shape_.rows}, {0, shape_.depth}, {0, shape_.columns}};
  Range& cut = split_ == Split::Rows ? part.rows : split_ == Split::Depth ? part.depth : part.columns;
  const int64_t unit = split_ == Split::Columns ? kColumnUnit : 1;
  const Range range = chunkOf(ceilDiv(cut.size(), unit), index, parts_);
  cut = cut.from(range.begin * unit).first(range.size() * unit);
  return part;
}

BlockedGemm::Block BlockedGemm::firstBlockOf(const Block& part) const {
  const int64_t width = evenBlock(std::max<int64_t>(part.columns.size(), 1), columnBlock_, simd::usualPanelWidth());
  return {part.rows, part.depth.first(depthBlock_), part.columns.first(width)};
}

void BlockedGemm::run(const Buffers& buffers, int task, int64_t index, const Operands& operands) const {
  const auto [a, b, c, last] = operands;
  const Block part = partOf(index);
  float* packed = packed_.in(buffers, task);
  for (Block block = firstBlockOf(part); true;) {
    const auto [rows, depth, columns] = block;
    const bool endsColumns = columns.end == part.columns.end;
    const bool endsDepth = depth.end == part.depth.end;
    if (!endsColumns) {
      block.columns = part.columns.from(columns.end).first(columns.size());
    } else {
      block = firstBlockOf(endsDepth ? partOf(index + 1) : Block{rows, part.depth.from(depth.end), part.columns});
    }
    simd::PrefetchQueue ahead;
    shape_.prefetchB(b, block.depth, block.columns, ahead);
    if (endsColumns && rows.size() * depthBlock_ <= 2 * kBlockFloats)
      shape_.prefetchA(a, block.rows, block.depth, ahead);

    simd::Epilogue epilogue = endsDepth ? last : simd::Epilogue();
    epilogue.addend = depth.begin > part.depth.begin ? c : last.addend;
    const float* plain = b + depth.begin * shape_.b.row + columns.begin * shape_.b.column;
    if (packs_) simd::pack({plain, shape_.b.row, shape_.b.column, depth.size(), columns.size()}, packed, shape_.bf16);
    for (int64_t i = rows.begin; i < rows.end; i += kPanelRows) {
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
  }
}

void BlockedGemm::runAlone(const Buffers& buffers, int task, const float* a, const float* b, float* c) const {
  run(buffers, task, 0, {a, b, c});
}

void BlockedGemm::runShared(const Buffers& buffers, const float* a, const float* b, float* c,
                            const simd::Epilogue& epilogue) const {
  if (split_ != Split::Depth) {
    return parallelItems(tasks_, parts_,
                         [&](int task, int64_t index) { run(buffers, task, index, {a, b, c, epilogue}); });
  }
  const simd::Epilogue terms{.bias = epilogue.bias, .addend = epilogue.addend};
  parallelItems(tasks_, parts_, [&](int task, int64_t index) {
    run(buffers, task, index, {a, b, sums_.in(buffers, index), index == 0 ? terms : simd::Epilogue()});
  });
  sums_.addUp(buffers, parts_, shape_.rows * shape_.columns, c);
  if (epilogue.relu || epilogue.reluMask) {
    simd::finish({.relu = epilogue.relu, .clampMax = epilogue.clampMax, .reluMask = epilogue.reluMask}, c,
                 shape_.rows * shape_.columns);
  }
}

SharedGemm sharedGemm(const GemmShape& shape, ScratchPlan& scratch) {
  const int tasks = threadsFor(shape.work(), 1);
  if (LargeGemm::suits(shape) && !depthParts(shape, tasks))
    return std::bind_front(&LargeGemm::run, LargeGemm(shape, tasks, scratch));
  return std::bind_front(&BlockedGemm::runShared, BlockedGemm::sharedBy(shape, tasks, scratch));
}

}  // namespace dl4cpp::nd::cpu
