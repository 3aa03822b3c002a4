#include "cpu/chained_kernel.h"
#include "cpu/fast_kernel.h"
#include "cpu/simd/gemm.h"
#include "cpu/simd/transpose.h"
#include "ops/neural/window.h"
#include "threads/parallel.h"

// One GEMM per position, whose rows are the examples. Each weight is read once, by one thread.
namespace dl4cpp::nd::cpu {
namespace {

/// The input's gradient is cut into this many bands for each task. A window that lies in two is fetched twice.
constexpr int64_t kBandsEach = 3;

struct Geometry {
  Geometry(const Argument& x, const Argument& weights, const Attributes& attributes)
      : batch(x.dim(0)), in(x.dim(1)), out(weights.dim(2)), cells(weights.dim(1) / in), windows(weights.dim(0)) {
    const Window window(x.shape(), attributes.integers("kernel"), attributes);
    const Layout positions = denseLayout(window.each(&WindowAxis::positions));
    const Layout kernel = denseLayout(window.each(&WindowAxis::kernel));
    const Strides pixels = denseLayout(spatial(x.shape())).strides;
    for (int64_t index = 0; index < std::ssize(windows) * cells; ++index) {
      const int64_t position = index / cells;
      const int64_t cell = index % cells;
      int64_t pixel = 0;
      bool isInside = true;
      for (size_t i = 0; i < window.axes.size(); ++i) {
        const int64_t source = window.axes[i].source(position / positions.strides[i] % positions.shape[i],
                                                     cell / kernel.strides[i] % kernel.shape[i]);
        isInside &= source >= 0 && source < window.axes[i].size;
        pixel += source * pixels[i];
      }
      if (isInside) windows[position].push_back({pixel * in, cell * out});
    }
    inputSize = x.size() / batch;
    outputSize = std::ssize(windows) * out;
    tasks = threadsFor(std::ssize(windows), batch * filterSize() / 16 + 1);
  }

  int64_t positions() const { return std::ssize(windows); }
  int64_t filterSize() const { return in * cells * out; }

  // What a position needs, if there is such a position. The rows of a batch lie too far apart to be fetched unasked.

  void prefetchFilter(const float* weights, int64_t position, simd::PrefetchQueue& ahead) const {
    if (position < positions()) ahead.add(weights + position * filterSize(), filterSize());
  }

  /// Only the last cell, since earlier windows have mostly covered the others.
  void prefetchInput(const float* x, int64_t position, simd::PrefetchQueue& ahead) const {
    if (position >= positions() || windows[position].empty()) return;
    ahead.add(x + windows[position].back().a, in, batch, inputSize);
  }

  void prefetchOutput(const float* y, int64_t position, simd::PrefetchQueue& ahead) const {
    if (position < positions()) ahead.add(y + position * out, out, batch, outputSize);
  }

  int64_t batch;
  int64_t in;
  int64_t out;
  int64_t cells;

  /// For each position, the cells that are not padding: where they are in an example and in the filter [in, cells,
  /// out].
  std::vector<std::vector<simd::Segment>> windows;

