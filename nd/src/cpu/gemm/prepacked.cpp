#include "cpu/gemm/prepacked.h"

#include "cpu/simd/bf16.h"

namespace dl4cpp::nd::cpu {

Packing packingOf(simd::Matrix b, bool bf16, size_t input) {
  const int64_t rows = bf16 ? simd::packedBf16Size(b.rows) : b.rows;
  // Threads take whole panels. The last two count as one, since their widths depend on each other.
  const int64_t width = simd::usualPanelWidth();
  const int64_t units = std::max<int64_t>(b.columns % width == 0 ? b.columns / width : b.columns / width - 1, 1);
  return {str("pack ", b.rows, 'x', b.columns, bf16 ? " bf16" : ""),
          {"panels", {b.rows, b.columns, b.rowStride, b.columnStride, width, bf16}},
          input,
          rows * b.columns * int64_t{sizeof(float)},
          [=](const Buffers& buffers) {
            parallelFor(units, 4 * rows * width, [&](int64_t begin, int64_t end) {
              simd::Matrix part = b;
              part.data = buffers.in(0) + begin * width * b.columnStride;
              part.columns = (end == units ? b.columns : end * width) - begin * width;
              simd::pack(part, buffers.out(0) + begin * width * rows, bf16);
            });
          }};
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

  // A b that does not fit the cache is fetched once for each row panel.
  const int64_t floats = depth * columns.size() * width;
  const int64_t panelRows = gemm.columns <= width        ? gemm.rows
                            : floats <= 2 * kBlockFloats ? kPanelRows
                                                         : 10 * kPanelRows;
  simd::Gemm rowPanel = gemm;
  rowPanel.firstColumn = columns.begin * width - width / 2;
  rowPanel.endColumn = columns.end == panels ? gemm.columns : columns.end * width - width / 2;
  for (int64_t i = rows.begin; i < rows.end && columns.size() > 0; i += panelRows) {
    rowPanel.rows = std::min(panelRows, rows.end - i);
    rowPanel.a = gemm.a + i * gemm.aRows.stride;
    rowPanel.aRows.table = gemm.aRows.table ? gemm.aRows.table + i : nullptr;
    rowPanel.c = gemm.c + gemm.cRows[i];
    rowPanel.epilogue = gemm.epilogue.from(gemm.cRows[i]);
    simd::multiply(rowPanel);
  }
}

}  // namespace dl4cpp::nd::cpu
