#include "cpu/simd/winograd.h"

#include <array>

#include "cpu/convolution/methods.h"
#include "cpu/epilogue.h"
#include "cpu/simd/gemm.h"
#include "cpu/simd/transpose.h"

// A block of tiles at a time goes to the 36 points, through a GEMM at each, and back, all in cache.
namespace dl4cpp::nd::cpu::convolution {
namespace {

using namespace simd::winograd;
using simd::kLineFloats;

/// The widest vector. With fewer channels, the transforms would cost more than they save anyway.
constexpr int64_t kMinChannels = 16;

/// With fewer tiles, the time goes on the weights, which the transform makes four times as many.
constexpr int64_t kMinTiles = 48;

/// Constant weights are transformed only once, so they need fewer if the result stays in the second-level cache.
constexpr int64_t kMinTilesIfConstant = 16;
constexpr int64_t kMaxCachedPoints = 64 * int64_t{1024};

/// Tiles in a block: whole register tiles of any GEMM.
constexpr int64_t kBlockTiles = 48;

int64_t tilesAlong(const WindowAxis& axis) { return ceilDiv(axis.positions(), outputSide(axis.kernel)); }

int64_t tileCount(const Geometry& geometry) { return geometry.batch * elementCount(geometry.window.each(tilesAlong)); }

/// An odd number of cache lines, so that the points fall in different sets of the cache.
int64_t pointStrideFor(int64_t floats) { return (ceilDiv(floats, kLineFloats) | 1) * kLineFloats; }

/// The tiles of the input or of the output, for all examples.
class Tiling {
 public:
  Tiling(const Geometry& geometry, bool ofInput)
      : side_(outputSide(geometry.window.axes[0].kernel)),
        reach_(ofInput ? kInputSide : side_),
        channels_(ofInput ? geometry.in : geometry.out),
        pointStride_(pointStrideFor(kBlockTiles * channels_)) {
    const std::vector<WindowAxis>& axes = geometry.window.axes;
    const Shape sizes =
        ofInput ? geometry.window.each(&WindowAxis::size) : geometry.window.each(&WindowAxis::positions);
    const auto start = [&](size_t axis, int64_t tile) { return tile * side_ - (ofInput ? axes[axis].before : 0); };
    const auto inside = [&](size_t axis, int64_t tile) {
      uint8_t bits = 0;
      for (int64_t i = 0; i < kInputSide; ++i) {
        if (const int64_t at = start(axis, tile) + i; at >= 0 && at < sizes[axis]) bits |= 1 << i;
      }
      return bits;
    };
    lineStride_ = sizes[1] * channels_;
    size_ = geometry.batch * sizes[0] * lineStride_;
    for (int64_t example = 0; example < geometry.batch; ++example) {
      for (int64_t row = 0; row < tilesAlong(axes[0]); ++row) {
        for (int64_t column = 0; column < tilesAlong(axes[1]); ++column) {
          tiles_.push_back({(example * sizes[0] + start(0, row)) * lineStride_ + start(1, column) * channels_,
                            inside(0, row), inside(1, column)});
        }
      }
    }
  }

  Tiles operator[](Range range) const {
    return {std::span(tiles_).subspan(range.begin, range.size()), side_, channels_, lineStride_, pointStride_};
  }

  /// Asks for one of 36 chunks of the memory under some tiles, so that it arrives during the GEMMs.
  void prefetch(const float* images, Range range, int64_t point) const {
    if (!images || range.size() <= 0) return;
    const int64_t begin = std::max<int64_t>(tiles_[range.begin].offset, 0);
    const int64_t end = std::min(tiles_[range.end - 1].offset + (reach_ - 1) * lineStride_ + reach_ * channels_, size_);
    const int64_t share = roundUp(ceilDiv(end - begin, kPoints), kLineFloats);
    if (share > 2 * range.size() * channels_) return;  // The tiles cover little of long lines.
    const int64_t at = std::min(begin + point * share, end);
    for (int64_t i = at; i < std::min(at + share, end); i += kLineFloats) __builtin_prefetch(images + i, 0, 2);
  }

  int64_t pointStride() const { return pointStride_; }

