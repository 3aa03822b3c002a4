#include "cpu/gemm/prepacked.h"

#include "cpu/simd/bf16.h"

namespace dl4cpp::nd::cpu {
namespace {

// A block of a, of this size, stays in the second-level cache while the blocks of b pass through it.
constexpr int64_t kPrepackedDepthBlock = 384;
constexpr int64_t kBlockRows = 10 * kPanelRows;

/// Fewer rows make less than a register tile. They read b once and in order, which the processor sees coming.
constexpr int64_t kMinBlockRows = 6;

simd::Gemm rowsOf(simd::Gemm gemm, Range rows) {
  gemm.rows = rows.size();
  gemm.a += rows.begin * gemm.aRows.stride;
  if (gemm.aRows.table) gemm.aRows.table += rows.begin;
  gemm.c += gemm.cRows[rows.begin];
  gemm.epilogue = gemm.epilogue.from(gemm.cRows[rows.begin]);
  return gemm;
}

/// Takes a b that comes from memory one block at a time, each some of the depth of one panel, and prefetches the next.
void multiplyByBlocks(const simd::Gemm& gemm) {
  const auto panelAt = [&](int64_t start) { return Range{start, start + simd::panelWidth(gemm.columns - start)}; };
  Range first = panelAt(0);
  while (first.begin < gemm.firstColumn) first = panelAt(first.end);
  if (first.begin >= gemm.endColumn) return;

  // A step of the depth is a cut of one segment, or a group of shallow ones.
  static constexpr simd::Segment kWhole;
  const auto segments = gemm.segments.empty() ? std::span(&kWhole, 1) : gemm.segments;
  const int64_t cuts = ceilDiv(gemm.depth, kPrepackedDepthBlock);
  const int64_t group = std::max<int64_t>(kPrepackedDepthBlock / gemm.depth, 1);
  const int64_t steps = cuts * ceilDiv(std::ssize(segments), group);
  const auto blockOf = [&](int64_t step, Range panel) {
    const Range depth = chunkOf(gemm.depth, step % cuts, cuts);
    const Range own = Range{step / cuts * group, std::ssize(segments)}.first(group);
    simd::Gemm block = gemm;
    block.columns = block.endColumn = panel.size();
    block.firstColumn = 0;
    block.depth = depth.size();
    block.a += depth.begin * gemm.aStep;
    block.b += panel.begin * gemm.depth * std::ssize(segments) + depth.begin * panel.size();
    block.c += panel.begin;
    block.segments = segments.subspan(own.begin, own.size());
    block.epilogue = step + 1 == steps ? gemm.epilogue.from(panel.begin, panel.begin) : simd::Epilogue();
    block.epilogue.addend = step > 0 ? block.c : gemm.epilogue.from(panel.begin).addend;
    return block;
  };
  Range panel = first;
  for (int64_t step = 0; step < steps;) {
    simd::Gemm block = blockOf(step, panel);
    if (panel.end >= gemm.endColumn) ++step;
    panel = panel.end >= gemm.endColumn ? first : panelAt(panel.end);
    const simd::Gemm next = blockOf(step % steps, panel);
    simd::PrefetchQueue ahead;
    ahead.add(next.b + next.segments[0].b * next.columns, next.depth * std::ssize(next.segments) * next.columns);
    block.prefetches = &ahead;
    simd::multiply(block);
  }
}

}  // namespace

void packInParallel(const simd::Matrix& b, float* packed, bool bf16) {
  const int64_t rows = bf16 ? simd::packedBf16Size(b.rows) : b.rows;
  // Threads take whole panels. The last two count as one, since their widths depend on each other.
  const int64_t width = simd::usualPanelWidth();
  const int64_t units = std::max<int64_t>(b.columns % width == 0 ? b.columns / width : b.columns / width - 1, 1);
  parallelFor(units, 4 * rows * width, [&](int64_t begin, int64_t end) {
    simd::Matrix part = b;
    part.data += begin * width * b.columnStride;
    part.columns = (end == units ? b.columns : end * width) - begin * width;
    simd::pack(part, packed + begin * width * rows, bf16);
  });
}

Packing packingOf(simd::Matrix b, bool bf16, size_t input) {
  return {str("pack ", b.rows, 'x', b.columns, bf16 ? " bf16" : ""),
          {"panels", {b.rows, b.columns, b.rowStride, b.columnStride, simd::usualPanelWidth(), bf16}},
          input,
          (bf16 ? simd::packedBf16Size(b.rows) : b.rows) * b.columns * int64_t{sizeof(float)},
          [=](const Buffers& buffers) {
            packInParallel({buffers.in(0), b.rowStride, b.columnStride, b.rows, b.columns}, buffers.out(0), bf16);
          }};
}

simd::Gemm withColumns(simd::Gemm gemm, Range columns) {
  // The last panel may start a vector early.
  const int64_t slack = simd::usualPanelWidth() / 2;
  gemm.firstColumn = columns.begin - slack;
  gemm.endColumn = columns.end >= gemm.columns ? gemm.columns : columns.end - slack;
  return gemm;
}

void multiplyChunk(const simd::Gemm& gemm, int part, int parts) {
  // Sharing out the columns has each task read only its own part of b, but moves a and c between their caches.
  const int64_t width = simd::usualPanelWidth();
  const int64_t panels = ceilDiv(gemm.columns, width);
  const bool splitsEvenly = panels % parts == 0 || panels >= 8 * parts;
  const int64_t depth = gemm.depth * std::max<int64_t>(std::ssize(gemm.segments), 1);
  const bool isMostlyB = depth * gemm.columns > 2 * gemm.rows * (gemm.depth + gemm.columns);
  const bool splitsColumns = gemm.rows < 4 * parts || (splitsEvenly && isMostlyB);
  const Range rows = splitsColumns ? Range{0, gemm.rows} : chunkOf(gemm.rows, part, parts);
  const Range columns = splitsColumns ? chunkOf(panels, part, parts) : Range{0, panels};
  if (rows.size() == 0 || columns.size() == 0) return;

  const simd::Gemm share = withColumns(gemm, {columns.begin * width, columns.end * width});
  const bool byBlocks = depth * gemm.columns > kMaxCachedFloats && rows.size() >= kMinBlockRows;
  const int64_t evenHeight = evenBlock(rows.size(), kBlockRows, kPanelRows);
  const int64_t height = byBlocks ? evenHeight : gemm.columns <= width ? gemm.rows : kPanelRows;
  for (int64_t i = rows.begin; i < rows.end; i += height)
    (byBlocks ? multiplyByBlocks : simd::multiply)(rowsOf(share, rows.from(i).first(height)));
}

}  // namespace dl4cpp::nd::cpu
