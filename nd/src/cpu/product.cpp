#include "cpu/product.h"

#include "cpu/parallel.h"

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

Product::Product(const ProductShape& shape, int tasks, ScratchPlan& scratch)
    : shape_(shape),
      tasks_(tasks),
      packs_(isWorthPacking(shape)),
      depthBlock_(evenBlock(shape.depth, kDepthBlock, 1)),
      columnBlock_(std::min(kBlockFloats / depthBlock_, shape.columns)),
      packed_(scratch.floats(packs_ ? depthBlock_ * roundUp(columnBlock_, kColumnUnit) : 0, tasks)),
      strip_(scratch.floats(depthBlock_ * kStripRows, tasks)) {}

void Product::run(const Part& part) const {
  if (part.rows.size() == 0 || part.columns.size() <= 0) return;
  const bool gathers = shape_.a.row == 1 && shape_.a.column > 1 && part.columns.size() > 32;
  const int64_t columnBlock = evenBlock(part.columns.size(), columnBlock_, kColumnUnit);

  for (int64_t p = 0; p < shape_.depth; p += depthBlock_) {
    const int64_t depth = std::min(depthBlock_, shape_.depth - p);
    const bool isLast = p + depth == shape_.depth;
    for (int64_t j = part.columns.begin; j < part.columns.end; j += columnBlock) {
      const int64_t columns = std::min(columnBlock, part.columns.end - j);
      const float* b = part.b + p * shape_.b.row + j * shape_.b.column;
      if (packs_) simd::pack(b, shape_.b.row, shape_.b.column, depth, columns, part.packed);

      for (int64_t i = part.rows.begin; i < part.rows.end; i += kStripRows) {
        const int64_t corner = i * shape_.columns + j;
        const float* addend = p > 0 ? part.c : part.epilogue.addend;
        const int64_t rows = std::min(kStripRows, part.rows.end - i);
        const float* a = part.a + i * shape_.a.row + p * shape_.a.column;
        if (gathers) simd::gatherRows(a, shape_.a.column, depth, rows, part.strip);
        simd::multiply({.rows = rows,
                        .columns = columns,
                        .depth = depth,
                        .a = gathers ? part.strip : a,
                        .aRows = {shape_.a.row},
                        .aStep = gathers ? rows : shape_.a.column,
                        .b = packs_ ? part.packed : b,
                        .bStep = packs_ ? simd::Gemm::kPacked : shape_.b.row,
                        .c = part.c + corner,
                        .cRows = {shape_.columns},
                        .epilogue = {.bias = isLast && part.epilogue.bias ? part.epilogue.bias + j : nullptr,
                                     .addend = addend ? addend + corner : nullptr,
                                     .relu = isLast && part.epilogue.relu}});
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
  const bool sharesColumns = shape_.rows < 8 * tasks_ || (splitsEvenly && shape_.rows < 2 * shape_.columns);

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

}  // namespace dl4cpp::nd::cpu
