#include "cpu/cpu_features.h"
#include "cpu/fast_kernel.h"
#include "cpu/gemm/prepacked.h"
#include "cpu/simd/bf16.h"
#include "cpu/simd/lstm_cell.h"
#include "threads/sequences.h"

// Examples do not affect one another, so threads take their own through the steps and never meet between them.
namespace dl4cpp::nd::cpu {
namespace {

/// Sequences are [batch, steps, channels] in memory.
struct LstmGeometry {
  explicit LstmGeometry(const Argument& gates)
      : batch(gates.dim(0)),
        size(gates.dim(1) / 4),
        steps(gates.dim(2)),
        tasks(threadsFor(batch, steps * size * (size / 4 + 16))),
        packedA(scratch.floatsEach(bf16 ? ceilDiv(batch, tasks) * 2 * size : 0, tasks)) {}

  /// Adds one step of some examples' sequences of `width`, if there is such a step.
  void prefetch(const float* sequences, int64_t width, Range examples, int64_t step, simd::PrefetchQueue& ahead) const {
    if (step < 0 || step >= steps) return;
    ahead.add(sequences + (examples.begin * steps + step) * width, width, examples.size(), steps * width);
  }

  /// `gemm`, with its a packed as bf16 if need be.
  void multiply(simd::Gemm gemm, const Buffers& buffers, int task) const {
    if (bf16) {
      simd::packBf16Columns(gemm.a, gemm.aRows.stride, gemm.rows, gemm.depth, packedA.in(buffers, task));
      gemm.a = packedA.in(buffers, task);
      gemm.aRows.stride = gemm.depth = simd::packedBf16Size(gemm.depth);
    }
    gemm.bf16 = bf16;
    simd::multiply(gemm);
  }

  bool bf16 =
      arithmetic() == Arithmetic::PackedBf16 || (arithmetic() == Arithmetic::OneDnn && simd::hasBf16DotProduct());
  int64_t batch;
  int64_t size;
  int64_t steps;
  int tasks;
  ScratchPlan scratch;
  ScratchPlan::PerTask packedA;
};

void forwardStep(const LstmGeometry& g, const Buffers& buffers, int task, Range examples, int64_t step) {
  const int64_t n = g.size;
  const bool* mask = buffers.in<bool>(4);
  float* output = buffers.out(0);
  float* hidden = buffers.out(1);
  float* cell = buffers.out(2);
  float* gates = buffers.out(3);
  if (step == 0) {
    std::copy_n(buffers.in(2) + examples.begin * n, examples.size() * n, hidden + examples.begin * n);
    std::copy_n(buffers.in(3) + examples.begin * n, examples.size() * n, cell + examples.begin * n);
  }

  simd::PrefetchQueue ahead;
  for (const float* saved : {output, buffers.out(4), buffers.out(5)}) g.prefetch(saved, n, examples, step, ahead);
  const int64_t first = (examples.begin * g.steps + step) * 4 * n;
  g.multiply({.rows = examples.size(),
              .columns = 4 * n,
              .depth = n,
              .a = hidden + examples.begin * n,
              .aRows = {n},
              .b = buffers.in(1),
              .c = gates + first,
              .cRows = {g.steps * 4 * n},
              .epilogue = {.addend = buffers.in(0) + first},
              .prefetches = &ahead},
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

void backwardStep(const LstmGeometry& g, const Buffers& buffers, int task, Range examples, int64_t stepsBack) {
  const int64_t n = g.size;
  const int64_t step = g.steps - 1 - stepsBack;
  const bool* mask = buffers.in<bool>(6);
  float* gateGradient = buffers.out(0);
  float* hiddenGradient = buffers.out(1);
  float* cellGradient = buffers.out(2);
  if (stepsBack == 0) {
    std::copy_n(buffers.in(1) + examples.begin * n, examples.size() * n, hiddenGradient + examples.begin * n);
    std::copy_n(buffers.in(2) + examples.begin * n, examples.size() * n, cellGradient + examples.begin * n);
  }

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
  simd::PrefetchQueue ahead;
  for (const size_t input : {0, 4}) g.prefetch(buffers.in(input), n, examples, step - 1, ahead);
  g.prefetch(buffers.in(3), 4 * n, examples, step - 1, ahead);
  g.prefetch(gateGradient, 4 * n, examples, step - 1, ahead);
  g.multiply({.rows = examples.size(),
              .columns = n,
              .depth = 4 * n,
              .a = gateGradient + (examples.begin * g.steps + step) * 4 * n,
              .aRows = {g.steps * 4 * n},
              .b = buffers.in(5),
              .c = hiddenGradient + examples.begin * n,
              .cRows = {n},
              .epilogue = {.addend = hiddenGradient + examples.begin * n},
              .prefetches = &ahead},
             buffers, task);
}

/// The recurrent weights are input `packed`, read as the matrix `weights`.
Kernel kernelOf(const LstmGeometry& g, decltype(forwardStep)* pass, size_t packed, const simd::Matrix& weights) {
  return {g.bf16 ? "fused cells bf16" : "fused cells", g.scratch.needs(),
          [g, pass](const Buffers& buffers) {
            parallelSequences(g.tasks, g.batch, g.steps,
                              [&](int task, Range examples, int64_t step) { pass(g, buffers, task, examples, step); });
          },
          packingOf(weights, g.bf16, packed)};
}

void arrangeLstm(Call& call) { arrangeAll(call, channelsLast(3)); }

const FastKernel kLstmSteps({
    .op = "lstm_steps",
    .arrange = arrangeLstm,
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 3, .input = 0}); },
    .prepare =
        [](const Call& call) {
          const LstmGeometry g(call.inputs[0]);
          return kernelOf(g, forwardStep, 1, {nullptr, 4 * g.size, 1, g.size, 4 * g.size});
        },
});

const FastKernel kLstmStepsGradient({
    .op = "lstm_steps_gradient",
    .arrange = arrangeLstm,
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 0, .input = 3}); },
    .prepare =
        [](const Call& call) {
          const LstmGeometry g(call.inputs[3]);
          return kernelOf(g, backwardStep, 5, {nullptr, 1, 4 * g.size, 4 * g.size, g.size});
        },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
