#include "cpu/fast_kernel.h"
#include "cpu/parallel.h"
#include "cpu/precision.h"
#include "cpu/simd/lstm_cell.h"
#include "cpu/simd/pairs.h"

// Examples do not affect one another, so each thread takes its own through all the steps and never waits.
namespace dl4cpp::nd::cpu {
namespace {

/// Sequences are [batch, steps, channels] in memory.
struct Geometry {
  explicit Geometry(const Argument& gates)
      : batch(gates.dim(0)),
        size(gates.dim(1) / 4),
        steps(gates.dim(2)),
        tasks(threadsFor(batch, steps * size * (size / 4 + 16))),
        weights(scratch.floats(4 * size * size, tasks)),
        pairs(scratch.floats(paired ? ceilDiv(batch, tasks) * 2 * size : 0, tasks)) {}

  /// `gemm`, with its a in pairs if need be and the task's packed weights as its b.
  void multiply(simd::Gemm gemm, const Buffers& buffers, int task) const {
    if (paired) {
      simd::pairColumns(gemm.a, gemm.aRows.stride, gemm.rows, gemm.depth, pairs.in(buffers, task));
      gemm.a = pairs.in(buffers, task);
      gemm.aRows.stride = gemm.depth = simd::pairCount(gemm.depth);
    }
    gemm.b = weights.in(buffers, task);
    gemm.paired = paired;
    simd::multiply(gemm);
  }

  bool paired = arithmetic() != Arithmetic::Float32 && simd::multipliesPairs();
  int64_t batch;
  int64_t size;
  int64_t steps;
  int tasks;
  ScratchPlan scratch;
  ScratchPlan::Piece weights;
  ScratchPlan::Piece pairs;
};

void forward(const Geometry& g, const Buffers& buffers, int task) {
  const int64_t n = g.size;
  const Range examples = shareOf(g.batch, task, g.tasks);
  const bool* mask = buffers.in<bool>(4);
  float* output = buffers.out(0);
  float* hidden = buffers.out(1);
  float* cell = buffers.out(2);
  float* gates = buffers.out(3);
  simd::pack({buffers.in(1), 4 * n, 1, n, 4 * n}, g.weights.in(buffers, task), g.paired);
  std::copy_n(buffers.in(2) + examples.begin * n, examples.size() * n, hidden + examples.begin * n);
  std::copy_n(buffers.in(3) + examples.begin * n, examples.size() * n, cell + examples.begin * n);

  for (int64_t step = 0; step < g.steps; ++step) {
    const int64_t first = (examples.begin * g.steps + step) * 4 * n;
    g.multiply({.rows = examples.size(),
                .columns = 4 * n,
                .depth = n,
                .a = hidden + examples.begin * n,
                .aRows = {n},
                .c = gates + first,
                .cRows = {g.steps * 4 * n},
                .epilogue = {.addend = buffers.in(0) + first}},
               buffers, task);
    for (int64_t example = examples.begin; example < examples.end; ++example) {
      const int64_t at = example * g.steps + step;
      std::copy_n(hidden + example * n, n, buffers.out(4) + at * n);
      std::copy_n(cell + example * n, n, buffers.out(5) + at * n);
      if (mask && !mask[at]) {
        std::fill_n(output + at * n, n, 0.0F);
        continue;
      }
      simd::lstmCell(n, gates + at * 4 * n, cell + example * n, hidden + example * n);
      std::copy_n(hidden + example * n, n, output + at * n);
    }
  }
}

void backward(const Geometry& g, const Buffers& buffers, int task) {
  const int64_t n = g.size;
  const Range examples = shareOf(g.batch, task, g.tasks);
  const bool* mask = buffers.in<bool>(6);
  float* gateGradient = buffers.out(0);
  float* hiddenGradient = buffers.out(1);
  float* cellGradient = buffers.out(2);
  simd::pack({buffers.in(5), 1, 4 * n, 4 * n, n}, g.weights.in(buffers, task), g.paired);
  std::copy_n(buffers.in(1) + examples.begin * n, examples.size() * n, hiddenGradient + examples.begin * n);
  std::copy_n(buffers.in(2) + examples.begin * n, examples.size() * n, cellGradient + examples.begin * n);

  for (int64_t step = g.steps - 1; step >= 0; --step) {
    // A masked step passes the hidden state's gradient through. Any other uses it up.
    for (int64_t example = examples.begin; example < examples.end; ++example) {
      const int64_t at = example * g.steps + step;
      if (mask && !mask[at]) {
        std::fill_n(gateGradient + at * 4 * n, 4 * n, 0.0F);
        continue;
      }
      simd::lstmCellGradient(n, buffers.in(3) + at * 4 * n, buffers.in(4) + at * n, buffers.in(0) + at * n,
                             hiddenGradient + example * n, cellGradient + example * n, gateGradient + at * 4 * n);
      std::fill_n(hiddenGradient + example * n, n, 0.0F);
    }
    g.multiply({.rows = examples.size(),
                .columns = n,
                .depth = 4 * n,
                .a = gateGradient + (examples.begin * g.steps + step) * 4 * n,
                .aRows = {g.steps * 4 * n},
                .c = hiddenGradient + examples.begin * n,
                .cRows = {n},
                .epilogue = {.addend = hiddenGradient + examples.begin * n}},
               buffers, task);
  }
}

template <size_t kGates, void (*kPass)(const Geometry&, const Buffers&, int)>
FastKernelDefinition pass(std::string_view op) {
  return {.op = op,
          .arrange = [](Call& call) { arrangeAll(call, channelsLast(3)); },
          .prepare = [](const Call& call) -> Kernel {
            const Geometry geometry(call.inputs[kGates]);
            return {"fused cells", geometry.scratch.bytes(), [geometry](const Buffers& buffers) {
                      parallelTasks(geometry.tasks, [&](int task) { kPass(geometry, buffers, task); });
                    }};
          }};
}

const FastKernel kLstmSteps(pass<0, forward>("lstm_steps"));
const FastKernel kLstmStepsGradient(pass<3, backward>("lstm_steps_gradient"));

}  // namespace
}  // namespace dl4cpp::nd::cpu
