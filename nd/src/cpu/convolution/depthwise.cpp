#include "cpu/simd/depthwise.h"

#include <map>
#include <memory>

#include "cpu/convolution/methods.h"
#include "cpu/epilogue.h"
#include "cpu/simd/loops.h"
#include "cpu/simd/transpose.h"

// All three passes walk the lines of an image in place. Near a border a run has fewer taps, so nothing is padded.
namespace dl4cpp::nd::cpu::convolution {
namespace {

using simd::depthwise::Run;
using simd::depthwise::Tap;

/// Where an index of the result reads along one axis: at `base` plus the offset that each cell inside the image has.
struct Reach {
  int64_t base = 0;
  std::vector<std::pair<int64_t, int64_t>> cells;  ///< Each is the cell's number and its offset.
};

Reach reachOf(const WindowAxis& axis, int64_t index, bool isBackward) {
  Reach reach{isBackward ? index / axis.stride : index * axis.stride};
  for (int64_t cell = 0; cell < axis.kernel; ++cell) {
    const int64_t distance = index - axis.source(0, cell);
    const int64_t source = isBackward ? distance / axis.stride : axis.source(index, cell);
    const bool isInside = isBackward ? distance >= 0 && distance % axis.stride == 0 && source < axis.positions()
                                     : source >= 0 && source < axis.size;
    if (isInside) reach.cells.emplace_back(cell, source - reach.base);
  }
  return reach;
}

/// The runs of one example, line by line. Going backward, the source is the output's gradient and the target the
/// input's.
class Lines {
 public:
  Lines(const Geometry& geometry, bool isBackward) : channels_(geometry.in), batch_(geometry.batch) {
    const WindowAxis down = geometry.window.axes.size() == 2 ? geometry.window.axes[0] : WindowAxis();
    const WindowAxis along = geometry.window.axes.back();
    const auto sizeOf = [](const WindowAxis& axis, bool ofInput) { return ofInput ? axis.size : axis.positions(); };
    const int64_t sourceWidth = sizeOf(along, !isBackward);
    const int64_t targetWidth = sizeOf(along, isBackward);
    const int64_t lines = sizeOf(down, isBackward);
    const int64_t step = isBackward ? along.stride : 1;
    sourceSize_ = sizeOf(down, !isBackward) * sourceWidth * channels_;
    targetSize_ = lines * targetWidth * channels_;
    sourceStride_ = (isBackward ? 1 : along.stride) * channels_;
    targetStride_ = step * channels_;

    // Every line has the same runs, but for the taps that its own reach leaves out.
    std::vector<std::pair<Range, Reach>> pieces;
    for (int64_t phase = 0; phase < step; ++phase) {
      for (int64_t x = phase; x < targetWidth; x += step) {
        Reach reach = reachOf(along, x, isBackward);
        if (x == phase || reach.cells != pieces.back().second.cells) pieces.emplace_back(Range{x, x}, std::move(reach));
        pieces.back().first.end = x + step;
      }
    }
    for (int64_t y = 0; y < lines; ++y) {
      const Reach rows = reachOf(down, y, isBackward);
      for (const auto& [pixels, columns] : pieces) {
        const auto [known, isNew] = taps_.try_emplace({rows.cells, columns.cells});
        for (size_t i = 0; isNew && i < rows.cells.size() * columns.cells.size(); ++i) {
          const auto [row, above] = rows.cells[i / columns.cells.size()];
          const auto [column, beside] = columns.cells[i % columns.cells.size()];
          known->second.push_back(
              {(above * sourceWidth + beside) * channels_, (row * along.kernel + column) * channels_});
        }
        runs_.push_back({pixels.size() / step, (rows.base * sourceWidth + columns.base) * channels_,
                         (y * targetWidth + pixels.begin) * channels_, known->second});
      }
    }
    lines_ = lines;
    bandLines_ = std::min(ceilDiv(kBand, targetSize_ / lines), lines);
    tasks_ = threadsFor(count(), bandLines_ * targetSize_ / lines * (1 + geometry.window.cellCount() / 4));
  }

