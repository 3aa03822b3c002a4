#pragma once

#include "cpu/chained_kernel.h"
#include "ops/neural/window.h"

// The ways to do a convolution, and its backward-data and backward-weights passes, on channels-last
// activations.
namespace dl4cpp::nd::cpu::convolution {

struct Geometry {
  Geometry(const Argument& x, const Argument& weights, const Attributes& attributes)
      : window(x.shape(), spatial(weights.shape()), attributes),
        batch(x.dim(0)),
        in(x.dim(1)),
        out(weights.dim(0)),
        groups(attributes.integer("groups")),
        hasConstantWeights(weights.isConstant) {}

  int64_t weightCount() const { return window.cellCount() * in * out; }
  int64_t outputSize() const { return window.positionCount() * out; }

  /// Of one example, in the units of `threadsFor`.
  int64_t work() const { return window.positionCount() * weightCount() / 16 + 1; }

  /// Threads that share an example pass it between their caches at every layer, so that takes more work to pay.
  int tasks() const {
    const int maxThreads = threadsFor(batch * work(), 1);
    return batch >= maxThreads ? maxThreads : std::max(static_cast<int>(batch), threadsFor(batch * work() / 4, 1));
  }

  /// Whether there are enough examples for threads to take whole ones, and not a part of each.
  bool splitsByExample() const { return batch % tasks() == 0 || batch >= 8 * int64_t{tasks()}; }

  /// Undilated, the cells along the last axis are one run in memory.
  int64_t cellsPerRun() const { return window.axes.back().dilation == 1 ? window.axes.back().kernel : 1; }

  /// At stride 1, the convolution of the padded gradient that gives the input's gradient once the kernel is flipped.
  Geometry flipped() const {
    Geometry result = *this;
    std::swap(result.in, result.out);
    for (WindowAxis& axis : result.window.axes) {
      const int64_t reach = axis.extent() - 1;
      axis = {axis.positions(), axis.kernel, 1, axis.dilation, reach - axis.before, reach - axis.after};
    }
    return result;
  }

  std::string nameOf(std::string_view method, bool bf16 = false) const {
    return str(method, ' ', in, '>', out, ' ', window.each(&WindowAxis::positions), bf16 ? " bf16" : "");
  }

  Window window;
  int64_t batch;
  int64_t in;
  int64_t out;
  int64_t groups;
  bool hasConstantWeights;
};

// GEMMs that read their windows in place.

/// Weights are [kernel..., in, out], and with `flipsKernel` the kernel's cells are taken last to first. A consumer
/// needs `splitsByExample`.
Kernel direct(const Call& call, const Geometry& geometry, bool flipsKernel, ChainedKernel consumer = {});

/// Each position adds its share to every run of cells in its window. Weights are [runs, out, cells of a run, in].
Kernel scatteringBackwardData(const Call& call, const Geometry& geometry);

/// The producer gives the output's gradient.
Kernel directWeightGradient(const Geometry& geometry, ChainedKernel producer = {});

/// A GEMM for each group. Weights are [kernel..., in of a group, out].
Kernel grouped(const Call& call, const Geometry& geometry);

// Large GEMMs on a matrix that has a row for each window. They take groups, and weights that are channels-last.

Kernel col2imBackwardData(const Call& call, const Geometry& geometry);
Kernel im2colWeightGradient(const Geometry& geometry);

// Each channel by itself, in one or two dimensions. Weights are [kernel..., channels].

Kernel depthwise(const Call& call, const Geometry& geometry, bool isBackward, ChainedKernel consumer = {});
Kernel depthwiseWeightGradient(const Geometry& geometry);

// A sum over the few values of a gradient that are not zero, as behind a global maximum. Weights are channels-last.

Kernel sparseBackwardData(const Call& call, const Geometry& geometry);
Kernel sparseWeightGradient(const Geometry& geometry);

// Winograd's method, which takes a quarter of the multiplications for 3x3 kernels and 36% for 5x5.

bool suitsWinograd(const Geometry& geometry);

/// Weights are row-major, and with `flipsKernel` their first two axes change places.
Kernel winograd(const Call& call, const Geometry& geometry, bool flipsKernel);

Kernel winogradWeightGradient(const Geometry& geometry);

}  // namespace dl4cpp::nd::cpu::convolution
