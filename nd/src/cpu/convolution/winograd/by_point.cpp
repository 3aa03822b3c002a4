#include <array>

#include "cpu/convolution/winograd/tiling.h"
#include "cpu/epilogue.h"
#include "cpu/simd/transpose.h"

// Three passes through memory: all tiles to the 36 points, a large GEMM at each point, and back.
namespace dl4cpp::nd::cpu::convolution {
namespace {

/// A batch with more tiles than this is taken in parts, which bounds the memory of their points.
constexpr int64_t kMaxTiles = 384;

/// The transforms are shared out in groups of so many tiles.
constexpr int64_t kGroup = 4;

struct Passes {
  explicit Passes(const Geometry& geometry)
      : count(tileCount(geometry)),
        parts(ceilDiv(count, kMaxTiles)),
        tasks(geometry.tasks()),
        inputs(geometry, true, ceilDiv(count, parts)),
        outputs(geometry, false, ceilDiv(count, parts)),
        inputPoints(scratch.floats(kPoints * inputs.pointStride())),
        outputPoints(scratch.floats(kPoints * outputs.pointStride())) {}

  /// Calls `body(tiles, index of the first within the part)` on all threads.
  template <class Body>
  void forGroups(Range part, Body body) const {
    parallelItems(tasks, ceilDiv(part.size(), kGroup), [&](int, int64_t group) {
      body(part.from(part.begin + group * kGroup).first(kGroup), group * kGroup);
    });
  }

  /// Calls `body(point, panel)` on all threads.
  template <class Body>
  void forPanels(const std::vector<Range>& panels, Body body) const {
    const int64_t each = std::ssize(panels);
    parallelItems(tasks, kPoints * each, [&](int, int64_t item) { body(item / each, panels[item % each]); });
  }

  /// Asks for as large a share of the next point's `floats` as the panel has of the columns.
  static void prefetch(const float* next, int64_t floats, Range panel, int64_t columns, simd::PrefetchQueue& ahead) {
    ahead.add(next + floats * panel.begin / columns, floats * panel.size() / columns);
  }

