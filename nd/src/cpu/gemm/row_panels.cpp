#include "cpu/gemm/row_panels.h"

#include "cpu/epilogue.h"
#include "cpu/gemm/prepacked.h"

namespace dl4cpp::nd::cpu {
namespace {

/// A thread has at least this many rows to repay bringing b into its cache.
constexpr int64_t kMinRows = 4 * kPanelRows;

/// The usual second-level cache for the vector width. The true size may differ from core to core, and a resumed run
/// has to make the same choices on any of them.
int64_t cacheBytes() { return int64_t{simd::usualPanelWidth() >= 64 ? 1024 : 512} << 10; }

}  // namespace

bool suitsRowPanels(const GemmShape& shape) {
  const bool fits = 3 * shape.depth * shape.columns * (shape.bf16 ? 2 : 4) <= 2 * cacheBytes();
  const bool isDeep = shape.a.column != 1 && shape.depth > shape.rows;
  return fits && !isDeep && shape.work() >= kMinRowPanelWork &&
         shape.rows >= kMinRows * std::max(threadsFor(shape.work(), 1), 2);
}

Kernel rowPanelGemm(const Call& call, const GemmShape& shape, ChainedKernel consumer) {
  const int tasks = threadsFor(shape.work(), 1);
  const int64_t height = rowPanelHeight(shape.depth, shape.columns);
  ScratchPlan scratch;
  const auto buffer = scratch.floatsEach(height * (shape.depth + 1), tasks);
  consumer.reserve(scratch, tasks, height * shape.columns);

  const auto multiply = [=, epilogue = EpilogueBinding(call)](const Buffers& buffers, int task, int64_t rowPanel,
                                                              int64_t chunk) {
    const Range all{0, shape.rows};
    const Range rows = all.from(rowPanel * height).first(height);
    const Range tile{rows.begin * shape.columns, rows.end * shape.columns};
    simd::PrefetchQueue ahead;
    consumer.prefetch(buffers, task, tile, ahead);
    shape.prefetchA(buffers.in(0), all.from(rows.end).first(height), {0, shape.depth}, ahead);

    simd::Gemm gemm = shape.rowPanel(buffers.in(0) + rows.begin * shape.a.row, rows.size(), shape.depth, shape.columns,
                                     buffer.in(buffers, task));
    gemm.b = buffers.in(1);
    gemm.c = consumer.placeOf(buffers, task, tile);
    gemm.epilogue = epilogue.in(buffers).from(tile.begin);
    gemm.prefetches = &ahead;
    simd::multiply(gemm);
    consumer.run(buffers, task, tile, chunk);
  };
  const int64_t rowPanels = ceilDiv(shape.rows, height);
  return {shape.nameOf("row panels") + consumer.name(), scratch.needs(),
          [=, chunks = consumer.chunksOf(tasks, rowPanels)](const Buffers& buffers) {
            parallelItems(tasks, chunks, [&](int task, int64_t chunk) {
              const Range own = chunkOf(rowPanels, chunk, chunks);
              for (int64_t rowPanel = own.begin; rowPanel < own.end; ++rowPanel)
                multiply(buffers, task, rowPanel, chunk);
            });
          },
          packingOf(shape.weights(), shape.bf16)};
}

}  // namespace dl4cpp::nd::cpu
