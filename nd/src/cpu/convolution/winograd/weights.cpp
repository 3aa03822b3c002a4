#include <array>

#include "cpu/convolution/winograd/tiling.h"
#include "cpu/simd/transpose.h"

namespace dl4cpp::nd::cpu::convolution {
namespace {

/// The kernels of so many input channels, for one panel of output channels, are transposed in the first-level cache.
constexpr int64_t kRows = 8;

}  // namespace

Packing transformedWeights(const Geometry& geometry, bool flipsKernel) {
  const int64_t in = geometry.in;
  const int64_t out = geometry.out;
  const int64_t side = geometry.window.axes[0].kernel;
  const int64_t cells = side * side;
  const int64_t pointStride = pointStrideFor(in * out);
  const auto transform = [=](const float* weights, Range rows, Range panel, float* points) {
    std::array<float, kRows * kMaxPanelOfKernels> block;  // [rows, cells, width]
    const int64_t width = panel.size();
    if (!flipsKernel) {
      simd::transpose(weights + (panel.begin * in + rows.begin) * cells, in * cells, block.data(), width, width,
                      rows.size() * cells);
    }
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float* kernels = block.data() + (flipsKernel ? 0 : (row - rows.begin) * cells * width);
      if (flipsKernel)
        simd::transpose(weights + (row * out + panel.begin) * cells, cells, kernels, width, width, cells);
      transformWeights(side, kernels + (flipsKernel ? (cells - 1) * width : 0), flipsKernel ? -width : width, width,
                       points + panel.begin * in + row * width, pointStride);
    }
  };
  return {
      str(flipsKernel ? "flip and " : "", "transform ", in, 'x', out),
      {"winograd", {side, in, out, simd::usualPanelWidth(), flipsKernel}},
      1,
      kPoints * pointStride * int64_t{sizeof(float)},
      [=, panels = panelsOf(out), bands = ceilDiv(in, kRows)](const Buffers& buffers) {
        parallelFor(std::ssize(panels) * bands, kPoints * kRows * panels[0].size(), [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            transform(buffers.in(0), Range{i % bands * kRows, in}.first(kRows), panels[i / bands], buffers.out(0));
          }
        });
      }};
}

}  // namespace dl4cpp::nd::cpu::convolution