  int64_t count;
  int64_t parts;
  int tasks;
  Tiling inputs;
  Tiling outputs;
  ScratchPlan scratch;
  ScratchPlan::Shared inputPoints;
  ScratchPlan::Shared outputPoints;
};

}  // namespace

Kernel winogradByPoint(const Call& call, const Geometry& geometry, bool flipsKernel) {
  const int64_t in = geometry.in;
  const int64_t out = geometry.out;
  const int64_t weightStride = pointStrideFor(in * out);
  const Passes passes(geometry);
  const auto convolve = [=, panels = panelsOf(out), epilogue = EpilogueBinding(call)](const Buffers& buffers,
                                                                                      Range part) {
    const Tiling& from = passes.inputs;
    const Tiling& to = passes.outputs;
    float* inputs = passes.inputPoints.in(buffers);
    float* outputs = passes.outputPoints.in(buffers);
    passes.forGroups(part, [&](Range tiles, int64_t at) {
      transformInputs(from[tiles], buffers.in(0), inputs + at * from.tileStride());
    });
    passes.forPanels(panels, [&](int64_t point, Range panel) {
      const float* a = inputs + point * from.pointStride();
      const float* b = buffers.in(1) + point * weightStride + panel.begin * in;
      simd::PrefetchQueue ahead;
      ahead.add(b + panel.size() * in, panel.size() * in);
      Passes::prefetch(a + from.pointStride(), from.pointStride(), panel, out, ahead);
      simd::multiply({.rows = part.size(),
                      .columns = panel.size(),
                      .depth = in,
                      .a = a,
                      .aRows = {from.tileStride()},
                      .b = b,
                      .bStep = panel.size(),
                      .c = outputs + point * to.pointStride() + panel.begin,
                      .cRows = {to.tileStride()},
                      .prefetches = &ahead});
    });
    passes.forGroups(part, [&](Range tiles, int64_t at) {
      std::array<OutputSet, kGroup> blank{};
      if (!flipsKernel) findBlankWindows(from[tiles], buffers.in(0), blank.data());
      transformOutputs(to[tiles], outputs + at * to.tileStride(), blank.data(), epilogue.in(buffers), buffers.out(0));
    });
  };
  return {geometry.nameOf("winograd by point"), passes.scratch.needs(),
          [convolve, count = passes.count, parts = passes.parts](const Buffers& buffers) {
            for (int64_t part = 0; part < parts; ++part) convolve(buffers, chunkOf(count, part, parts));
          },
          transformedWeights(geometry, flipsKernel)};
}

/// The sums at each point are [out, in], as the weights are.
Kernel winogradWeightGradientByPoint(const Geometry& geometry) {
  const int64_t in = geometry.in;
  const int64_t out = geometry.out;
  const int64_t side = geometry.window.axes[0].kernel;
  const int64_t weightStride = pointStrideFor(in * out);
  Passes passes(geometry);
  const auto sums = passes.scratch.floats(kPoints * weightStride);
  const auto add = [=, panels = panelsOf(in)](const Buffers& buffers, Range part) {
    const Tiling& xs = passes.inputs;
    const Tiling& ys = passes.outputs;
    float* inputs = passes.inputPoints.in(buffers);
    float* gradients = passes.outputPoints.in(buffers);
    passes.forGroups(part, [&](Range tiles, int64_t at) {
      transformInputs(xs[tiles], buffers.in(0), inputs + at * xs.tileStride());
      transformGradients(ys[tiles], buffers.in(1), gradients + at * ys.tileStride());
    });
    passes.forPanels(panels, [&](int64_t point, Range panel) {
      const float* a = gradients + point * ys.pointStride();
      const float* b = inputs + point * xs.pointStride();
      float* c = sums.in(buffers) + point * weightStride + panel.begin * out;
      simd::PrefetchQueue ahead;
      Passes::prefetch(a + ys.pointStride(), ys.pointStride(), panel, in, ahead);
      Passes::prefetch(b + xs.pointStride(), xs.pointStride(), panel, in, ahead);
      ahead.add(c + panel.size() * out, panel.size() * out);
      simd::multiply({.rows = out,
                      .columns = panel.size(),
                      .depth = part.size(),
                      .a = a,
                      .aRows = {1},
                      .aStep = ys.tileStride(),
                      .b = b + panel.begin,
                      .bStep = xs.tileStride(),
                      .c = c,
                      .cRows = {panel.size()},
                      .epilogue = {.addend = part.begin > 0 ? c : nullptr},
                      .prefetches = &ahead});
    });
  };
  const auto restore = [=, panels = panelsOf(in), cells = side * side](const Buffers& buffers, int64_t begin,
                                                                       int64_t end) {
    std::array<float, kMaxPanelOfKernels> kernels;  // [cells, width]
    for (int64_t i = begin; i < end; ++i) {
      const Range panel = panels[i / out];
      const int64_t row = i % out;
      restoreWeights(side, sums.in(buffers) + panel.begin * out + row * panel.size(), weightStride, panel.size(),
                     kernels.data());
      simd::transpose(kernels.data(), panel.size(), buffers.out(0) + (row * in + panel.begin) * cells, cells, cells,
                      panel.size());
    }
  };
  return {geometry.nameOf("winograd by point"), passes.scratch.needs(),
          [add, restore, count = passes.count, parts = passes.parts,
           rows = out * std::ssize(panelsOf(in))](const Buffers& buffers) {
            for (int64_t part = 0; part < parts; ++part) add(buffers, chunkOf(count, part, parts));
            parallelFor(rows, kPoints * kMinWinogradChannels,
                        [&](int64_t begin, int64_t end) { restore(buffers, begin, end); });
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
