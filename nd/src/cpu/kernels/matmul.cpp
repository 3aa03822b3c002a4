#include "cpu/cpu_features.h"
#include "cpu/epilogue.h"
#include "cpu/gemm/blocked.h"
#include "cpu/gemm/prepacked.h"
#include "cpu/gemm/quantized.h"
#include "cpu/gemm/row_panels.h"
#include "cpu/gemm/sparse.h"
#include "cpu/onednn.h"
#include "tensor/walk.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {
namespace {

/// Below these, rounding the operands to bfloat16 costs more than it saves.
constexpr int64_t kMinBFloat16Work = 1 << 16;
constexpr int64_t kMinBFloat16Rows = 8;

MatrixStrides matrixStrides(const Argument& matrices) {
  return {matrices.stride(matrices.rank() - 2), matrices.stride(matrices.rank() - 1)};
}

/// Keeps matrices that run along either of their axes, transposed ones included.
void arrangeMatrices(Argument& matrices) {
  const auto [row, column] = matrixStrides(matrices);
  if (row <= 0 || column <= 0 || (row != 1 && column != 1)) matrices.makeRowMajor();
}

Arithmetic arithmeticFor(const GemmShape& shape) {
  const Arithmetic allowed = arithmetic();
  const bool pays = allowed == Arithmetic::Int16 ? QuantizedGemm::suits(shape)
                                                 : shape.work() >= kMinBFloat16Work && shape.rows >= kMinBFloat16Rows;
  return pays ? allowed : Arithmetic::Float32;
}

/// With weights that are packed once for many calls.
Kernel prepackedGemm(const Call& call, const GemmShape& shape) {
  return {shape.nameOf("panels"),
          {},
          [shape, tasks = threadsFor(shape.work(), 1), epilogue = EpilogueBinding(call)](const Buffers& buffers) {
            simd::Gemm gemm = shape.rowPanel(buffers.in(0), shape.rows, shape.depth, shape.columns, nullptr);
            gemm.b = buffers.in(1);
            gemm.c = buffers.out(0);
            gemm.epilogue = epilogue.in(buffers);
            parallelTasks(tasks, [&](int task) { multiplyChunk(gemm, task, tasks); });
          },
          packingOf(shape.weights(), shape.bf16)};
}

Kernel kernelOf(const Call& call, std::string name, const SharedGemm& gemm, const ScratchPlan& scratch) {
  return {std::move(name), scratch.needs(), [gemm, epilogue = EpilogueBinding(call)](const Buffers& buffers) {
            gemm(buffers, buffers.in(0), buffers.in(1), buffers.out(0), epilogue.in(buffers));
          }};
}

Kernel prepareOne(const Call& call, GemmShape shape) {
  const Arithmetic kind = arithmeticFor(shape);
  ScratchPlan scratch;
  if (kind == Arithmetic::Int16)
    return kernelOf(call, shape.nameOf("panels") + " int16",
                    std::bind_front(&QuantizedGemm::run, QuantizedGemm(shape, scratch)), scratch);
  if (kind == Arithmetic::OneDnn) {
    const Layout a{{shape.rows, shape.depth}, {shape.a.row, shape.a.column}};
    const Layout b{{shape.depth, shape.columns}, {shape.b.row, shape.b.column}};
    if (auto kernel = oneDnn().prepareMatmul(call, a, b)) return *kernel;
  }
  shape.bf16 = kind == Arithmetic::PackedBf16;
  const bool packsOnce = call.inputs[1].isConstant && shape.a.column == 1 && !shape.bf16;
  if (suitsRowPanels(shape) && (!packsOnce || shape.depth * shape.columns <= kMaxCachedFloats))
    return rowPanelGemm(call, shape);
  if (packsOnce) return prepackedGemm(call, shape);
  return kernelOf(call, shape.nameOf("blocks"), sharedGemm(shape, scratch), scratch);
}

std::optional<Kernel> prepareWithConsumer(const Call& call, GemmShape shape, const ChainedKernel& consumer) {
  const Arithmetic kind = arithmeticFor(shape);
  shape.bf16 = kind == Arithmetic::PackedBf16;
  if (kind == Arithmetic::OneDnn || kind == Arithmetic::Int16 || !suitsRowPanels(shape) ||
      !consumer.takesInChunks(shape.columns))
    return std::nullopt;
  return rowPanelGemm(call, shape, consumer);
}

/// Where each matrix of a stack starts, for every index of `batch`.
Layout stackOf(const Argument& matrices, const Shape& batch) {
  return broadcast(withoutAxis(withoutAxis(matrices.layout, matrices.rank() - 1), matrices.rank() - 2), batch);
}

Kernel prepareBatchedMatmul(const Call& call) {
  const Argument& a = call.inputs[0];
  const Argument& b = call.inputs[1];
  const GemmShape shape{a.dim(a.rank() - 2), a.dim(a.rank() - 1), b.dim(b.rank() - 1), matrixStrides(a),
                        matrixStrides(b)};
  const Shape batch(call.outputs[0].shape().begin(), call.outputs[0].shape().end() - 2);
  const int64_t count = elementCount(batch);
  if (count == 1) return prepareOne(call, shape);

  ScratchPlan scratch;
  const int tasks = threadsFor(count, shape.work() + 1);
  const auto gemm = BlockedGemm::forEach(shape, tasks, scratch);
  return {"batched gemm", scratch.needs(), [=, as = stackOf(a, batch), bs = stackOf(b, batch)](const Buffers& buffers) {
            parallelItems(tasks, count, [&](int task, int64_t i) {
              gemm.runAlone(buffers, task, buffers.in(0) + offsetOf(as, i), buffers.in(1) + offsetOf(bs, i),
                            buffers.out(0) + i * shape.rows * shape.columns);
            });
          }};
}

const FastKernel kBatchedMatmul({
    .op = "matrix_product",
    .arrange = [](Call& call) { std::ranges::for_each(call.inputs, arrangeMatrices); },
    .prepare = prepareBatchedMatmul,
});

// With channels innermost, the other axes fold into rows whatever their order.

GemmShape linearShape(const Call& call) {
  const Argument& weights = call.inputs[1];
  const int64_t in = weights.dim(0);
  return {call.inputs[0].size() / in, in, weights.dim(1), {in, 1}, matrixStrides(weights)};
}

GemmShape weightGradientShape(const Call& call) {
  const int64_t in = call.inputs[0].dim(1);
  const int64_t out = call.inputs[1].dim(1);
  return {in, call.inputs[0].size() / in, out, {1, in}, {out, 1}};
}

/// A constant b, such as the weights in inference, is left to the GEMMs that pack it once. Skipping zeros saves more
/// than int16 does, and less than bfloat16.
bool maySkipZeros(const Call& call, const GemmShape& shape) {
  const Arithmetic kind = arithmeticFor(shape);
  const bool gains = kind == Arithmetic::Float32 || kind == Arithmetic::Int16;
  return call.isSparse() && !call.inputs[1].isConstant && gains;
}

Kernel prepareLinear(const Call& call) {
  const GemmShape shape = linearShape(call);
  const std::optional<Kernel> sparse = maySkipZeros(call, shape) ? sparseGemm(call, shape) : std::nullopt;
  return sparse ? *sparse : prepareOne(call, shape);
}

/// Passing over zeros saves more than running a consumer in cache does.
std::optional<Kernel> prepareLinearWithConsumer(const Call& call, const ChainedKernel& consumer) {
  const GemmShape shape = linearShape(call);
  return maySkipZeros(call, shape) && sparseGemm(call, shape) ? std::nullopt
                                                              : prepareWithConsumer(call, shape, consumer);
}

Kernel prepareLinearWeightGradient(const Call& call) {
  const GemmShape shape = weightGradientShape(call);
  const std::optional<Kernel> sparse = maySkipZeros(call, shape) ? transposedSparseGemm(shape) : std::nullopt;
  return sparse ? *sparse : prepareOne(call, shape);
}

std::optional<Kernel> prepareWeightGradientWithConsumer(const Call& call, const ChainedKernel& consumer) {
  const GemmShape shape = weightGradientShape(call);
  const std::optional<Kernel> sparse = maySkipZeros(call, shape) ? transposedSparseGemm(shape, consumer) : std::nullopt;
  return sparse ? sparse : prepareWithConsumer(call, shape, consumer);
}

const FastKernel kLinear({
    .op = "linear",
    .epilogue = {.addend = true, .relu = true, .clampMax = true, .reluMask = true},
    .sparseInput = 0,
    .arrange =
        [](Call& call) {
          const Axes order = rowsAlong(call.inputs[0], 1);
          call.inputs[0].makeDense(order);
          arrangeMatrices(call.inputs[1]);
          call.outputs[0].makeDense(order);
          EpilogueBinding::arrange(call);
        },
    .overwrite =
        [](const Call& call) {
          const bool isOurs = arithmeticFor(linearShape(call)) != Arithmetic::OneDnn;
          const std::optional<int>& addend = call.epilogue.addend;
          return isOurs && addend ? std::optional(Overwrite{.input = static_cast<size_t>(*addend)}) : std::nullopt;
        },
    .prepare = prepareLinear,
    .withConsumer = prepareLinearWithConsumer,
});

const FastKernel kLinearWeightGradient({
    .op = "linear_weight_gradient",
    .sparseInput = 1,
    .arrange =
        [](Call& call) {
          const Axes order = rowsAlong(call.inputs[0], 1);
          for (Argument& input : call.inputs) input.makeDense(order);
        },
    .prepare = prepareLinearWeightGradient,
    .withConsumer = prepareWeightGradientWithConsumer,
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
