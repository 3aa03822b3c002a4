#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "cpu/chained_kernel.h"
#include "cpu/simd/normalize.h"
#include "cpu/simd/reduce.h"
#include "threads/parallel.h"

// Each direction is two passes over the batch: one for each channel's sums, and one that applies them.
namespace dl4cpp::nd::cpu {
namespace {

/// Rows summed in float32 before their sums move to float64.
constexpr int64_t kRowsPerBlock = 256;

/// Rows whose mean stands in for the batch's while the deviations are summed, so that little cancels.
constexpr int64_t kPilotRows = 16;

/// A consumer gets tiles of about this many values, which stay in the first-level cache.
constexpr int64_t kTile = 2048;

constexpr int64_t kWidestVector = 16;
constexpr int64_t kMinWidth = 64;

class BatchNorm {
 public:
  BatchNorm(const Call& call, const Argument& x, ChainedKernel consumer = {})
      : channels_(x.dim(1)),
        count_(x.size()),
        width_(channels_ < 4 * kMinWidth ? roundUp(kMinWidth, std::lcm(channels_, kWidestVector)) : channels_),
        tasks_(threadsFor(ceilDiv(count_, width_), width_)),
        epsilon_(call.attributes.real("epsilon")),
        epilogue_(call.epilogue),
        consumer_(std::move(consumer)),
        constants_(scratch_.floats(width_, ConstantCount)),
        blockSums_(scratch_.floatsEach(2 * width_, tasks_)),
        sums_(chunkCount(tasks_, ceilDiv(count_, width_), width_), std::vector<double>(2 * width_)) {
    consumer_.reserve(scratch_, tasks_, roundUp(kTile, width_));
  }

  Kernel kernel(void (BatchNorm::*pass)(const Buffers&)) const {
    return {"channels last" + consumer_.name(), scratch_.needs(),
            [self = *this, pass](const Buffers& buffers) mutable { (self.*pass)(buffers); }};
  }

  /// x, gamma, beta give y, mean, variance.
  void forward(const Buffers& buffers) {
    const float* x = buffers.in(0);
    float* mean = buffers.out(1);
    float* variance = buffers.out(2);
    const int64_t pilots = std::min(kPilotRows, rows());
    simd::reduceColumns(simd::Reduction::Sum, x, pilots, channels_, rows() / pilots * channels_, mean);
    for (int64_t c = 0; c < channels_; ++c) mean[c] /= static_cast<float>(pilots);
    spread(buffers, Mean, [&](int64_t c) { return mean[c]; });

    sum(buffers, x, [](const simd::ChannelRun& run, int64_t, float* a, float* b) { simd::sumDeviations(run, a, b); });
    for (int64_t c = 0; c < channels_; ++c) {
      const double offset = average(0, c);
      mean[c] = static_cast<float>(mean[c] + offset);
      variance[c] = static_cast<float>(std::max(average(1, c) - offset * offset, 0.0));
    }

    setAffine(buffers, mean, variance, buffers.in(1), buffers.in(2));
    const float* addend = epilogue_.addend ? buffers.in(*epilogue_.addend) : nullptr;
    forChunks([&](int task, Range chunk) {
      const int64_t size = consumer_ ? roundUp(kTile, width_) : chunk.size();
      for (Range tile = chunk.first(size); tile.size() > 0; tile = chunk.from(tile.end).first(size)) {
        simd::normalizeChannels(runOver(buffers, x, tile), addend ? addend + tile.begin : nullptr,
                                consumer_.placeOf(buffers, task, tile));
        consumer_.run(buffers, task, tile);
      }
    });
  }

  /// g, x, mean, variance, gamma, beta give dx = scale (g - mean(g) - (x - mean) mean(g (x - mean)) / (variance + eps))
  /// and the gradients of gamma and beta.
  void backward(const Buffers& buffers) {
    const float* gradient = buffers.in(0);
    const float* variance = buffers.in(3);
    setAffine(buffers, buffers.in(2), variance, buffers.in(4), buffers.in(5));
    sum(buffers, buffers.in(1), [&](const simd::ChannelRun& run, int64_t at, float* first, float* second) {
      simd::sumGradients(run, gradient + at, first, second);
    });

    const float* scale = constants_.in(buffers, Scale);
    spread(buffers, Offset, [&](int64_t c) { return -scale[c] * average(0, c); });
    spread(buffers, Slope, [&](int64_t c) { return -scale[c] * average(1, c) / (variance[c] + epsilon_); });
    for (int64_t c = 0; c < channels_; ++c) {
      buffers.out(1)[c] = static_cast<float>(total(1, c) / std::sqrt(variance[c] + epsilon_));
      buffers.out(2)[c] = static_cast<float>(total(0, c));
    }
    forChunks([&](int, Range chunk) {
      simd::channelGradient(runOver(buffers, buffers.in(1), chunk), gradient + chunk.begin,
                            constants_.in(buffers, Slope), constants_.in(buffers, Offset),
                            buffers.out(0) + chunk.begin);
    });
  }

