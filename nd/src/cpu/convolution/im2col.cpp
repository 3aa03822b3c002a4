#include "cpu/convolution/methods.h"
#include "cpu/convolution/padded_image.h"
#include "cpu/cpu_features.h"
#include "cpu/gemm/blocked.h"

namespace dl4cpp::nd::cpu::convolution {

Kernel im2colWeightGradient(const Geometry& geometry) {
  const PaddedImage image(geometry.window, geometry.in);
  const int64_t width = geometry.window.cellCount() * geometry.in;
  const int64_t positions = geometry.window.positionCount();
  const GemmShape shape{geometry.out, geometry.batch * positions,
                        width,        {1, geometry.out},
                        {width, 1},   arithmetic() == Arithmetic::PackedBf16};
  const int tasks = threadsFor(shape.work(), 1);
  ScratchPlan scratch;
  const auto padded = scratch.floatsEach(image.hasPadding() ? image.size() : 0, tasks);
  const auto patches = scratch.floats(shape.depth * width);
  const auto gemm = BlockedGemm::sharedBy(shape, tasks, scratch);

  const auto copyOut = [=, run = geometry.cellsPerRun(), in = geometry.in](const Buffers& buffers, int task,
                                                                           Range examples) {
    image.prepare(padded.in(buffers, task), 0);
    float* to = patches.in(buffers) + examples.begin * positions * width;
    for (int64_t example = examples.begin; example < examples.end; ++example) {
      const float* x = image.place(buffers.in(0) + example * image.unpaddedSize(), padded.in(buffers, task));
      for (const int64_t window : image.positions()) {
        for (size_t cell = 0; cell < image.cells().size(); cell += run)
          to = std::copy_n(x + window + image.cells()[cell], run * in, to);
      }
    }
  };
  return {geometry.nameOf("im2col", shape.bf16), scratch.needs(), [=, batch = geometry.batch](const Buffers& buffers) {
            parallelRanges(tasks, batch, positions * width,
                           [&](int task, Range examples) { copyOut(buffers, task, examples); });
            gemm.runShared(buffers, buffers.in(1), patches.in(buffers), buffers.out(0), {});
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
