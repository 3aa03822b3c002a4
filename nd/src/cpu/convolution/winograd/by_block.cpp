#include <array>

#include "cpu/convolution/winograd/tiling.h"
#include "cpu/epilogue.h"
#include "cpu/simd/transpose.h"

// A block of tiles at a time goes to the 36 points, through a GEMM at each, and back, all in cache.
namespace dl4cpp::nd::cpu::convolution {
namespace {

/// With fewer tiles, the time goes on the weights, which the transform makes four times as many.
constexpr int64_t kMinTiles = 48;

/// Constant weights are transformed only once, so they need fewer if the result stays in the second-level cache.
constexpr int64_t kMinTilesIfConstant = 16;
constexpr int64_t kMaxCachedPoints = 64 * int64_t{1024};

constexpr int64_t kMaxBlockTiles = 48;

/// The points of a block leave room in the second-level cache for the weights. Its tiles are whole register tiles.
int64_t blockTilesOf(const Geometry& geometry) {
  return geometry.in + geometry.out > 96 ? kMaxBlockTiles / 2 : kMaxBlockTiles;
}

/// With more pairs of channels, each block would bring the weights in from memory again.
constexpr int64_t kMaxByBlock = 12'000;

bool goesByPoint(const Geometry& geometry) { return geometry.in * geometry.out > kMaxByBlock; }

/// What both directions share: the tiles, who takes which, and scratch memory for their points.
struct Blocks {
  explicit Blocks(const Geometry& geometry)
      : count(tileCount(geometry)),
        size(blockTilesOf(geometry)),
        tasks(std::min(geometry.tasks(), threadsFor(ceilDiv(count, 8), geometry.batch * geometry.work() / count * 2))),
        inputs(geometry, true, size),
        outputs(geometry, false, size),
        inputPoints(scratch.floatsEach(kPoints * inputs.pointStride(), tasks)),
        outputPoints(scratch.floatsEach(kPoints * outputs.pointStride(), tasks)) {}

  /// Calls `body(block, next block)` for a share of the tiles.
  template <class Body>
  void forEach(Range chunk, Body body) const {
    for (Range block = chunk.first(size); block.size() > 0; block = chunk.from(block.end).first(size)) {
      body(block, Range{block.end, count}.first(size));
    }
  }

  /// Into how many chunks to cut the tiles, for chunks of at least `blocks` blocks.
  int64_t chunksOf(int64_t blocks) const {
    return chunkCount(tasks, count / (blocks * kMaxBlockTiles), kWorkPerThread);
  }

