#include <hwy/aligned_allocator.h>

#include <cmath>
#include <limits>
#include <memory>
#include <numeric>

#include "cpu/chained_kernel.h"
#include "cpu/simd/normalize.h"
#include "cpu/simd/reduce.h"
#include "threads/parallel.h"

// Each direction is two passes over the batch: one for each channel's sums, and one that applies them. The producer of
// the first input can run the first pass on each tile that it has just made.
namespace dl4cpp::nd::cpu {
namespace {

/// So many rows are summed in float32 before their sums move to float64.
constexpr int64_t kRowsPerBlock = 256;

/// The mean of so many rows stands in for their chunk's while the deviations are summed, so that little cancels.
constexpr int64_t kPilotRows = 16;

/// A consumer gets tiles of about this many values, which stay in the first-level cache.
constexpr int64_t kTile = 2048;

constexpr int64_t kWidestVector = 16;
constexpr int64_t kMinWidth = 64;

/// Forward, x, gamma and beta give y, the mean and the variance. Backward, g, x, the mean, the variance, gamma and beta
/// give dx = scale (g - mean(g) - (x - mean) mean(g (x - mean)) / (variance + eps)) and the gradients of the last two.
class BatchNorm {
 public:
  BatchNorm(const Call& call, bool isForward, ChainedKernel consumer = {})
      : isForward_(isForward),
        channels_(call.inputs[0].dim(1)),
        count_(call.inputs[0].size()),
        width_(channels_ < 4 * kMinWidth ? roundUp(kMinWidth, std::lcm(channels_, kWidestVector)) : channels_),
        tasks_(threadsFor(ceilDiv(count_, width_), width_)),
        epsilon_(call.attributes.real("epsilon")),
        epilogue_(call.epilogue),
        consumer_(std::move(consumer)),
        constants_(ConstantCount * width_),
        totals_(2 * channels_),
        chunks_(kMaxChunksEach * availableThreads()) {}

  static Kernel alone(const std::shared_ptr<BatchNorm>& self) {
    ScratchPlan scratch;
    const auto block = scratch.floatsEach(2 * self->width_, self->tasks_);
    self->consumer_.reserve(scratch, self->tasks_, roundUp(kTile, self->width_));
    return {"channels last" + self->consumer_.name(), scratch.needs(), [self, block](const Buffers& buffers) {
              self->start(buffers);
              self->forChunks(
                  [&](int task, Range all, int64_t chunk) { self->add(buffers, all, chunk, block.in(buffers, task)); });
              self->finish(buffers);
            }};
  }

  static TiledKernel chained(const std::shared_ptr<BatchNorm>& self) {
    const auto add = [self](const Buffers& buffers, Range tile, int64_t chunk) {
      self->add(buffers, tile, chunk, reinterpret_cast<float*>(buffers.scratch));
    };
    return {.name = self->isForward_ ? "batch_norm" : "batch_norm_gradient",
            .unit = self->channels_,
            .scratchBytes = 2 * self->width_ * int64_t{sizeof(float)},
            .prefetch =
                [self](const Buffers& buffers, Range tile, const float*, simd::PrefetchQueue& ahead) {
                  if (!self->isForward_) ahead.add(buffers.in(1) + tile.begin, tile.size());
                },
            .reduction = TiledKernel::Reduction{[self](const Buffers& buffers) { self->start(buffers); }, add,
                                                [self](const Buffers& buffers) { self->finish(buffers); }}};
  }

 private:
  using Floats = hwy::AlignedVector<float>;

  enum Constant : uint8_t { Mean, Scale, Shift, Slope, Offset, ConstantCount };

  /// Forward, the sums are of x - pilot and its square. Backward, they are of g and g (x - mean).
  struct alignas(128) Chunk {
    int64_t rows = 0;
    Floats pilot;
    hwy::AlignedVector<double> sums;
  };

