#include "ops/neural/embedding.h"

#include <algorithm>
#include <numeric>

#include "cpu/chained_kernel.h"
#include "cpu/simd/loops.h"
#include "dl4cpp/nd/ops/index.h"

namespace dl4cpp::nd::cpu {
namespace {

Kernel preparePutRows(const Call& call) {
  const int64_t size = call.inputs[0].dim(0);
  const int64_t rowBytes = call.inputs[0].dim(1) * int64_t{sizeof(float)};
  const auto count = static_cast<size_t>(call.inputs[1].size());
  return {"rows", {}, [=](const Buffers& buffers) {
            std::byte* table = buffers.outputs[0];
            if (table != buffers.inputs[0]) std::copy_n(buffers.inputs[0], size * rowBytes, table);
            copyIntoRows(table, size, rowBytes, {buffers.in<int64_t>(1), count}, buffers.inputs[2]);
          }};
}

/// Sums updates into the rows of a table of zeros, as the gradient of a lookup does. The table is made tile by tile, so
/// an updater can follow, and a gradient that is nearly all zeros never reaches memory.
class RowSums {
 public:
  explicit RowSums(const Call& call)
      : size_(call.outputs[0].dim(1)),
        width_(call.outputs[0].dim(2)),
        count_(call.inputs[0].size()),
        tileRows_(ceilDiv(kTile, width_)),
        tiles_(ceilDiv(size_, tileRows_)) {}

  Kernel kernel(ChainedKernel consumer) const {
    const int tasks = threadsFor(tiles_, tileRows_ * width_ + count_ * width_ / tiles_);
    ScratchPlan scratch;
    const auto lists = scratch.floats(2 * (tiles_ + 2 + count_));
    consumer.reserve(scratch, tasks, tileRows_ * width_);
    return {"by tile" + consumer.name(), scratch.needs(),
            [self = *this, consumer, tasks, lists](const Buffers& buffers) {
              auto* starts = reinterpret_cast<int64_t*>(lists.in(buffers));
              int64_t* updates = starts + self.tiles_ + 2;
              self.sortByTile(buffers.in<int64_t>(0), starts, updates);
              parallelRanges(tasks, self.tiles_, kTile, [&](int task, Range range) {
                for (int64_t i = range.begin; i < range.end; ++i) {
                  self.sum(buffers, task, i, {updates + starts[i], updates + starts[i + 1]}, consumer);
                }
              });
            }};
  }

 private:
  static constexpr int64_t kTile = 4096;

  /// A counting sort keeps the updates of a row in their order. Tile i has those from `starts[i]` on.
  void sortByTile(const int64_t* rows, int64_t* starts, int64_t* updates) const {
    requireRows({rows, static_cast<size_t>(count_)}, size_);
    std::fill_n(starts, tiles_ + 2, 0);
    for (int64_t i = 0; i < count_; ++i) ++starts[rows[i] / tileRows_ + 2];
    std::partial_sum(starts, starts + tiles_ + 2, starts);
    for (int64_t i = 0; i < count_; ++i) updates[starts[rows[i] / tileRows_ + 1]++] = i;
  }

  void sum(const Buffers& buffers, int task, int64_t index, std::span<const int64_t> updates,
           const ChainedKernel& consumer) const {
    const Range tile = Range{index * tileRows_ * width_, size_ * width_}.first(tileRows_ * width_);
    float* sums = consumer.placeOf(buffers, task, tile);
    simd::fill(sums, tile.size(), 0);
    for (const int64_t i : updates) {
      simd::addScaled(buffers.in(1) + i * width_, 1, sums + (buffers.in<int64_t>(0)[i] * width_ - tile.begin), width_);
    }
    consumer.run(buffers, task, tile);
  }

  int64_t size_;
  int64_t width_;
  int64_t count_;
  int64_t tileRows_;
  int64_t tiles_;
};

const FastKernel kScatterRows({
    .op = "scatter_rows",
    .takesAnyNumbers = true,
    .accepts =
        [](const Call& call) {
          const Argument& table = call.outputs[0];
          return table.dtype == DataType::Float32 && table.dim(0) == 1 && !call.inputs[2].present &&
                 call.inputs[0].dtype == DataType::Int64 &&
                 call.attributes.choice<ScatterMode>("mode") == ScatterMode::Add;
        },
    .arrange = [](Call& call) { arrangeAll(call, allAxes(3)); },
    .prepare = [](const Call& call) { return RowSums(call).kernel({}); },
    .withConsumer = [](const Call& call, const ChainedKernel& consumer) -> std::optional<Kernel> {
      if (!consumer.takes(call.outputs[0].dim(2))) return std::nullopt;
      return RowSums(call).kernel(consumer);
    },
});

const FastKernel kPutRows({
    .op = "put_rows",
    .arrange = [](Call& call) { arrangeAll(call, allAxes(2)); },
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 0, .input = 0}); },
    .prepare = preparePutRows,
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