 private:
  std::vector<Tile> tiles_;
  int64_t side_;
  int64_t reach_;
  int64_t size_;
  int64_t channels_;
  int64_t lineStride_;
  int64_t pointStride_;
};

/// What both directions share: the tiles, who takes which, and scratch memory for their points.
struct Blocks {
  explicit Blocks(const Geometry& geometry)
      : count(tileCount(geometry)),
        tasks(std::min(geometry.tasks(), threadsFor(ceilDiv(count, 8), geometry.batch * geometry.work() / count * 2))),
        inputs(geometry, true),
        outputs(geometry, false),
        inputPoints(scratch.floatsEach(kPoints * inputs.pointStride(), tasks)),
        outputPoints(scratch.floatsEach(kPoints * outputs.pointStride(), tasks)) {}

  /// Calls `body(block, next block)` for a share of the tiles.
  template <class Body>
  void forEach(Range chunk, Body body) const {
    for (Range block = chunk.first(kBlockTiles); block.size() > 0; block = chunk.from(block.end).first(kBlockTiles)) {
      body(block, Range{block.end, count}.first(kBlockTiles));
    }
  }

  /// Into how many chunks to cut the tiles, for chunks of at least `blocks` blocks.
  int64_t chunksOf(int64_t blocks) const { return chunkCount(tasks, count / (blocks * kBlockTiles), kWorkPerThread); }

  int64_t count;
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
  return std::min(geometry.in, geometry.out) >= kMinChannels && fillsTiles &&
         tiles >= (isCached ? kMinTilesIfConstant : kMinTiles);
}

Kernel winograd(const Call& call, const Geometry& geometry, bool flipsKernel) {
  const int64_t in = geometry.in;
  const int64_t out = geometry.out;
  const int64_t side = geometry.window.axes[0].kernel;
  const int64_t weightStride = pointStrideFor(in * out);
  const Blocks blocks(geometry);
  const auto convolve = [=, epilogue = EpilogueBinding(call)](const Buffers& buffers, int task, Range chunk) {
    float* inputs = blocks.inputPoints.in(buffers, task);
    float* outputs = blocks.outputPoints.in(buffers, task);
    const simd::Epilogue then = epilogue.in(buffers);
    blocks.forEach(chunk, [&](Range block, Range next) {
      transformInputs(blocks.inputs[block], buffers.in(0), inputs);
      std::array<OutputSet, kBlockTiles> blank{};
      // No ReLU opens or shuts on what the backward-data pass gives.
      if (!flipsKernel) findBlankWindows(blocks.inputs[block], buffers.in(0), blank.data());
      for (int64_t point = 0; point < kPoints; ++point) {
        blocks.inputs.prefetch(buffers.in(0), next, point);
        for (const float* image : {static_cast<const float*>(buffers.out(0)), then.addend, then.reluMask}) {
          blocks.outputs.prefetch(image, block, point);
        }
        simd::multiply({.rows = block.size(),
                        .columns = out,
                        .depth = in,
                        .a = inputs + point * blocks.inputs.pointStride(),
                        .aRows = {in},
                        .b = buffers.in(1) + point * weightStride,
                        .bStep = out,
                        .c = outputs + point * blocks.outputs.pointStride(),
                        .cRows = {out}});
      }
      transformOutputs(blocks.outputs[block], outputs, blank.data(), then, buffers.out(0));
    });
  };
  const auto transform = [=, count = in * out](const Buffers& buffers) {
    parallelFor(count / kMinChannels, kPoints * kMinChannels, [&](int64_t begin, int64_t end) {
      begin *= kMinChannels;
      end = end == count / kMinChannels ? count : end * kMinChannels;
      transformWeights(side, buffers.in(0) + begin + (flipsKernel ? (side * side - 1) * count : 0),
                       flipsKernel ? -count : count, end - begin, buffers.out(0) + begin, weightStride);
    });
  };
  return {geometry.nameOf("winograd"), blocks.scratch.needs(),
          [convolve, tasks = blocks.tasks, count = blocks.count, chunks = blocks.chunksOf(1)](const Buffers& buffers) {
            parallelItems(tasks, chunks,
                          [&](int task, int64_t index) { convolve(buffers, task, chunkOf(count, index, chunks)); });
          },
          Packing{str(flipsKernel ? "flip and " : "", "transform ", in, 'x', out),
                  {"winograd", {side, in, out, weightStride, flipsKernel}},
                  1,
                  kPoints * weightStride * int64_t{sizeof(float)},
                  transform}};
}

/// Each share of the tiles has its own sum of the gradient of the transformed weights.
Kernel winogradWeightGradient(const Geometry& geometry) {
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
                        .aStep = in,
                        .b = gradients + point * blocks.outputs.pointStride(),
                        .bStep = out,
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
