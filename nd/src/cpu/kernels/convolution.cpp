#include "cpu/fast_kernel.h"
#include "cpu/onednn.h"
#include "cpu/padded_image.h"
#include "cpu/parallel.h"
#include "cpu/simd/gemm.h"
#include "cpu/simd/transpose.h"

// Convolutions with few channels, which fill oneDNN's blocks badly, as matrix products that read their windows in
// place. Each thread takes whole examples. All others go to oneDNN.
namespace dl4cpp::nd::cpu {
namespace {

/// Up to here, the weights stay in the second-level cache from one example to the next.
constexpr int64_t kMostDirectWeights = 80'000;

/// The weight gradient packs about this many positions of the output's gradient at a time.
constexpr int64_t kBlockPositions = 256;

constexpr int64_t kOutAxis = 0;
constexpr int64_t kInAxis = 1;

struct Geometry {
  Geometry(const Argument& x, const Argument& weights, const Attributes& attributes)
      : window(x.shape(), spatial(weights.shape()), attributes), batch(x.dim(0)), in(x.dim(1)), out(weights.dim(0)) {}

  int64_t weightCount() const { return window.cellCount() * in * out; }
  int64_t outputSize() const { return window.positionCount() * out; }
  int64_t work() const { return window.positionCount() * weightCount() / 16 + 1; }
  int tasks() const { return threadsFor(batch, work()); }

  /// Undilated, the cells along the last axis are one run in memory.
  int64_t cellsPerRun() const { return window.axes.back().dilation == 1 ? window.axes.back().kernel : 1; }

  /// Whether the adjoint is best done as a convolution of the padded gradient, which multiplies by the padding too.
  bool adjointGathers() const {
    const auto suits = [](const WindowAxis& a) { return a.stride == 1 && std::max(a.before, a.after) < a.extent(); };
    return std::ranges::all_of(window.axes, suits) &&
           4 * elementCount(window.each(&WindowAxis::size)) <= 5 * window.positionCount();
  }

