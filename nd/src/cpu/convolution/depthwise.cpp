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
    tasks_ = threadsFor(count(), work(geometry) / std::ssize(runs_) + 1);
  }

  int tasks() const { return tasks_; }
  int64_t chunks() const { return chunkCount(tasks_, count(), batch_ * targetSize_ / count()); }

  /// Calls `body(runs, offset of the source's example, offset of the target's)` on a chunk of the batch's runs.
  template <class Body>
  void forEach(int64_t chunk, int64_t chunks, Body body) const {
    const int64_t each = std::ssize(runs_);
    for (Range left = chunkOf(count(), chunk, chunks); left.size() > 0;) {
      const int64_t example = left.begin / each;
      const int64_t taken = std::min(left.size(), each - left.begin % each);
      body(simd::depthwise::Runs{std::span(runs_).subspan(left.begin % each, taken), channels_, sourceStride_,
                                 targetStride_},
           example * sourceSize_, example * targetSize_);
      left.begin += taken;
    }
  }

 private:
  static int64_t work(const Geometry& geometry) {
    return geometry.outputSize() * (1 + geometry.window.cellCount() / 4);
  }
  int64_t count() const { return batch_ * std::ssize(runs_); }

  int64_t channels_;
  int64_t batch_;
  int tasks_;
  int64_t sourceSize_;
  int64_t targetSize_;
  int64_t sourceStride_;
  int64_t targetStride_;
  std::map<std::pair<decltype(Reach::cells), decltype(Reach::cells)>, std::vector<Tap>> taps_;
  std::vector<Run> runs_;
};

}  // namespace

Kernel depthwise(const Call& call, const Geometry& geometry, bool isBackward) {
  const auto lines = std::make_shared<const Lines>(geometry, isBackward);
  return {geometry.nameOf("depthwise"),
          {},
          [lines, chunks = lines->chunks(), epilogue = EpilogueBinding(call)](const Buffers& buffers) {
            parallelItems(lines->tasks(), chunks, [&](int, int64_t chunk) {
              lines->forEach(chunk, chunks, [&](const simd::depthwise::Runs& runs, int64_t from, int64_t to) {
                simd::depthwise::convolve(runs, buffers.in(0) + from, buffers.in(1), epilogue.in(buffers).from(to),
                                          buffers.out(0) + to);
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
              lines->forEach(chunk, chunks, [&](const simd::depthwise::Runs& runs, int64_t from, int64_t to) {
                simd::depthwise::addWeightGradient(runs, buffers.in(0) + from, buffers.in(1) + to,
                                                   sums.in(buffers, chunk));
              });
            });
            sums.addUp(buffers, chunks, count, sums.in(buffers));
            simd::transpose(sums.in(buffers), channels, buffers.out(0), cells, cells, channels);
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