  void start(const Buffers& buffers) {
    for (Chunk& chunk : chunks_) chunk.rows = 0;
    if (!isForward_) setAffine(buffers.in(2), buffers.in(3), buffers.in(4), buffers.in(5));
  }

  void add(const Buffers& buffers, Range tile, int64_t index, float* block) {
    Chunk& chunk = chunks_[index];
    if (chunk.rows == 0) chunk.sums.assign(2 * width_, 0);
    if (chunk.rows == 0 && isForward_) setPilot(chunk, buffers.in(0) + tile.begin, tile.size() / channels_);
    chunk.rows += tile.size() / channels_;
    for (const int64_t size = kRowsPerBlock * width_; tile.size() > 0; tile = tile.from(tile.begin + size)) {
      std::fill_n(block, 2 * width_, 0.0F);
      simd::ChannelRun run = runOver(buffers, tile.first(size));
      if (isForward_) {
        run.mean = chunk.pilot.data();
        simd::sumDeviations(run, block, block + width_);
      } else {
        simd::sumGradients(run, buffers.in(0) + tile.begin, block, block + width_);
      }
      simd::addWidened(block, chunk.sums.data(), 2 * width_);
    }
  }

  void finish(const Buffers& buffers) {
    addUp();
    isForward_ ? normalize(buffers) : propagate(buffers);
  }

  void setPilot(Chunk& chunk, const float* x, int64_t rows) const {
    const int64_t pilots = std::min(kPilotRows, rows);
    chunk.pilot.resize(width_);
    simd::reduceColumns(simd::Reduction::Sum, x, pilots, channels_, rows / pilots * channels_, chunk.pilot.data());
    spread(chunk.pilot.data(), [&](int64_t c) { return chunk.pilot[c] / static_cast<float>(pilots); });
  }

  /// Adds up each channel's two sums. Forward, they all become deviations from the first chunk's pilot.
  void addUp() {
    std::ranges::fill(totals_, 0);
    parallelFor(channels_, 4 * std::ssize(chunks_), [&](int64_t begin, int64_t end) {
      for (const Chunk& chunk : chunks_) {
        for (int64_t c = begin; c < end && chunk.rows > 0; ++c) {
          double first = 0;
          double second = 0;
          for (int64_t i = c; i < width_; i += channels_) {
            first += chunk.sums[i];
            second += chunk.sums[width_ + i];
          }
          const double shift = isForward_ ? double{chunk.pilot[c]} - chunks_[0].pilot[c] : 0;
          const double moved = first + static_cast<double>(chunk.rows) * shift;
          totals_[c] += moved;
          totals_[channels_ + c] += isForward_ ? second + shift * (first + moved) : second;
        }
      }
    });
  }

  void normalize(const Buffers& buffers) {
    float* mean = buffers.out(1);
    float* variance = buffers.out(2);
    for (int64_t c = 0; c < channels_; ++c) {
      const double offset = average(0, c);
      mean[c] = static_cast<float>(chunks_[0].pilot[c] + offset);
      variance[c] = static_cast<float>(std::max(average(1, c) - offset * offset, 0.0));
    }
    setAffine(mean, variance, buffers.in(1), buffers.in(2));
    const float* addend = epilogue_.addend ? buffers.in(*epilogue_.addend) : nullptr;
    forChunks([&](int task, Range all, int64_t) {
      const int64_t size = consumer_ ? roundUp(kTile, width_) : all.size();
      for (Range tile = all.first(size); tile.size() > 0; tile = all.from(tile.end).first(size)) {
        simd::normalizeChannels(runOver(buffers, tile), addend ? addend + tile.begin : nullptr,
                                consumer_.placeOf(buffers, task, tile));
        consumer_.run(buffers, task, tile);
      }
    });
  }