  Window window;
  int64_t batch;
  int64_t in;
  int64_t out;
};

bool isDirect(const Call& call, const Geometry& geometry) {
  const bool usesAllThreads = geometry.tasks() == threadsFor(geometry.batch * geometry.work(), 1);
  return call.attributes.integer("groups") == 1 && geometry.weightCount() <= kMostDirectWeights && usesAllThreads &&
         !(onednn::usesBFloat16() && geometry.in >= 16);
}

/// The order [kernel..., summed, last `runAxes` of the kernel, other], where `summed` is the channel axis that the
/// product sums over.
Axes weightOrder(int64_t rank, int64_t summed, int64_t runAxes) {
  Axes order = spatial(allAxes(rank));
  order.insert(order.end() - runAxes, summed);
  order.push_back(summed == kInAxis ? kOutAxis : kInAxis);
  return order;
}

/// Slides `weights` over each example of input 0, giving `columns` channels at each of the image's positions.
Kernel slide(std::string name, const Geometry& geometry, const PaddedImage& image, std::vector<simd::Segment> segments,
             int64_t depth, int64_t columns, bool hasBias = false, bool relu = false) {
  ScratchPlan scratch;
  const int tasks = geometry.tasks();
  const auto padded = scratch.floats(image.hasPadding() ? image.size() : 0, tasks);
  const int64_t rows = std::ssize(image.positions());
  return {
      std::move(name), scratch.bytes(), [=, batch = geometry.batch](const Buffers& buffers) {
        parallelTasks(tasks, [&](int task) {
          image.prepare(padded.in(buffers, task), 0);
          const Range share = shareOf(batch, task, tasks);
          for (int64_t example = share.begin; example < share.end; ++example) {
            simd::multiply({.rows = rows,
                            .columns = columns,
                            .depth = depth,
                            .a = image.place(buffers.in(0) + example * image.unpaddedSize(), padded.in(buffers, task)),
                            .aRows = {.table = image.positions().data()},
                            .b = buffers.in(1),
                            .bStep = columns,
                            .c = buffers.out(0) + example * rows * columns,
                            .cRows = {columns},
                            .segments = segments,
                            .epilogue = {.bias = hasBias ? buffers.in(2) : nullptr, .relu = relu}});
          }
        });
      }};
}

std::string nameOf(std::string_view method, const Geometry& geometry) {
  return str(method, ' ', geometry.in, '>', geometry.out, ' ', geometry.window.each(&WindowAxis::positions));
}

/// Weights are [kernel..., in, out].
Kernel directConvolution(const Call& call, const Geometry& geometry) {
  const PaddedImage image(geometry.window, geometry.in);
  std::vector<simd::Segment> runs;
  for (int64_t cell = 0; cell < geometry.window.cellCount(); cell += geometry.cellsPerRun()) {
    runs.push_back({image.cells()[cell], cell * geometry.in * geometry.out});
  }
  return slide(nameOf("direct", geometry), geometry, image, runs, geometry.cellsPerRun() * geometry.in, geometry.out,
               call.inputs[2].present, call.attributes.has("relu"));
}

/// A convolution of the gradient with the kernel turned round. Weights are [kernel..., out, in].
Kernel gatheringAdjoint(const Geometry& geometry) {
  Window turned = geometry.window;
  for (WindowAxis& axis : turned.axes) {
    axis = {axis.positions(),
            axis.kernel,
            1,
            axis.dilation,
            axis.extent() - 1 - axis.before,
            axis.extent() - 1 - axis.after};
  }
  const PaddedImage image(turned, geometry.out);
  std::vector<simd::Segment> cells;
  for (const int64_t offset : image.cells()) {
    cells.push_back({offset, (turned.cellCount() - 1 - std::ssize(cells)) * geometry.in * geometry.out});
  }
  return slide(nameOf("gather", geometry), geometry, image, cells, geometry.out, geometry.in);
}

/// Each position adds its share to every run of cells in its window. Weights are [runs, out, cells of a run, in].
Kernel scatteringAdjoint(const Geometry& geometry) {
  const PaddedImage image(geometry.window, geometry.in);
  ScratchPlan scratch;
  const int tasks = geometry.tasks();
  const auto padded = scratch.floats(image.hasPadding() ? image.size() : 0, tasks);

  const auto scatter = [=](const float* gradient, const float* weights, float* target) {
    std::fill_n(target, image.size(), 0.0F);
    for (int64_t cell = 0; cell < std::ssize(image.cells()); cell += geometry.cellsPerRun()) {
      float* run = target + image.cells()[cell];
      simd::multiply({.rows = std::ssize(image.positions()),
                      .columns = geometry.cellsPerRun() * geometry.in,
                      .depth = geometry.out,
                      .a = gradient,
                      .aRows = {geometry.out},
                      .b = weights + cell * geometry.in * geometry.out,
                      .bStep = geometry.cellsPerRun() * geometry.in,
                      .c = run,
                      .cRows = {.table = image.positions().data()},
                      .epilogue = {.addend = run}});
    }
  };
  return {
      nameOf("scatter", geometry), scratch.bytes(), [=, outputSize = geometry.outputSize()](const Buffers& buffers) {
        parallelTasks(tasks, [&](int task) {
          const Range share = shareOf(geometry.batch, task, tasks);
          for (int64_t example = share.begin; example < share.end; ++example) {
            image.produce(buffers.out(0) + example * image.unpaddedSize(), padded.in(buffers, task),
                          [&](float* target) { scatter(buffers.in(0) + example * outputSize, buffers.in(1), target); });
          }
        });
      }};
}

/// Each task sums over its own examples, as [in, cells, out]. The totals go out transposed.
Kernel directWeightGradient(const Geometry& geometry) {
  const PaddedImage image(geometry.window, geometry.in);
  const WindowAxis along = geometry.window.axes.back();
  const int64_t cells = geometry.window.cellCount();
  std::vector<int64_t> sources;
  std::vector<int64_t> targets;
  for (int64_t row = 0; row < cells * geometry.in; ++row) {
    sources.push_back(image.cells()[row / geometry.in] + row % geometry.in);
    targets.push_back((row % geometry.in * cells + row / geometry.in) * geometry.out);
  }

  // A block is some lines of a large example, or several small examples.
  const int64_t positions = geometry.window.positionCount();
  const int64_t group = std::max<int64_t>(kBlockPositions / positions, 1);
  const int64_t linesPerBlock = ceilDiv(kBlockPositions, along.positions());
  const int64_t blockSize = linesPerBlock * along.positions();
  std::vector<simd::Segment> lines;
  for (int64_t at = 0; at < group * positions; at += along.positions()) {
    lines.push_back({at / positions * image.size() + image.positions()[at % positions], at % blockSize});
  }

  ScratchPlan scratch;
  const int tasks = geometry.tasks();
  const int64_t count = geometry.weightCount();
  const auto padded = scratch.floats(image.hasPadding() ? group * image.size() : 0, tasks);
  const auto packed = scratch.floats(blockSize * geometry.out, tasks);
  const auto sums = scratch.floats(count, tasks);

  const auto accumulate = [=](const float* x, const float* gradient, int64_t examples, float* block, float* sum) {
    const int64_t lineCount = examples * positions / along.positions();
    for (int64_t line = 0; line < lineCount; line += linesPerBlock) {
      const auto segments = std::span(lines).subspan(line, std::min(linesPerBlock, lineCount - line));
      simd::pack(gradient + line * along.positions() * geometry.out, geometry.out, 1,
                 std::ssize(segments) * along.positions(), geometry.out, block);
      simd::multiply({.rows = std::ssize(sources),
                      .columns = geometry.out,
                      .depth = along.positions(),
                      .a = x,
                      .aRows = {.table = sources.data()},
                      .aStep = along.stride * geometry.in,
                      .b = block,
                      .c = sum,
                      .cRows = {.table = targets.data()},
                      .segments = segments,
                      .epilogue = {.addend = sum}});
    }
  };
  return {nameOf("direct", geometry), scratch.bytes(), [=, outputSize = geometry.outputSize()](const Buffers& buffers) {
            parallelTasks(tasks, [&](int task) {
              image.prepare(padded.in(buffers, task), 0, group);
              std::fill_n(sums.in(buffers, task), count, 0.0F);
              const Range share = shareOf(geometry.batch, task, tasks);
              for (int64_t first = share.begin; first < share.end; first += group) {
                const int64_t examples = std::min(group, share.end - first);
                accumulate(
                    image.place(buffers.in(0) + first * image.unpaddedSize(), padded.in(buffers, task), examples),
                    buffers.in(1) + first * outputSize, examples, packed.in(buffers, task), sums.in(buffers, task));
              }
            });
            sums.addUp(buffers, tasks, count, sums.in(buffers));
            simd::transpose(sums.in(buffers), geometry.out, buffers.out(0), count / geometry.out, count / geometry.out,
                            geometry.out);
          }};
}

void arrangeWithWeights(Call& call, const Axes& order) {
  Argument weights = call.inputs[1];
  weights.makeDense(order);
  arrangeChannelsLast(call, 1, 1);
  call.inputs[1] = weights;
}

bool accepts(const Call& call) { return hasPlainPadding(call.attributes); }

const FastKernel kConvolution({
    .op = "convolution",
    .accepts = accepts,
    .arrange =
        [](Call& call) {
          const Argument& weights = call.inputs[1];
          const bool direct = isDirect(call, {call.inputs[0], weights, call.attributes});
          arrangeWithWeights(call, direct ? weightOrder(weights.rank(), kInAxis, 0) : allAxes(weights.rank()));
        },
    .prepare =
        [](const Call& call) {
          const Geometry geometry(call.inputs[0], call.inputs[1], call.attributes);
          return isDirect(call, geometry) ? directConvolution(call, geometry) : onednn::prepareConvolution(call);
        },
});

const FastKernel kAdjoint({
    .op = "convolution_adjoint",
    .accepts = accepts,
    .arrange =
        [](Call& call) {
          const Argument& weights = call.inputs[1];
          const Geometry geometry(call.outputs[0], weights, call.attributes);
          const int64_t runAxes = !geometry.adjointGathers() && geometry.cellsPerRun() > 1 ? 1 : 0;
          arrangeWithWeights(call, isDirect(call, geometry) ? weightOrder(weights.rank(), kOutAxis, runAxes)
                                                            : allAxes(weights.rank()));
        },
    .prepare =
        [](const Call& call) {
          const Geometry geometry(call.outputs[0], call.inputs[1], call.attributes);
          if (!isDirect(call, geometry)) return onednn::prepareConvolution(call);
          return geometry.adjointGathers() ? gatheringAdjoint(geometry) : scatteringAdjoint(geometry);
        },
});

const FastKernel kWeightGradient({
    .op = "convolution_weight_gradient",
    .accepts = accepts,
    .arrange = [](Call& call) { arrangeChannelsLast(call, 2, 0); },
    .prepare =
        [](const Call& call) {
          const Geometry geometry(call.inputs[0], call.outputs[0], call.attributes);
          return isDirect(call, geometry) ? directWeightGradient(geometry) : onednn::prepareConvolution(call);
        },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