  int64_t inputSize;
  int64_t outputSize;
  int tasks;
};

void forward(const Geometry& g, const Buffers& buffers, int64_t position, bool relu) {
  simd::PrefetchQueue ahead;
  g.prefetchFilter(buffers.in(1), position + 1, ahead);
  g.prefetchInput(buffers.in(0), position + 1, ahead);
  g.prefetchOutput(buffers.out(0), position + 1, ahead);
  simd::multiply({.rows = g.batch,
                  .columns = g.out,
                  .depth = g.windows[position].empty() ? 0 : g.in,
                  .a = buffers.in(0),
                  .aRows = {g.inputSize},
                  .b = buffers.in(1) + position * g.filterSize(),
                  .bStep = g.cells * g.out,
                  .c = buffers.out(0) + position * g.out,
                  .cRows = {g.outputSize},
                  .segments = g.windows[position],
                  .epilogue = {.bias = buffers.in(2), .relu = relu},
                  .prefetches = &ahead});
}

Kernel prepareForward(const Call& call) {
  const Geometry geometry(call.inputs[0], call.inputs[1], call.attributes);
  return {"windows in place", {}, [g = geometry, relu = call.epilogue.relu](const Buffers& buffers) {
            parallelItems(g.tasks, g.positions(), [&](int, int64_t position) { forward(g, buffers, position, relu); });
          }};
}

/// Adds a position's share to the part `owned` of each example's gradient. `gradient` is scratch for [batch, out],
/// whose rows evict one another where they lie, and `transposed` for [out, cells, in].
void scatter(const Geometry& g, const Buffers& buffers, int64_t position, Range owned, float* gradient,
             float* transposed) {
  const std::vector<simd::Segment>& whole = g.windows[position];
  const auto from = [&](int64_t start) { return std::ranges::lower_bound(whole, start, {}, &simd::Segment::a); };
  const std::span window(from(owned.begin), from(owned.end));
  if (window.empty()) return;
  simd::PrefetchQueue ahead;
  g.prefetchFilter(buffers.in(2), position + 1, ahead);
  g.prefetchOutput(buffers.in(0), position + 1, ahead);
  simd::gatherRows(buffers.in(0) + position * g.out, g.outputSize, g.batch, g.out, gradient);

  const float* filter = buffers.in(2) + position * g.filterSize();
  for (size_t first = 0, end = 0; first < window.size(); first = end) {
    // Cells that are neighbours in the input make one wider GEMM.
    end = first + 1;
    while (end < window.size() && window[end].a == window[end - 1].a + g.in) ++end;
    const int64_t width = static_cast<int64_t>(end - first) * g.in;
    for (size_t i = first; i < end; ++i) {
      simd::transpose(filter + window[i].b, g.cells * g.out, transposed + (i - first) * g.in, width, g.in, g.out);
    }
    float* target = buffers.out(0) + window[first].a;
    simd::multiply({.rows = g.batch,
                    .columns = width,
                    .depth = g.out,
                    .a = gradient,
                    .aRows = {g.out},
                    .b = transposed,
                    .bStep = width,
                    .c = target,
                    .cRows = {g.inputSize},
                    .epilogue = {.addend = target},
                    .prefetches = &ahead});
  }
}

/// Windows overlap, so tasks share out the input's pixels and not the positions.
Kernel prepareBackwardData(const Call& call) {
  const Geometry geometry(call.inputs[1], call.inputs[2], call.attributes);
  ScratchPlan scratch;
  const auto gradient = scratch.floatsEach(geometry.batch * geometry.out, geometry.tasks);
  const int64_t bands = geometry.tasks == 1 ? 1 : geometry.tasks * kBandsEach;
  const auto transposed = scratch.floatsEach(geometry.filterSize(), geometry.tasks);
  return {"windows in place", scratch.needs(), [=, g = geometry](const Buffers& buffers) {
            parallelItems(g.tasks, bands, [&](int task, int64_t band) {
              const Range pixels = chunkOf(g.inputSize / g.in, band, bands);
              const Range owned{pixels.begin * g.in, pixels.end * g.in};
              for (int64_t example = 0; example < g.batch; ++example) {
                std::fill_n(buffers.out(0) + example * g.inputSize + owned.begin, owned.size(), 0.0F);
              }
              for (int64_t position = 0; position < g.positions(); ++position) {
                scatter(g, buffers, position, owned, gradient.in(buffers, task), transposed.in(buffers, task));
              }
            });
          }};
}

/// One position's filter gradient. `gradient` is scratch for [batch, out], and `tables` for two offsets a row.
void correlate(const Geometry& g, const Buffers& buffers, int64_t position, float* gradient, int64_t* tables,
               float* filterGradient, simd::PrefetchQueue& ahead) {
  int64_t* sources = tables;
  int64_t* targets = tables + g.cells * g.in;
  int64_t rows = 0;
  for (const auto [pixel, cell] : g.windows[position]) {
    for (int64_t channel = 0; channel < g.in; ++channel, ++rows) {
      sources[rows] = pixel + channel;
      targets[rows] = channel * g.cells * g.out + cell;
    }
  }
  if (rows < g.cells * g.in) std::fill_n(filterGradient, g.filterSize(), 0.0F);
  simd::gatherRows(buffers.in(0) + position * g.out, g.outputSize, g.batch, g.out, gradient);
  simd::multiply({.rows = rows,
                  .columns = g.out,
                  .depth = g.batch,
                  .a = buffers.in(1),
                  .aRows = {.table = sources},
                  .aStep = g.inputSize,
                  .b = gradient,
                  .bStep = g.out,
                  .c = filterGradient,
                  .cRows = {.table = targets},
                  .prefetches = &ahead});
}

Kernel prepareWeightGradient(const Call& call, ChainedKernel consumer) {
  const Geometry geometry(call.inputs[1], call.outputs[0], call.attributes);
  ScratchPlan scratch;
  const auto gradient = scratch.floatsEach(geometry.batch * geometry.out, geometry.tasks);
  const auto tables = scratch.bytesEach(2 * geometry.cells * geometry.in * int64_t{sizeof(int64_t)}, geometry.tasks);
  consumer.reserve(scratch, geometry.tasks, geometry.filterSize());
  return {"windows in place" + consumer.name(), scratch.needs(), [=, g = geometry](const Buffers& buffers) {
            parallelItems(g.tasks, g.positions(), [&](int task, int64_t position) {
              const Range filter{position * g.filterSize(), (position + 1) * g.filterSize()};
              simd::PrefetchQueue ahead;
              consumer.prefetch(buffers, task, filter, ahead);
              g.prefetchInput(buffers.in(1), position + 1, ahead);
              g.prefetchOutput(buffers.in(0), position + 1, ahead);
              correlate(g, buffers, position, gradient.in(buffers, task), tables.in<int64_t>(buffers, task),
                        consumer.placeOf(buffers, task, filter), ahead);
              consumer.run(buffers, task, filter);
            });
          }};
}

const FastKernel kLocallyConnected({
    .op = "locally_connected",
    .epilogue = {.relu = true},
    .arrange = [](Call& call) { arrangeChannelsLast(call, 1, 1); },
    .prepare = prepareForward,
});

const FastKernel kBackwardData({
    .op = "locally_connected_adjoint",
    .arrange = [](Call& call) { arrangeChannelsLast(call, 2, 1); },
    .prepare = prepareBackwardData,
});

const FastKernel kWeightGradient({
    .op = "locally_connected_weight_gradient",
    .arrange = [](Call& call) { arrangeChannelsLast(call, 2, 0); },
    .prepare = [](const Call& call) { return prepareWeightGradient(call, {}); },
    .withConsumer =
        [](const Call& call, const ChainedKernel& consumer) {
          const bool suits = consumer.takes(call.outputs[0].size() / call.outputs[0].dim(0));
          return suits ? std::optional(prepareWeightGradient(call, consumer)) : std::nullopt;
        },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