  int tasks() const { return tasks_; }
  int64_t chunks() const { return chunkCount(tasks_, count(), maxBand()); }
  int64_t maxBand() const { return bandLines_ * targetSize_ / lines_; }

  /// Calls `body(runs, offset of the source's example, offset of the target's, the target's elements)` on each band of
  /// lines in a chunk of the batch.
  template <class Body>
  void forEach(int64_t chunk, int64_t chunks, Body body) const {
    const int64_t runsInLine = std::ssize(runs_) / lines_;
    const int64_t lineSize = targetSize_ / lines_;
    const Range bands = chunkOf(count(), chunk, chunks);
    for (int64_t band = bands.begin; band < bands.end; ++band) {
      const int64_t example = band / (count() / batch_);
      const Range lines = Range{band % (count() / batch_) * bandLines_, lines_}.first(bandLines_);
      const auto runs = std::span(runs_).subspan(lines.begin * runsInLine, lines.size() * runsInLine);
      const int64_t start = example * targetSize_;
      body(simd::depthwise::Runs{runs, channels_, sourceStride_, targetStride_}, example * sourceSize_, start,
           Range{start + lines.begin * lineSize, start + lines.end * lineSize});
    }
  }

 private:
  /// A band of lines has about this many values, which stay in cache for a consumer.
  static constexpr int64_t kBand = 8192;

  int64_t count() const { return batch_ * ceilDiv(lines_, bandLines_); }

  int64_t channels_;
  int64_t batch_;
  int64_t lines_;
  int64_t bandLines_;
  int tasks_;
  int64_t sourceSize_;
  int64_t targetSize_;
  int64_t sourceStride_;
  int64_t targetStride_;
  std::map<std::pair<decltype(Reach::cells), decltype(Reach::cells)>, std::vector<Tap>> taps_;
  std::vector<Run> runs_;
};

}  // namespace

Kernel depthwise(const Call& call, const Geometry& geometry, bool isBackward, ChainedKernel consumer) {
  const auto lines = std::make_shared<const Lines>(geometry, isBackward);
  ScratchPlan scratch;
  consumer.reserve(scratch, lines->tasks(), lines->maxBand());
  return {geometry.nameOf("depthwise") + consumer.name(), scratch.needs(),
          [lines, consumer, chunks = lines->chunks(), epilogue = EpilogueBinding(call)](const Buffers& buffers) {
            parallelItems(lines->tasks(), chunks, [&](int task, int64_t chunk) {
              lines->forEach(chunk, chunks,
                             [&](const simd::depthwise::Runs& runs, int64_t from, int64_t to, Range band) {
                               float* example = consumer.placeOf(buffers, task, band) - (band.begin - to);
                               simd::depthwise::convolve(runs, buffers.in(0) + from, buffers.in(1),
                                                         epilogue.in(buffers).from(to), example);
                               consumer.run(buffers, task, band, chunk);
                             });
            });
          }};
}

Kernel depthwiseWeightGradient(const Geometry& geometry) {
  const auto lines = std::make_shared<const Lines>(geometry, /*isBackward=*/false);
  const int64_t cells = geometry.window.cellCount();
  const int64_t count = cells * geometry.in;
  const int64_t chunks = lines->chunks();
  ScratchPlan scratch;
  const auto sums = scratch.floats(count, chunks);
  return {geometry.nameOf("depthwise"), scratch.needs(), [=, channels = geometry.in](const Buffers& buffers) {
            parallelItems(lines->tasks(), chunks, [&](int, int64_t chunk) {
              simd::fill(sums.in(buffers, chunk), count, 0);
              lines->forEach(chunk, chunks, [&](const simd::depthwise::Runs& runs, int64_t from, int64_t to, Range) {
                simd::depthwise::addWeightGradient(runs, buffers.in(0) + from, buffers.in(1) + to,
                                                   sums.in(buffers, chunk));
              });
            });
            sums.addUp(buffers, chunks, count, sums.in(buffers));
            simd::transpose(sums.in(buffers), channels, buffers.out(0), cells, cells, channels);
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