  void propagate(const Buffers& buffers) {
    const float* variance = buffers.in(3);
    const float* scale = constant(Scale);
    spread(constant(Offset), [&](int64_t c) { return -scale[c] * average(0, c); });
    spread(constant(Slope), [&](int64_t c) { return -scale[c] * average(1, c) / (variance[c] + epsilon_); });
    for (int64_t c = 0; c < channels_; ++c) {
      buffers.out(1)[c] = static_cast<float>(totals_[channels_ + c] / std::sqrt(variance[c] + epsilon_));
      buffers.out(2)[c] = static_cast<float>(totals_[c]);
    }
    forChunks([&](int, Range all, int64_t) {
      simd::channelGradient(runOver(buffers, all), buffers.in(0) + all.begin, constant(Slope), constant(Offset),
                            buffers.out(0) + all.begin);
    });
  }

  float* constant(Constant which) { return constants_.data() + which * width_; }

  double average(int which, int64_t channel) const {
    return totals_[which * channels_ + channel] * static_cast<double>(channels_) / static_cast<double>(count_);
  }

  template <class Value>
  void spread(float* values, Value value) const {
    for (int64_t c = 0; c < width_; ++c)
      values[c] = c < channels_ ? static_cast<float>(value(c)) : values[c - channels_];
  }

  void setAffine(const float* mean, const float* variance, const float* gamma, const float* beta) {
    spread(constant(Mean), [&](int64_t c) { return mean[c]; });
    spread(constant(Scale), [&](int64_t c) { return (gamma ? gamma[c] : 1) / std::sqrt(variance[c] + epsilon_); });
    spread(constant(Shift), [&](int64_t c) { return beta ? beta[c] : 0; });
  }

  simd::ChannelRun runOver(const Buffers& buffers, Range range) {
    return {range.size(),
            width_,
            buffers.in(isForward_ ? 0 : 1) + range.begin,
            constant(Mean),
            constant(Scale),
            constant(Shift),
            epilogue_.relu,
            epilogue_.clampMax.value_or(std::numeric_limits<float>::infinity())};
  }

  /// Calls `body(task, elements, chunk)`.
  template <class Body>
  void forChunks(Body body) const {
    const int64_t chunks = chunkCount(tasks_, ceilDiv(count_, width_), width_);
    parallelItems(tasks_, chunks, [&](int task, int64_t chunk) {
      const Range rows = chunkOf(ceilDiv(count_, width_), chunk, chunks);
      body(task, Range{rows.begin * width_, std::min(rows.end * width_, count_)}, chunk);
    });
  }

  bool isForward_;
  int64_t channels_;
  int64_t count_;
  int64_t width_;
  int tasks_;
  double epsilon_;
  Epilogue epilogue_;
  ChainedKernel consumer_;
  Floats constants_;
  std::vector<double> totals_;
  std::vector<Chunk> chunks_;
};

const FastKernel kBatchNorm({
    .op = "batch_norm",
    .epilogue = {.addend = true, .relu = true, .clampMax = true},
    .arrange = [](Call& call) { arrangeAll(call, rowsAlong(call.inputs[0], 1)); },
    .prepare = [](const Call& call) { return BatchNorm::alone(std::make_shared<BatchNorm>(call, /*isForward=*/true)); },
    .withConsumer = [](const Call& call, const ChainedKernel& consumer) -> std::optional<Kernel> {
      if (!consumer.takes(call.inputs[0].dim(1))) return std::nullopt;
      return BatchNorm::alone(std::make_shared<BatchNorm>(call, /*isForward=*/true, consumer));
    },
    .asConsumer =
        [](const Call& call) { return BatchNorm::chained(std::make_shared<BatchNorm>(call, /*isForward=*/true)); },
});

const FastKernel kBatchNormGradient({
    .op = "batch_norm_gradient",
    .arrange = [](Call& call) { arrangeAll(call, rowsAlong(call.inputs[1], 1)); },
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 0, .input = 0}); },
    .prepare =
        [](const Call& call) { return BatchNorm::alone(std::make_shared<BatchNorm>(call, /*isForward=*/false)); },
    .asConsumer =
        [](const Call& call) { return BatchNorm::chained(std::make_shared<BatchNorm>(call, /*isForward=*/false)); },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
