#include <span>

#include "cpu/convolution/methods.h"
#include "cpu/convolution/padded_image.h"
#include "cpu/epilogue.h"
#include "cpu/simd/loops.h"

namespace dl4cpp::nd::cpu::convolution {
namespace {

/// Walks the values of an example's gradient that are not zero.
class Nonzeros {
 public:
  Nonzeros(const Geometry& geometry, ScratchPlan& scratch)
      : image(geometry.window, geometry.in),
        tasks(threadsFor(geometry.batch, 2 * geometry.outputSize() + geometry.weightCount())),
        padded(scratch.floatsEach(image.hasPadding() ? image.size() : 0, tasks)),
        run(geometry.cellsPerRun() * geometry.in),
        geometry_(geometry),
        size_(geometry.outputSize()),
        found_(scratch.floatsEach(size_, tasks)) {}

  /// Calls `visit(value, offset in the padded image, offset in the weights)` for each run of each one's window.
  template <class Visit>
  void forEach(const Buffers& buffers, int task, const float* gradients, int64_t example, Visit visit) const {
    const float* gradient = gradients + example * size_;
    auto* found = found_.in<int32_t>(buffers, task);
    const int64_t cells = std::ssize(image.cells());
    for (const int32_t at : std::span(found, simd::findNonzeros(gradient, size_, found))) {
      const int64_t window = image.positions()[at / geometry_.out];
      for (int64_t cell = 0; cell < cells; cell += geometry_.cellsPerRun()) {
        visit(gradient[at], window + image.cells()[cell], (at % geometry_.out * cells + cell) * geometry_.in);
      }
    }
  }

  PaddedImage image;
  int tasks;
  ScratchPlan::PerTask padded;
  int64_t run;

 private:
  Geometry geometry_;
  int64_t size_;
  ScratchPlan::PerTask found_;
};

}  // namespace

Kernel sparseBackwardData(const Call& call, const Geometry& geometry) {
  ScratchPlan scratch;
  const Nonzeros nonzeros(geometry, scratch);
  const auto spread = [=, epilogue = EpilogueBinding(call)](const Buffers& buffers, int task, int64_t example) {
    const PaddedImage& image = nonzeros.image;
    const int64_t at = example * image.unpaddedSize();
    image.produce(buffers.out(0) + at, nonzeros.padded.in(buffers, task), [&](float* target) {
      simd::fill(target, image.size(), 0);
      nonzeros.forEach(buffers, task, buffers.in(0), example, [&](float value, int64_t pixel, int64_t weight) {
        simd::addScaled(buffers.in(1) + weight, value, target + pixel, nonzeros.run);
      });
    });
    const simd::Epilogue then = epilogue.in(buffers);
    if (then.addend || then.reluMask) simd::finish(then.from(at), buffers.out(0) + at, image.unpaddedSize());
  };
  return {geometry.nameOf("nonzeros"), scratch.needs(),
          [spread, tasks = nonzeros.tasks, batch = geometry.batch](const Buffers& buffers) {
            parallelItems(tasks, batch, [&](int task, int64_t example) { spread(buffers, task, example); });
          }};
}

Kernel sparseWeightGradient(const Geometry& geometry) {
  ScratchPlan scratch;
  const Nonzeros nonzeros(geometry, scratch);
  const int64_t count = geometry.weightCount();
  const auto sums = scratch.floats(count, nonzeros.tasks);
  const auto sumShare = [=, batch = geometry.batch](const Buffers& buffers, int task) {
    const PaddedImage& image = nonzeros.image;
    float* padded = nonzeros.padded.in(buffers, task);
    image.prepare(padded, 0);
    simd::fill(sums.in(buffers, task), count, 0);
    const Range examples = chunkOf(batch, task, nonzeros.tasks);
    for (int64_t example = examples.begin; example < examples.end; ++example) {
      const float* x = image.place(buffers.in(0) + example * image.unpaddedSize(), padded);
      nonzeros.forEach(buffers, task, buffers.in(1), example, [&](float value, int64_t pixel, int64_t weight) {
        simd::addScaled(x + pixel, value, sums.in(buffers, task) + weight, nonzeros.run);
      });
    }
  };
  return {geometry.nameOf("nonzeros"), scratch.needs(),
          [sumShare, sums, count, tasks = nonzeros.tasks](const Buffers& buffers) {
            parallelTasks(tasks, [&](int task) { sumShare(buffers, task); });
            sums.addUp(buffers, tasks, count, buffers.out(0));
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
