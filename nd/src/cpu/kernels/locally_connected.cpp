#include "cpu/fast_kernel.h"
#include "cpu/parallel.h"
#include "cpu/prefetch.h"
#include "cpu/simd/gemm.h"
#include "cpu/simd/transpose.h"
#include "ops/neural/window.h"

// One product per position, whose rows are the examples. Threads share out the positions, so each weight is read once.
namespace dl4cpp::nd::cpu {
namespace {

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

  int64_t filterSize() const { return in * cells * out; }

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

Kernel prepareForward(const Call& call) {
  const Geometry geometry(call.inputs[0], call.inputs[1], call.attributes);
  return {"windows in place", 0, [g = geometry, relu = call.attributes.has("relu")](const Buffers& buffers) {
            parallelTasks(g.tasks, [&](int task) {
              const Range share = shareOf(std::ssize(g.windows), task, g.tasks);
              for (int64_t position = share.begin; position < share.end; ++position) {
                if (position + 1 < share.end) prefetch(buffers.in(1) + (position + 1) * g.filterSize(), g.filterSize());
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
                                .epilogue = {.bias = buffers.in(2), .relu = relu}});
              }
            });
          }};
}

/// Room for one position's operands. Where they lie, the rows of a batch are so far apart that they evict one another.
struct Room {
  float* gradient;       ///< [batch, out]
  float* turned;         ///< [out, cells, in]
  float* inputGradient;  ///< Is added to.
};

void backpropagate(const Geometry& g, const Buffers& buffers, int64_t position, const Room& room) {
  const std::vector<simd::Segment>& window = g.windows[position];
  const float* filter = buffers.in(2) + position * g.filterSize();
  float* filterGradient = buffers.out(1) + position * g.filterSize();
  if (std::ssize(window) < g.cells) std::fill_n(filterGradient, g.filterSize(), 0.0F);
  simd::gatherRows(buffers.in(0) + position * g.out, g.outputSize, g.batch, g.out, room.gradient);

  for (size_t first = 0, end = 0; first < window.size(); first = end) {
    // Cells that are neighbours in the input make one wider product.
    end = first + 1;
    while (end < window.size() && window[end].a == window[end - 1].a + g.in) ++end;
    const int64_t width = static_cast<int64_t>(end - first) * g.in;
    for (size_t i = first; i < end; ++i) {
      const auto [pixel, cell] = window[i];
      if (position + 1 < std::ssize(g.windows)) {
        const int64_t ahead = g.filterSize() + cell * g.in;
        prefetch(filter + ahead, g.in * g.out);
        prefetch(filterGradient + ahead, g.in * g.out);
      }
      simd::transpose(filter + cell, g.cells * g.out, room.turned + (i - first) * g.in, width, g.in, g.out);
      simd::multiply({.rows = g.in,
                      .columns = g.out,
                      .depth = g.batch,
                      .a = buffers.in(1) + pixel,
                      .aRows = {1},
                      .aStep = g.inputSize,
                      .b = room.gradient,
                      .bStep = g.out,
                      .c = filterGradient + cell,
                      .cRows = {g.cells * g.out}});
    }
    float* target = room.inputGradient + window[first].a;
    simd::multiply({.rows = g.batch,
                    .columns = width,
                    .depth = g.out,
                    .a = room.gradient,
                    .aRows = {g.out},
                    .b = room.turned,
                    .bStep = width,
                    .c = target,
                    .cRows = {g.inputSize},
                    .epilogue = {.addend = target}});
  }
}

Kernel prepareGradient(const Call& call) {
  const Geometry geometry(call.inputs[1], call.inputs[2], call.attributes);
  const int64_t count = call.inputs[1].size();
  ScratchPlan scratch;
  const auto turned = scratch.floats(geometry.filterSize(), geometry.tasks);
  const auto gradient = scratch.floats(geometry.batch * geometry.out, geometry.tasks);
  const auto sums = scratch.floats(count, geometry.tasks);  // Windows of different tasks overlap.
  return {"windows in place", scratch.bytes(), [=, g = geometry](const Buffers& buffers) {
            parallelTasks(g.tasks, [&](int task) {
              std::fill_n(sums.in(buffers, task), count, 0.0F);
              const Range share = shareOf(std::ssize(g.windows), task, g.tasks);
              for (int64_t position = share.begin; position < share.end; ++position) {
                backpropagate(g, buffers, position,
                              {gradient.in(buffers, task), turned.in(buffers, task), sums.in(buffers, task)});
              }
            });
            sums.addUp(buffers, g.tasks, count, buffers.out(0));
          }};
}

const FastKernel kLocallyConnected({
    .op = "locally_connected",
    .arrange = [](Call& call) { arrangeChannelsLast(call, 1, 1); },
    .prepare = prepareForward,
});

const FastKernel kLocallyConnectedGradient({
    .op = "locally_connected_gradient",
    .arrange = [](Call& call) { arrangeChannelsLast(call, 2, 1); },
    .prepare = prepareGradient,
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
