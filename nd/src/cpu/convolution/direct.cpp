#include "cpu/convolution/methods.h"
#include "cpu/convolution/padded_image.h"
#include "cpu/cpu_features.h"
#include "cpu/epilogue.h"
#include "cpu/gemm/prepacked.h"
#include "cpu/gemm/sparse.h"
#include "cpu/simd/bf16.h"
#include "cpu/simd/sparse.h"
#include "cpu/simd/transpose.h"

namespace dl4cpp::nd::cpu::convolution {
namespace {

/// Small examples are taken several at a time, to make a GEMM of about this many positions.
constexpr int64_t kGroupPositions = 96;

/// The weight gradient packs about this many positions of the output's gradient at a time.
constexpr int64_t kBlockPositions = 256;

/// A chunk should have many more positions than it takes to clear and add up its sums.
constexpr int64_t kMinChunkPositions = 1024;

/// How many of the values that are summed over share a float: 2 in bfloat16, if they come in twos.
int64_t valuesPerFloat(int64_t summed) { return arithmetic() == Arithmetic::PackedBf16 && summed % 2 == 0 ? 2 : 1; }

}  // namespace

Kernel direct(const Call& call, const Geometry& geometry, bool flipsKernel, ChainedKernel consumer) {
  const int64_t in = geometry.in / valuesPerFloat(geometry.in);
  const bool bf16 = in < geometry.in;
  const PaddedImage image(geometry.window, in);
  const int64_t cells = geometry.window.cellCount();
  const int64_t run = flipsKernel ? 1 : geometry.cellsPerRun();
  std::vector<simd::Segment> runs;
  for (int64_t cell = 0; cell < cells; cell += run) {
    runs.push_back({image.cells()[flipsKernel ? cells - 1 - cell : cell], cell * in});
  }

  const int tasks = geometry.tasks();
  const int parts = geometry.splitsByExample() ? 1 : tasks;
  const int64_t positions = geometry.window.positionCount();
  const int64_t group = std::min(ceilDiv(kGroupPositions, positions), geometry.batch);
  std::vector<int64_t> rows;
  for (int64_t at = 0; at < group * positions; ++at) {
    rows.push_back(at / positions * image.size() + image.positions()[at % positions]);
  }

  ScratchPlan scratch;
  const auto padded = scratch.floatsEach(image.hasPadding() || bf16 ? group * image.size() : 0, tasks);
  consumer.reserve(scratch, tasks, group * geometry.outputSize());
  const auto slide = [=, out = geometry.out, epilogue = EpilogueBinding(call)](const Buffers& buffers, int task,
                                                                               Range range, int part) {
    float* buffer = padded.in(buffers, task);
    image.prepare(buffer, 0, group);
    for (int64_t first = range.begin; first < range.end; first += group) {
      const int64_t examples = std::min(group, range.end - first);
      const float* x = buffers.in(0) + first * image.unpaddedSize() * (bf16 ? 2 : 1);
      const Range tile{first * positions * out, (first + examples) * positions * out};
      multiplyChunk({.rows = examples * positions,
                     .columns = out,
                     .depth = run * in,
                     .a = bf16 ? image.placeBf16Channels(x, buffer, examples) : image.place(x, buffer, examples),
                     .aRows = {.table = rows.data()},
                     .b = buffers.in(1),
                     .c = consumer.placeOf(buffers, task, tile),
                     .cRows = {out},
                     .segments = runs,
                     .epilogue = epilogue.in(buffers).from(tile.begin),
                     .bf16 = bf16},
                    part, parts);
      consumer.run(buffers, task, tile);
    }
  };
  return {geometry.nameOf("direct", bf16) + consumer.name(), scratch.needs(),
          [=, batch = geometry.batch, work = geometry.work()](const Buffers& buffers) {
            if (parts > 1) return parallelTasks(tasks, [&](int task) { slide(buffers, task, {0, batch}, task); });
            parallelRanges(tasks, batch, work, [&](int task, Range range) { slide(buffers, task, range, 0); });
          },
          packingOf({nullptr, geometry.out, 1, cells * geometry.in, geometry.out}, bf16)};
}

Kernel scatteringBackwardData(const Call& call, const Geometry& geometry) {
  const int64_t depth = geometry.out / valuesPerFloat(geometry.out);
  const bool bf16 = depth < geometry.out;
  const PaddedImage image(geometry.window, geometry.in);
  const int64_t positions = geometry.window.positionCount();
  const int64_t width = geometry.cellsPerRun() * geometry.in;
  const bool sparse = call.isSparse() && suitsSparse({positions, depth, width, {}, {}, bf16});
  ScratchPlan scratch;
  const int tasks = threadsFor(geometry.batch, geometry.work());
  const auto padded = scratch.floatsEach(image.hasPadding() ? image.size() : 0, tasks);
  const auto gradientBf16 = scratch.floatsEach(bf16 ? positions * depth : 0, tasks);
  const auto weightsBf16 = scratch.floatsEach(bf16 ? geometry.weightCount() / 2 : 0, tasks);

  // Neighbours along the last axis add to the same memory, and would wait for one another.
  const int64_t length = geometry.window.axes.back().positions();
  std::vector<int64_t> sources;
  std::vector<int64_t> targets;
  for (int64_t row = 0, lines = positions / length; row < positions; ++row) {
    const int64_t position = row % lines * length + row / lines;
    sources.push_back(position * depth);
    targets.push_back(image.positions()[position]);
  }

  const auto scatter = [=](const float* gradient, const float* weights, float* target) {
    std::fill_n(target, image.size(), 0.0F);
    for (int64_t cell = 0; cell < std::ssize(image.cells()); cell += geometry.cellsPerRun()) {
      float* run = target + image.cells()[cell];
      const simd::Gemm gemm{.rows = positions,
                            .columns = width,
                            .depth = depth,
                            .a = gradient,
                            .aRows = {.table = sources.data()},
                            .b = weights + cell * geometry.in * depth,
                            .bStep = width,
                            .c = run,
                            .cRows = {.table = targets.data()},
                            .epilogue = {.addend = run},
                            .bf16 = bf16};
      if (sparse) {
        simd::multiplySparse(gemm);
      } else {
        simd::multiply(gemm);
      }
    }
  };
  const auto scatterChunk = [=, weightRows = geometry.weightCount() / width, epilogue = EpilogueBinding(call)](
                                const Buffers& buffers, int task, Range range) {
    if (bf16) simd::packBf16Rows(buffers.in(1), width, weightRows, width, weightsBf16.in(buffers, task));
    const simd::Epilogue then = epilogue.in(buffers);
    for (int64_t example = range.begin; example < range.end; ++example) {
      const float* gradient = buffers.in(0) + example * positions * geometry.out;
      if (bf16) simd::packBf16Columns(gradient, 0, 1, positions * geometry.out, gradientBf16.in(buffers, task));
      const int64_t at = example * image.unpaddedSize();
      image.produce(buffers.out(0) + at, padded.in(buffers, task), [&](float* target) {
        if (bf16) return scatter(gradientBf16.in(buffers, task), weightsBf16.in(buffers, task), target);
        scatter(gradient, buffers.in(1), target);
      });
      if (then.addend || then.reluMask) simd::finish(then.from(at), buffers.out(0) + at, image.unpaddedSize());
    }
  };
  return {geometry.nameOf(sparse ? "sparse scatter" : "scatter", bf16), scratch.needs(),
          [scatterChunk, tasks, batch = geometry.batch, work = geometry.work()](const Buffers& buffers) {
            parallelRanges(tasks, batch, work, [&](int task, Range range) { scatterChunk(buffers, task, range); });
          }};
}

/// Each chunk of the batch has sums of its own, as [in, cells, out]. The totals go out transposed.
Kernel directWeightGradient(const Geometry& geometry, ChainedKernel producer) {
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

  // In bfloat16, each two examples are one of pairs.
  const bool bf16 = arithmetic() == Arithmetic::PackedBf16;
  const int64_t outputSize = geometry.outputSize();
  ScratchPlan scratch;
  const int tasks = threadsFor(geometry.batch, geometry.work());
  const int64_t count = geometry.weightCount();
  const auto padded = scratch.floatsEach(image.hasPadding() || bf16 ? group * image.size() : 0, tasks);
  const auto gradientBf16 = scratch.floatsEach(bf16 ? group * outputSize : 0, tasks);
  const bool isOnePanel = geometry.out <= simd::usualPanelWidth();  // Which packing would only copy.
  const auto packed = scratch.floatsEach(isOnePanel ? 0 : blockSize * geometry.out, tasks);
  const int64_t chunks = chunkCount(tasks, geometry.batch * positions / kMinChunkPositions, kWorkPerThread);
  const auto sums = scratch.floats(count, chunks);
  const int64_t step = bf16 ? 2 * group : group;
  producer.reserve(scratch, tasks, step * outputSize);

  const auto accumulate = [=](const float* x, const float* gradient, int64_t examples, float* block, float* sum) {
    const int64_t lineCount = examples * positions / along.positions();
    for (int64_t line = 0; line < lineCount; line += linesPerBlock) {
      const auto segments = std::span(lines).subspan(line, std::min(linesPerBlock, lineCount - line));
      const float* rows = gradient + line * along.positions() * geometry.out;
      if (!isOnePanel)
        simd::pack({rows, geometry.out, 1, std::ssize(segments) * along.positions(), geometry.out}, block);
      simd::multiply({.rows = std::ssize(sources),
                      .columns = geometry.out,
                      .depth = along.positions(),
                      .a = x,
                      .aRows = {.table = sources.data()},
                      .aStep = along.stride * geometry.in,
                      .b = isOnePanel ? rows : block,
                      .c = sum,
                      .cRows = {.table = targets.data()},
                      .segments = segments,
                      .epilogue = {.addend = sum},
                      .bf16 = bf16});
    }
  };
  const auto sumChunk = [=, batch = geometry.batch](const Buffers& buffers, int task, int64_t chunk) {
    float* buffer = padded.in(buffers, task);
    image.prepare(buffer, 0, group);
    std::fill_n(sums.in(buffers, chunk), count, 0.0F);
    const Range range = chunkOf(batch, chunk, chunks);
    for (int64_t first = range.begin; first < range.end; first += step) {
      const int64_t examples = std::min(step, range.end - first);
      const float* x = buffers.in(0) + first * image.unpaddedSize();
      const Range tile{first * outputSize, (first + examples) * outputSize};
      producer.run(buffers, task, tile);
      const float* gradient = producer ? producer.placeOf(buffers, task, tile) : buffers.in(1) + tile.begin;
      if (bf16) simd::packBf16Rows(gradient, outputSize, examples, outputSize, gradientBf16.in(buffers, task));
      accumulate(bf16 ? image.placeBf16Examples(x, buffer, examples) : image.place(x, buffer, examples),
                 bf16 ? gradientBf16.in(buffers, task) : gradient, bf16 ? simd::packedBf16Size(examples) : examples,
                 packed.in(buffers, task), sums.in(buffers, chunk));
    }
  };
  return {geometry.nameOf("direct", bf16) + producer.name(), scratch.needs(),
          [sumChunk, sums, tasks, chunks, count, out = geometry.out](const Buffers& buffers) {
            parallelItems(tasks, chunks, [&](int task, int64_t chunk) { sumChunk(buffers, task, chunk); });
            sums.addUp(buffers, chunks, count, sums.in(buffers));
            simd::transpose(sums.in(buffers), out, buffers.out(0), count / out, count / out, out);
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
