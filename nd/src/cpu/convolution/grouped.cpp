#include "cpu/convolution/methods.h"
#include "cpu/convolution/padded_image.h"
#include "cpu/epilogue.h"
#include "cpu/gemm/shape.h"

namespace dl4cpp::nd::cpu::convolution {

Kernel grouped(const Call& call, const Geometry& geometry) {
  const PaddedImage image(geometry.window, geometry.in);
  const int64_t in = geometry.in / geometry.groups;
  const int64_t out = geometry.out / geometry.groups;
  std::vector<simd::Segment> cells;
  for (const int64_t cell : image.cells()) cells.push_back({cell, std::ssize(cells) * in * geometry.out});

  // All groups take a block of positions in turn, since they share its cache lines.
  constexpr int64_t kBlock = 4 * kPanelRows;
  const int64_t positions = geometry.window.positionCount();
  const int64_t blocks = ceilDiv(positions, kBlock);
  const int64_t work = geometry.work() / geometry.groups / blocks + 1;
  const int tasks = threadsFor(geometry.batch * blocks, work);
  ScratchPlan scratch;
  const auto padded = scratch.floatsEach(image.hasPadding() ? image.size() : 0, tasks);

  const auto slide = [=, epilogue = EpilogueBinding(call)](const Buffers& buffers, int task, Range items) {
    image.prepare(padded.in(buffers, task), 0);
    const float* x = nullptr;
    for (int64_t item = items.begin; item < items.end; ++item) {
      const int64_t example = item / blocks;
      const Range rows = Range{0, positions}.from(item % blocks * kBlock).first(kBlock);
      if (item == items.begin || rows.begin == 0) {
        x = image.place(buffers.in(0) + example * image.unpaddedSize(), padded.in(buffers, task));
      }
      for (int64_t group = 0; group < geometry.groups; ++group) {
        const int64_t at = (example * positions + rows.begin) * geometry.out + group * out;
        simd::multiply({.rows = rows.size(),
                        .columns = out,
                        .depth = in,
                        .a = x + group * in,
                        .aRows = {.table = image.positions().data() + rows.begin},
                        .b = buffers.in(1) + group * out,
                        .bStep = geometry.out,
                        .c = buffers.out(0) + at,
                        .cRows = {geometry.out},
                        .segments = cells,
                        .epilogue = epilogue.in(buffers).from(at, group * out)});
      }
    }
  };
  return {geometry.nameOf("grouped"), scratch.needs(), [=, count = geometry.batch * blocks](const Buffers& buffers) {
            parallelRanges(tasks, count, work, [&](int task, Range items) { slide(buffers, task, items); });
          }};
}

}  // namespace dl4cpp::nd::cpu::convolution
