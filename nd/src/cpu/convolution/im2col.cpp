#include <map>
#include <set>

#include "cpu/convolution/methods.h"
#include "cpu/convolution/padded_image.h"
#include "cpu/cpu_features.h"
#include "cpu/epilogue.h"
#include "cpu/gemm/blocked.h"
#include "cpu/simd/loops.h"

namespace dl4cpp::nd::cpu::convolution {
namespace {

// A chunk of patches has about this many floats, or else enough rows to repay a pass over the weights.
constexpr int64_t kChunkFloats = int64_t{1} << 19;
constexpr int64_t kMinChunkRows = 768;

/// The patches of a batch: a matrix with a row for each window, which holds the channels of one group. It is worked
/// on a chunk of rows at a time, so its memory does not grow with the batch or the image.
class Patches {
 public:
  Patches(const Geometry& geometry, ScratchPlan& scratch)
      : image(geometry.window, geometry.in),
        width(geometry.window.cellCount() * geometry.in / geometry.groups),
        positions(geometry.window.positionCount()),
        padded(scratch.floats(image.hasPadding() ? geometry.batch * image.size() : 0)),
        rows_(geometry.batch * positions),
        chunks_(ceilDiv(rows_, std::max(kMinChunkRows, kChunkFloats / width))),
        channels_(geometry.in / geometry.groups),
        cellsPerRun_(geometry.groups == 1 ? geometry.cellsPerRun() : 1) {
    chunk = scratch.floats(ceilDiv(rows_, chunks_) * width);
  }

  /// Makes the GEMM of `shapeOf(rows)` for each size of chunk. There are at most two.
  template <class ShapeOf>
  std::map<int64_t, SharedGemm> gemms(ScratchPlan& scratch, ShapeOf shapeOf) const {
    std::map<int64_t, SharedGemm> bySize;
    for (const int64_t rows : std::set{rows_ / chunks_, ceilDiv(rows_, chunks_)})
      bySize.emplace(rows, sharedGemm(shapeOf(rows), scratch));
    return bySize;
  }

  template <class Body>
  void forChunks(Body body) const {
    for (int64_t index = 0; index < chunks_; ++index) body(chunkOf(rows_, index, chunks_));
  }

  /// Calls `body(offset in the padded images, offset in the row, count)` for each run of a row.
  template <class Body>
  void forRuns(int64_t row, int64_t group, Body body) const {
    const int64_t window = row / positions * image.size() + image.positions()[row % positions] + group * channels_;
    for (int64_t cell = 0; cell < std::ssize(image.cells()); cell += cellsPerRun_) {
      body(window + image.cells()[cell], cell * channels_, cellsPerRun_ * channels_);
    }
  }

  PaddedImage image;
  int64_t width;
  int64_t positions;
  ScratchPlan::Shared padded;
  ScratchPlan::Shared chunk;

 private:
  int64_t rows_;
  int64_t chunks_;
  int64_t channels_;
  int64_t cellsPerRun_;
};

}  // namespace

Kernel col2imBackwardData(const Call& call, const Geometry& geometry) {
  ScratchPlan scratch;
  const Patches patches(geometry, scratch);
  const int64_t out = geometry.out / geometry.groups;
  const bool bf16 = arithmetic() == Arithmetic::PackedBf16;
  const auto gemms = patches.gemms(scratch, [&](int64_t rows) {
    return GemmShape{rows, out, patches.width, {geometry.out, 1}, {patches.width, 1}, bf16};
  });

  // Windows overlap, so a thread takes whole examples.
  const auto addBack = [=](const float* chunk, Range rows, int64_t group, float* images) {
    const int64_t first = rows.begin / patches.positions;
    const int64_t examples = ceilDiv(rows.end, patches.positions) - first;
    parallelFor(examples, patches.positions * patches.width, [&](int64_t begin, int64_t end) {
      const int64_t last = std::min(rows.end, (first + end) * patches.positions);
      for (int64_t row = std::max(rows.begin, (first + begin) * patches.positions); row < last; ++row) {
        const float* patch = chunk + (row - rows.begin) * patches.width;
        patches.forRuns(row, group, [&](int64_t to, int64_t from, int64_t count) {
          simd::finish({.addend = patch + from}, images + to, count);
        });
      }
    });
  };
  return {geometry.nameOf("col2im", bf16), scratch.needs(),
          [=, epilogue = EpilogueBinding(call)](const Buffers& buffers) {
            const PaddedImage& image = patches.image;
            float* images = image.hasPadding() ? patches.padded.in(buffers) : buffers.out(0);
            parallelFor(geometry.batch * image.size(), 1,
                        [&](int64_t begin, int64_t end) { simd::fill(images + begin, end - begin, 0); });
            patches.forChunks([&](Range rows) {
              for (int64_t group = 0; group < geometry.groups; ++group) {
                gemms.at(rows.size())(buffers, buffers.in(0) + rows.begin * geometry.out + group * out,
                                      buffers.in(1) + group * out * patches.width, patches.chunk.in(buffers), {});
                addBack(patches.chunk.in(buffers), rows, group, images);
              }
            });
            const simd::Epilogue then = epilogue.in(buffers);
            parallelFor(geometry.batch, image.size(), [&](int64_t begin, int64_t end) {
              for (int64_t example = begin; example < end; ++example) {
                const int64_t at = example * image.unpaddedSize();
                if (image.hasPadding()) image.crop(images + example * image.size(), buffers.out(0) + at);
                if (then.addend || then.reluMask)
                  simd::finish(then.from(at), buffers.out(0) + at, image.unpaddedSize());
              }
            });
          }};
}

Kernel im2colWeightGradient(const Geometry& geometry) {
  ScratchPlan scratch;
  const Patches patches(geometry, scratch);
  const int64_t out = geometry.out / geometry.groups;
  const bool bf16 = arithmetic() == Arithmetic::PackedBf16;
  const auto gemms = patches.gemms(scratch, [&](int64_t rows) {
    return GemmShape{out, rows, patches.width, {1, geometry.out}, {patches.width, 1}, bf16};
  });

  const auto copyOut = [=](const float* images, Range rows, int64_t group, float* chunk) {
    parallelFor(rows.size(), patches.width, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        patches.forRuns(rows.begin + row, group, [&](int64_t from, int64_t to, int64_t count) {
          std::copy_n(images + from, count, chunk + row * patches.width + to);
        });
      }
    });
  };
  return {geometry.nameOf("im2col", bf16), scratch.needs(), [=](const Buffers& buffers) {
            const PaddedImage& image = patches.image;
            parallelFor(image.hasPadding() ? geometry.batch : 0, image.size(), [&](int64_t begin, int64_t end) {
              float* padded = patches.padded.in(buffers) + begin * image.size();
              image.prepare(padded, 0, end - begin);
              image.place(buffers.in(0) + begin * image.unpaddedSize(), padded, end - begin);
            });
            const float* images = image.hasPadding() ? patches.padded.in(buffers) : buffers.in(0);
            patches.forChunks([&](Range rows) {
              for (int64_t group = 0; group < geometry.groups; ++group) {
                float* sums = buffers.out(0) + group * out * patches.width;
                copyOut(images, rows, group, patches.chunk.in(buffers));
                gemms.at(rows.size())(buffers, buffers.in(1) + rows.begin * geometry.out + group * out,
                                      patches.chunk.in(buffers), sums, {.addend = rows.begin > 0 ? sums : nullptr});
              }
            });
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