  int64_t count;
  int64_t size;
  int tasks;
  Tiling inputs;
  Tiling outputs;
  ScratchPlan scratch;
  ScratchPlan::PerTask inputPoints;
  ScratchPlan::PerTask outputPoints;
};

}  // namespace

bool suitsWinograd(const Geometry& geometry) {
  const int64_t side = geometry.window.axes[0].kernel;
  const auto suits = [&](const WindowAxis& axis) {
    return axis.kernel == side && axis.stride == 1 && axis.dilation == 1 && axis.size > 0 &&
           std::max(axis.before, axis.after) < side;
  };
  if (geometry.window.axes.size() != 2 || !std::ranges::all_of(geometry.window.axes, suits)) return false;
  if (side != 3 && side != 5) return false;
  const int64_t tiles = tileCount(geometry);
  const bool fillsTiles =
      2 * geometry.batch * geometry.window.positionCount() > tiles * outputSide(side) * outputSide(side);
  const bool isCached = geometry.hasConstantWeights && kPoints * geometry.in * geometry.out <= kMaxCachedPoints;
  return std::min(geometry.in, geometry.out) >= kMinWinogradChannels && fillsTiles &&
         tiles >= (isCached ? kMinTilesIfConstant : kMinTiles);
}

Kernel winograd(const Call& call, const Geometry& geometry, bool flipsKernel) {
  if (goesByPoint(geometry)) return winogradByPoint(call, geometry, flipsKernel);
  const int64_t in = geometry.in;
  const int64_t out = geometry.out;
  const int64_t weightStride = pointStrideFor(in * out);
  const Blocks blocks(geometry);
  const auto convolve = [=, panels = panelsOf(out), epilogue = EpilogueBinding(call)](const Buffers& buffers, int task,
                                                                                      Range chunk) {
    float* inputs = blocks.inputPoints.in(buffers, task);
    float* outputs = blocks.outputPoints.in(buffers, task);
    const simd::Epilogue then = epilogue.in(buffers);
    blocks.forEach(chunk, [&](Range block, Range next) {
      transformInputs(blocks.inputs[block], buffers.in(0), inputs);
      std::array<OutputSet, kMaxBlockTiles> blank{};
      // No ReLU opens or shuts on what the backward-data pass gives.
      if (!flipsKernel) findBlankWindows(blocks.inputs[block], buffers.in(0), blank.data());
      for (int64_t point = 0; point < kPoints; ++point) {
        blocks.inputs.prefetch(buffers.in(0), next, point);
        for (const float* image : {static_cast<const float*>(buffers.out(0)), then.addend, then.reluMask}) {
          blocks.outputs.prefetch(image, block, point);
        }
        for (const Range panel : panels) {
          const float* weights = buffers.in(1) + point * weightStride + panel.begin * in;
          simd::multiply({.rows = block.size(),
                          .columns = panel.size(),
                          .depth = in,
                          .a = inputs + point * blocks.inputs.pointStride(),
                          .aRows = {blocks.inputs.tileStride()},
                          .b = weights,
                          .bStep = panel.size(),
                          .c = outputs + point * blocks.outputs.pointStride() + panel.begin,
                          .cRows = {blocks.outputs.tileStride()}});
        }
      }
      transformOutputs(blocks.outputs[block], outputs, blank.data(), then, buffers.out(0));
    });
  };
  return {geometry.nameOf("winograd"), blocks.scratch.needs(),
          [convolve, tasks = blocks.tasks, count = blocks.count, chunks = blocks.chunksOf(1)](const Buffers& buffers) {
            parallelItems(tasks, chunks,
                          [&](int task, int64_t index) { convolve(buffers, task, chunkOf(count, index, chunks)); });
          },
          transformedWeights(geometry, flipsKernel)};
}

/// Each share of the tiles has its own sum of the gradient of the transformed weights.
Kernel winogradWeightGradient(const Geometry& geometry) {
  if (goesByPoint(geometry)) return winogradWeightGradientByPoint(geometry);
  const int64_t in = geometry.in;
  const int64_t out = geometry.out;
  const int64_t side = geometry.window.axes[0].kernel;
  const int64_t cells = side * side;
  const int64_t weightStride = pointStrideFor(in * out);
  Blocks blocks(geometry);
  const auto sums = blocks.scratch.floatsEach(kPoints * weightStride, blocks.tasks);
  const int64_t chunks = blocks.chunksOf(4);
  const auto restored = blocks.scratch.floats(geometry.weightCount(), chunks);
  const auto sumChunk = [=](const Buffers& buffers, int task, int64_t index) {
    float* inputs = blocks.inputPoints.in(buffers, task);
    float* gradients = blocks.outputPoints.in(buffers, task);
    bool isFirst = true;
    blocks.forEach(chunkOf(blocks.count, index, chunks), [&](Range block, Range next) {
      transformInputs(blocks.inputs[block], buffers.in(0), inputs);
      transformGradients(blocks.outputs[block], buffers.in(1), gradients);
      for (int64_t point = 0; point < kPoints; ++point) {
        blocks.inputs.prefetch(buffers.in(0), next, point);
        blocks.outputs.prefetch(buffers.in(1), next, point);
        float* sum = sums.in(buffers, task) + point * weightStride;
        simd::multiply({.rows = in,
                        .columns = out,
                        .depth = block.size(),
                        .a = inputs + point * blocks.inputs.pointStride(),
                        .aRows = {1},
                        .aStep = blocks.inputs.tileStride(),
                        .b = gradients + point * blocks.outputs.pointStride(),
                        .bStep = blocks.outputs.tileStride(),
                        .c = sum,
                        .cRows = {out},
                        .epilogue = {.addend = isFirst ? nullptr : sum}});
      }
      isFirst = false;
    });
    restoreWeights(side, sums.in(buffers, task), weightStride, in * out, restored.in(buffers, index));
  };
  return {geometry.nameOf("winograd"), blocks.scratch.needs(), [=, tasks = blocks.tasks](const Buffers& buffers) {
            parallelItems(tasks, chunks, [&](int task, int64_t index) { sumChunk(buffers, task, index); });
            restored.addUp(buffers, chunks, cells * in * out, restored.in(buffers));
            parallelFor(in, cells * out,
                        [&](int64_t begin, int64_t end) {  // From [cells, in, out] to [out, in, cells].
                          for (int64_t i = begin; i < end; ++i) {
                            simd::transpose(restored.in(buffers) + i * out, in * out, buffers.out(0) + cells * i,
                                            cells * in, cells, out);
                          }
                        });
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
