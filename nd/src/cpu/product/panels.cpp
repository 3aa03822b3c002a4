#include "cpu/product/panels.h"

#include "cpu/simd/pairs.h"

namespace dl4cpp::nd::cpu {

Packing packingOf(simd::Matrix b, bool paired, size_t input) {
  const int64_t rows = paired ? simd::pairCount(b.rows) : b.rows;
  // Threads take whole panels. The last two count as one, since their widths depend on each other.
  const int64_t width = simd::usualPanelWidth();
  const int64_t units = std::max<int64_t>(b.columns % width == 0 ? b.columns / width : b.columns / width - 1, 1);
  return {str("pack ", b.rows, 'x', b.columns, paired ? " in pairs" : ""), input,
          rows * b.columns * int64_t{sizeof(float)}, [=](const Buffers& buffers) {
            parallelFor(units, 4 * rows * width, [&](int64_t begin, int64_t end) {
              simd::Matrix part = b;
              part.data = buffers.in(0) + begin * width * b.columnStride;
              part.columns = (end == units ? b.columns : end * width) - begin * width;
              simd::pack(part, buffers.out(0) + begin * width * rows, paired);
            });
          }};
}

void multiplyShare(const simd::Gemm& gemm, int part, int parts) {
  // Sharing out the columns has each task read only its own part of b, but moves a and c between their caches.
  const int64_t width = simd::usualPanelWidth();
  const int64_t panels = ceilDiv(gemm.columns, width);
  const bool splitsEvenly = panels % parts == 0 || panels >= 8 * parts;
  const int64_t depth = gemm.depth * std::max<int64_t>(std::ssize(gemm.segments), 1);
  const bool isMostlyB = depth * gemm.columns > 2 * gemm.rows * (gemm.depth + gemm.columns);
  const bool sharesColumns = gemm.rows < 4 * parts || (splitsEvenly && isMostlyB);
  const Range rows = sharesColumns ? Range{0, gemm.rows} : shareOf(gemm.rows, part, parts);
  const Range columns = sharesColumns ? shareOf(panels, part, parts) : Range{0, panels};

  // A b that does not fit the cache is fetched once for each strip.
  const int64_t floats = depth * columns.size() * width;
  const int64_t stripRows = gemm.columns <= width        ? gemm.rows
                            : floats <= 2 * kBlockFloats ? kStripRows
                                                         : 10 * kStripRows;
  simd::Gemm strip = gemm;
  strip.firstColumn = columns.begin * width - width / 2;
  strip.endColumn = columns.end == panels ? gemm.columns : columns.end * width - width / 2;
  for (int64_t i = rows.begin; i < rows.end && columns.size() > 0; i += stripRows) {
    strip.rows = std::min(stripRows, rows.end - i);
    strip.a = gemm.a + i * gemm.aRows.stride;
    strip.aRows.table = gemm.aRows.table ? gemm.aRows.table + i : nullptr;
    strip.c = gemm.c + gemm.cRows[i];
    strip.epilogue = gemm.epilogue.from(gemm.cRows[i]);
    simd::multiply(strip);
  }
}

}  // namespace dl4cpp::nd::cpu
