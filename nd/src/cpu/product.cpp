#include "cpu/product.h"

#include "cpu/parallel.h"
#include "cpu/simd/pairs.h"

namespace dl4cpp::nd::cpu {
namespace {

// A strip of a stays in the first-level cache while a packed block of b streams past it from the second.
constexpr int64_t kStripRows = 24;
constexpr int64_t kDepthBlock = 320;
constexpr int64_t kBlockFloats = 40 * int64_t{1024};

/// Shares of c start on a cache line.
constexpr int64_t kColumnUnit = 16;

/// The size of each of the fewest even blocks, none much above `most`, that cover `count`.
int64_t evenBlock(int64_t count, int64_t most, int64_t unit) {
  return roundUp(ceilDiv(count, ceilDiv(count, most)), unit);
}

bool isWorthPacking(const ProductShape& shape) {
  if (shape.b.column != 1 && shape.columns > 1) return true;
  return shape.rows > 8 && shape.columns > 32 && shape.depth * shape.columns > 4096;
}

}  // namespace

struct Product::Part {
  Range rows;
  Range columns;
  const float* a;
  const float* b;
  float* c;
  simd::Epilogue epilogue;
  float* packed;
  float* strip;
};

Product::Product(const ProductShape& shape, int tasks, ScratchPlan& scratch, bool paired)
    : shape_(shape),
      tasks_(tasks),
      paired_(paired),
      packs_(paired || isWorthPacking(shape)),
      depthBlock_(paired ? evenBlock(shape.depth, 2 * kDepthBlock, 2) : evenBlock(shape.depth, kDepthBlock, 1)),
      columnBlock_(std::min(kBlockFloats * (paired ? 2 : 1) / depthBlock_, shape.columns)),
      packed_(scratch.floats(packs_ ? depthBlock_ * roundUp(columnBlock_, simd::usualPanelWidth()) : 0, tasks)),
      strip_(scratch.floats(depthBlock_ * kStripRows, tasks)) {}

/// The fields that say where a strip of a is, which is copied to `strip` if that pays.
simd::Gemm Product::withStrip(const float* a, int64_t rows, int64_t depth, int64_t columns, float* strip) const {
  const auto [row, column] = shape_.a;
  simd::Gemm gemm{rows, columns, paired_ ? simd::pairCount(depth) : depth, strip, {1}, rows};
  if (paired_ && column == 1) {
    simd::pairColumns(a, row, rows, depth, strip);
    gemm.aRows = {gemm.depth};
    gemm.aStep = 1;
  } else if (paired_) {
    simd::pairRows(a, column, depth, rows, strip);
  } else if (row == 1 && column > 1 && columns > 32) {
    simd::gatherRows(a, column, depth, rows, strip);
  } else {
    gemm = {rows, columns, depth, a, {row}, column};
  }
  gemm.paired = paired_;
  return gemm;
}

void Product::run(const Part& part) const {
  if (part.rows.size() == 0 || part.columns.size() <= 0) return;
  const int64_t columnBlock = evenBlock(part.columns.size(), columnBlock_, simd::usualPanelWidth());

  for (int64_t p = 0; p < shape_.depth; p += depthBlock_) {
    const int64_t depth = std::min(depthBlock_, shape_.depth - p);
    simd::Epilogue epilogue = p + depth == shape_.depth ? part.epilogue : simd::Epilogue();
    epilogue.addend = p > 0 ? part.c : part.epilogue.addend;
    for (int64_t j = part.columns.begin; j < part.columns.end; j += columnBlock) {
      const int64_t columns = std::min(columnBlock, part.columns.end - j);
      const float* b = part.b + p * shape_.b.row + j * shape_.b.column;
      if (packs_) simd::pack({b, shape_.b.row, shape_.b.column, depth, columns}, part.packed, paired_);

      for (int64_t i = part.rows.begin; i < part.rows.end; i += kStripRows) {
        simd::Gemm gemm = withStrip(part.a + i * shape_.a.row + p * shape_.a.column,
                                    std::min(kStripRows, part.rows.end - i), depth, columns, part.strip);
        gemm.b = packs_ ? part.packed : b;
        gemm.bStep = packs_ ? simd::Gemm::kPacked : shape_.b.row;
        gemm.c = part.c + i * shape_.columns + j;
        gemm.cRows = {shape_.columns};
        gemm.epilogue = epilogue.from(i * shape_.columns + j, j);
        simd::multiply(gemm);
      }
    }
  }
}

void Product::runAlone(const Buffers& buffers, int task, const float* a, const float* b, float* c) const {
  run({{0, shape_.rows}, {0, shape_.columns}, a, b, c, {}, packed_.in(buffers, task), strip_.in(buffers, task)});
}

void Product::runShared(const Buffers& buffers, const float* a, const float* b, float* c,
                        const simd::Epilogue& epilogue) const {
  // Tasks that share out rows each pack all of b, so that is for tall products and those too narrow to split evenly.
  const int64_t units = ceilDiv(shape_.columns, kColumnUnit);
  const bool splitsEvenly = units % tasks_ == 0 || units >= 8 * tasks_;
  const bool sharesColumns =
      shape_.rows < 8 * tasks_ || (splitsEvenly && shape_.rows < (shape_.a.column == 1 ? 2 : 1) * shape_.columns);

  parallelTasks(tasks_, [&](int task) {
    Part part{{0, shape_.rows},          {0, shape_.columns},     a, b, c, epilogue,
              packed_.in(buffers, task), strip_.in(buffers, task)};
    if (sharesColumns) {
      const Range share = shareOf(units, task, tasks_);
      part.columns = {share.begin * kColumnUnit, std::min(share.end * kColumnUnit, shape_.columns)};
    } else {
      part.rows = shareOf(shape_.rows, task, tasks_);
    }
    run(part);
  });
}

Packing packingOf(simd::Matrix b, bool paired) {
  const int64_t floats = (paired ? simd::pairCount(b.rows) : b.rows) * b.columns;
  return {str("pack ", b.rows, 'x', b.columns, paired ? " in pairs" : ""), 1, floats * int64_t{sizeof(float)},
          [=](const Buffers& buffers) mutable {
            b.data = buffers.in(0);
            simd::pack(b, buffers.out(0), paired);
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