 private:
  enum Constant : uint8_t { Mean, Scale, Shift, Slope, Offset, ConstantCount };

  int64_t rows() const { return count_ / channels_; }

  template <class Value>
  void spread(const Buffers& buffers, Constant constant, Value value) const {
    float* values = constants_.in(buffers, constant);
    for (int64_t c = 0; c < width_; ++c)
      values[c] = c < channels_ ? static_cast<float>(value(c)) : values[c - channels_];
  }

  void setAffine(const Buffers& buffers, const float* mean, const float* variance, const float* gamma,
                 const float* beta) const {
    spread(buffers, Mean, [&](int64_t c) { return mean[c]; });
    spread(buffers, Scale, [&](int64_t c) { return (gamma ? gamma[c] : 1) / std::sqrt(variance[c] + epsilon_); });
    spread(buffers, Shift, [&](int64_t c) { return beta ? beta[c] : 0; });
  }

  Range elementsOf(Range wideRows) const { return {wideRows.begin * width_, std::min(wideRows.end * width_, count_)}; }

  simd::ChannelRun runOver(const Buffers& buffers, const float* x, Range range) const {
    return {range.size(),
            width_,
            x + range.begin,
            constants_.in(buffers, Mean),
            constants_.in(buffers, Scale),
            constants_.in(buffers, Shift),
            epilogue_.relu,
            epilogue_.clampMax.value_or(std::numeric_limits<float>::infinity())};
  }

  template <class Body>
  void forChunks(Body body) const {
    parallelRanges(tasks_, ceilDiv(count_, width_), width_,
                   [&](int task, Range wideRows) { body(task, elementsOf(wideRows)); });
  }

  template <class Body>
  void sum(const Buffers& buffers, const float* x, Body body) {
    parallelItems(tasks_, std::ssize(sums_), [&](int task, int64_t chunk) {
      std::vector<double>& sums = sums_[chunk];
      std::ranges::fill(sums, 0);
      float* block = blockSums_.in(buffers, task);
      const Range range = elementsOf(chunkOf(ceilDiv(count_, width_), chunk, std::ssize(sums_)));
      for (int64_t at = range.begin; at < range.end; at += kRowsPerBlock * width_) {
        std::fill_n(block, 2 * width_, 0.0F);
        body(runOver(buffers, x, {at, std::min(at + kRowsPerBlock * width_, range.end)}), at, block, block + width_);
        for (int64_t i = 0; i < 2 * width_; ++i) sums[i] += block[i];
      }
    });
    parallelFor(2 * width_, std::ssize(sums_), [&](int64_t begin, int64_t end) {
      for (const std::vector<double>& sums : std::span(sums_).subspan(1)) {
        for (int64_t i = begin; i < end; ++i) sums_[0][i] += sums[i];
      }
    });
  }

  /// The first or second sum of a channel.
  double total(int which, int64_t channel) const {
    double result = 0;
    for (int64_t c = channel; c < width_; c += channels_) result += sums_[0][which * width_ + c];
    return result;
  }

  double average(int which, int64_t channel) const { return total(which, channel) / static_cast<double>(rows()); }

  int64_t channels_;
  int64_t count_;
  int64_t width_;
  int tasks_;
  double epsilon_;
  Epilogue epilogue_;
  ChainedKernel consumer_;
  ScratchPlan scratch_;
  ScratchPlan::Shared constants_;
  ScratchPlan::PerTask blockSums_;
  std::vector<std::vector<double>> sums_;
};

const FastKernel kBatchNorm({
    .op = "batch_norm",
    .epilogue = {.addend = true, .relu = true, .clampMax = true},
    .arrange = [](Call& call) { arrangeAll(call, rowsAlong(call.inputs[0], 1)); },
    .prepare = [](const Call& call) { return BatchNorm(call, call.inputs[0]).kernel(&BatchNorm::forward); },
    .withConsumer = [](const Call& call, const ChainedKernel& consumer) -> std::optional<Kernel> {
      if (!consumer.takes(call.inputs[0].dim(1))) return std::nullopt;
      return BatchNorm(call, call.inputs[0], consumer).kernel(&BatchNorm::forward);
    },
});

const FastKernel kBatchNormGradient({
    .op = "batch_norm_gradient",
    .arrange = [](Call& call) { arrangeAll(call, rowsAlong(call.inputs[1], 1)); },
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 0, .input = 0}); },
    .prepare = [](const Call& call) { return BatchNorm(call, call.inputs[1]).kernel(&BatchNorm::backward); },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
