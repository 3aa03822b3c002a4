#include "ops/neural/embedding.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cpu/chained_kernel.h"
#include "cpu/simd/loops.h"
#include "dl4cpp/nd/ops/index.h"

// The way from the gradient of some rows back to their table.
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
  /// Says which inputs are what. In a bag, each update goes to the rows of a whole line of the indices.
  struct Inputs {
    size_t indices;
    size_t updates;
    std::optional<size_t> weights;
  };

  RowSums(const Call& call, Inputs inputs)
      : inputs_(inputs),
        width_(call.outputs[0].shape().back()),
        size_(call.outputs[0].size() / width_),
        count_(call.inputs[inputs.indices].size()),
        bagLength_(count_ * width_ / call.inputs[inputs.updates].size()),
        tileShift_(std::bit_width(static_cast<uint64_t>((kTile - 1) / width_))),
        tileRows_(int64_t{1} << tileShift_),
        tiles_(ceilDiv(size_, tileRows_)) {}

  std::optional<Kernel> with(const ChainedKernel& consumer) const {
    return consumer.takes(width_) ? std::optional(kernel(consumer)) : std::nullopt;
  }

  Kernel kernel(ChainedKernel consumer) const {
    const int tasks = threadsFor(tiles_, tileRows_ * width_ + count_ * width_ / tiles_);
    ScratchPlan scratch;
    const auto lists = scratch.floats(2 * (tiles_ + 2 + count_));
    consumer.reserve(scratch, tasks, tileRows_ * width_);
    return {"by tile" + consumer.name(), scratch.needs(),
            [self = *this, consumer, tasks, lists](const Buffers& buffers) {
              auto* starts = reinterpret_cast<int64_t*>(lists.in(buffers));
              int64_t* updates = starts + self.tiles_ + 2;
              self.sortByTile(buffers.in<int64_t>(self.inputs_.indices), starts, updates);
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
    for (int64_t i = 0; i < count_; ++i) ++starts[(rows[i] >> tileShift_) + 2];
    std::partial_sum(starts, starts + tiles_ + 2, starts);
    for (int64_t i = 0; i < count_; ++i) updates[starts[(rows[i] >> tileShift_) + 1]++] = i;
  }

  void sum(const Buffers& buffers, int task, int64_t index, std::span<const int64_t> updates,
           const ChainedKernel& consumer) const {
    const Range tile = Range{index * tileRows_ * width_, size_ * width_}.first(tileRows_ * width_);
    float* sums = consumer.placeOf(buffers, task, tile);
    simd::fill(sums, tile.size(), 0);
    const auto* rows = buffers.in<int64_t>(inputs_.indices);
    for (const int64_t i : updates) {
      const float weight = inputs_.weights ? buffers.in(*inputs_.weights)[i] : 1;
      const float* update = buffers.in(inputs_.updates) + i / bagLength_ * width_;
      if (weight != 0) simd::addScaled(update, weight, sums + (rows[i] * width_ - tile.begin), width_);
    }
    consumer.run(buffers, task, tile);
  }

  Inputs inputs_;
  int64_t width_;
  int64_t size_;
  int64_t count_;
  int64_t bagLength_;
  int tileShift_;
  int64_t tileRows_;
  int64_t tiles_;
};

constexpr RowSums::Inputs kOfScatter{.indices = 0, .updates = 1};
constexpr RowSums::Inputs kOfBags{.indices = 1, .updates = 0, .weights = 2};

/// The gradient of a gather along a later axis is a stack of tables, whose rows are often single values.
Kernel prepareStackOfSums(const Call& call) {
  const int64_t count = call.inputs[0].size();
  return {"by table", {}, [count, shape = call.outputs[0].shape()](const Buffers& buffers) {
            const std::span rows(buffers.in<int64_t>(0), count);
            const int64_t width = shape[2];
            requireRows(rows, shape[1]);
            parallelFor(shape[0], (shape[1] + count) * width, [&](int64_t begin, int64_t end) {
              const float* update = buffers.in(1) + begin * count * width;
              for (int64_t i = begin; i < end; ++i) {
                float* table = buffers.out(0) + i * shape[1] * width;
                simd::fill(table, shape[1] * width, 0);
                for (const int64_t row : rows) {
                  if (width == 1) {
                    table[row] += *update;
                  } else {
                    simd::addScaled(update, 1, table + row * width, width);
                  }
                  update += width;
                }
              }
            });
          }};
}

bool isOneTable(const Call& call) { return call.outputs[0].dim(0) == 1; }

const FastKernel kScatterRows({
    .op = "scatter_rows",
    .takesAnyNumbers = true,
    .accepts =
        [](const Call& call) {
          return call.outputs[0].dtype == DataType::Float32 && !call.inputs[2].present &&
                 call.inputs[0].dtype == DataType::Int64 &&
                 call.attributes.choice<ScatterMode>("mode") == ScatterMode::Add;
        },
    .arrange = [](Call& call) { arrangeAll(call, allAxes(3)); },
    .prepare =
        [](const Call& call) {
          return isOneTable(call) ? RowSums(call, kOfScatter).kernel({}) : prepareStackOfSums(call);
        },
    .withConsumer =
        [](const Call& call, const ChainedKernel& consumer) {
          return isOneTable(call) ? RowSums(call, kOfScatter).with(consumer) : std::nullopt;
        },
});

const FastKernel kBagGradient({
    .op = "bag_rows_adjoint",
    .arrange = [](Call& call) { arrangeAll(call, allAxes(2)); },
    .prepare = [](const Call& call) { return RowSums(call, kOfBags).kernel({}); },
    .withConsumer = [](const Call& call,
                       const ChainedKernel& consumer) { return RowSums(call, kOfBags).with(consumer); },
});

const FastKernel kPutRows({
    .op = "put_rows",
    .arrange = [](Call& call) { arrangeAll(call, allAxes(2)); },
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 0, .input = 0}); },
    .prepare = preparePutRows,
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
