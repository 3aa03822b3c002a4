#include "cpu/gemm/sparse.h"

#include "cpu/copy.h"
#include "cpu/epilogue.h"
#include "cpu/simd/sparse.h"
#include "cpu/simd/transpose.h"

namespace dl4cpp::nd::cpu {
namespace {

// A block of b is copied for some rows of a: enough to repay that, and few enough for their sums to stay in cache.
constexpr int64_t kMinSparseRows = 32;
constexpr int64_t kMaxRows = 256;

constexpr int64_t kMinDepth = 32;
constexpr int64_t kMinVectors = 6;

/// Panels of nearly equal width that cover the columns, with as many for each task if they stay wide enough.
class Panels {
 public:
  Panels(int64_t columns, int tasks) : columns_(columns), vectors_(ceilDiv(columns, lanes_)) {
    count_ = ceilDiv(columns, simd::sparsePanelWidth());
    if (vectors_ >= kMinVectors * roundUp(count_, tasks)) count_ = roundUp(count_, tasks);
  }

  int64_t count() const { return count_; }

  Range operator[](int64_t index) const {
    const Range range = chunkOf(vectors_, index, count_);
    return Range{0, columns_}.from(range.begin * lanes_).first(range.size() * lanes_);
  }

 private:
  int64_t lanes_ = simd::vectorWidth();
  int64_t columns_;
  int64_t vectors_;
  int64_t count_;
};

/// A plain GEMM can be cut finer, and wins unless at least three quarters of the threads' time is used.
bool keepsBusy(int tasks, int64_t items) { return 4 * items >= 3 * roundUp(items, tasks); }

/// Multiplies some rows of a by some columns of b. `gemm` says where the sums go.
void multiplyPart(const GemmShape& shape, const float* a, const float* b, Range rows, Range columns, simd::Gemm gemm) {
  const bool transposedB = shape.b.column != 1;
  gemm.rows = rows.size();
  gemm.columns = columns.size();
  gemm.depth = shape.depth;
  gemm.a = a + rows.begin * shape.a.row;
  gemm.aRows = {shape.a.row};
  gemm.b = b + columns.begin * shape.b.column;
  gemm.bStep = transposedB ? shape.b.column : shape.b.row;
  simd::multiplySparse(gemm, transposedB);
}

/// Turns b into rows of the transposed GEMM's a.
Packing transposing(const GemmShape& shape) {
  const Shape size{shape.columns, shape.depth};
  const Argument from{.present = true, .layout = {size, {shape.b.column, shape.b.row}}};
  const Kernel copy = prepareCopy(from, {.present = true, .layout = denseLayout(size)});
  return {copy.name,
          {"transposed", {shape.columns, shape.depth, shape.b.column, shape.b.row}},
          1,
          from.size() * int64_t{sizeof(float)},
          copy.run};
}

}  // namespace

bool suitsSparse(const GemmShape& shape) {
  // A partly filled vector costs as much as a whole one, here and in the dense GEMM, so it counts as one.
  const int64_t vectors = ceilDiv(shape.columns, simd::vectorWidth());
  return !shape.bf16 && shape.rows >= kMinSparseRows && shape.depth >= kMinDepth && vectors >= kMinVectors;
}

std::optional<Kernel> sparseGemm(const Call& call, const GemmShape& shape) {
  if (!suitsSparse(shape)) return std::nullopt;
  const int tasks = threadsFor(shape.work(), 1);
  const Panels panels(shape.columns, tasks);
  int64_t bands = ceilDiv(shape.rows, kMaxRows);
  if (panels.count() % tasks != 0) bands = std::min(roundUp(bands, tasks), shape.rows / kMinSparseRows);
  if (!keepsBusy(tasks, bands * panels.count())) return std::nullopt;

  const auto multiply = [=, epilogue = EpilogueBinding(call)](const Buffers& buffers, int64_t item) {
    const Range rows = chunkOf(shape.rows, item / panels.count(), bands);
    const Range columns = panels[item % panels.count()];
    const int64_t at = rows.begin * shape.columns + columns.begin;
    multiplyPart(
        shape, buffers.in(0), buffers.in(1), rows, columns,
        {.c = buffers.out(0) + at, .cRows = {shape.columns}, .epilogue = epilogue.in(buffers).from(at, columns.begin)});
  };
  return Kernel{shape.nameOf("sparse"), {}, [=](const Buffers& buffers) {
                  parallelItems(tasks, bands * panels.count(), [&](int, int64_t item) { multiply(buffers, item); });
                }};
}

std::optional<Kernel> transposedSparseGemm(const GemmShape& shape, ChainedKernel consumer) {
  GemmShape transposed = shape.transposed();
  transposed.a = {shape.depth, 1};  // Once it is packed.
  if (!suitsSparse(transposed) || !consumer.takes(shape.columns)) return std::nullopt;
  const int tasks = threadsFor(shape.work(), 1);
  const Panels panels(transposed.columns, tasks);
  if (!keepsBusy(tasks, panels.count())) return std::nullopt;

  const int64_t bands = ceilDiv(transposed.rows, kMaxRows);
  const int64_t stride = panels[0].size();  // The widest.
  ScratchPlan scratch;
  const auto buffer = scratch.floatsEach(ceilDiv(transposed.rows, bands) * stride, tasks);
  consumer.reserve(scratch, tasks, stride * shape.columns);

  const auto multiply = [=](const Buffers& buffers, int task, int64_t panel) {
    const Range columns = panels[panel];
    const Range tile{columns.begin * shape.columns, columns.end * shape.columns};
    float* sums = buffer.in(buffers, task);
    for (int64_t band = 0; band < bands; ++band) {
      const Range rows = chunkOf(transposed.rows, band, bands);
      multiplyPart(transposed, buffers.in(1), buffers.in(0), rows, columns, {.c = sums, .cRows = {stride}});
      simd::transpose(sums, stride, consumer.placeOf(buffers, task, tile) + rows.begin, shape.columns, rows.size(),
                      columns.size());
    }
    consumer.run(buffers, task, tile);
  };
  return Kernel{shape.nameOf("sparse") + consumer.name(), scratch.needs(),
                [=](const Buffers& buffers) {
                  parallelItems(tasks, panels.count(),
                                [&](int task, int64_t panel) { multiply(buffers, task, panel); });
                },
                transposing(shape)};
}

}  // namespace dl4cpp::nd::cpu
