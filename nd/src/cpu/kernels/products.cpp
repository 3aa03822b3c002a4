#include "cpu/onednn.h"
#include "cpu/parallel.h"
#include "cpu/product.h"
#include "cpu/walk.h"

namespace dl4cpp::nd::cpu {
namespace {

/// Below this much work, rounding the operands to bfloat16 costs more than it saves.
constexpr int64_t kLeastBFloat16Work = 1 << 17;

MatrixStrides matrixStrides(const Argument& matrices) {
  return {matrices.stride(matrices.rank() - 2), matrices.stride(matrices.rank() - 1)};
}

/// Keeps matrices that run along either of their axes, transposed ones included.
void arrangeMatrices(Argument& matrices) {
  const auto [row, column] = matrixStrides(matrices);
  if (row <= 0 || column <= 0 || (row != 1 && column != 1)) matrices.makeRowMajor();
}

Kernel prepareOne(const Call& call, const ProductShape& shape) {
  const bool hasBias = call.inputs.size() > 2 && call.inputs[2].present;
  const bool relu = call.attributes.has("relu");
  if (onednn::usesBFloat16() && shape.work() >= kLeastBFloat16Work) {
    const Layout a{{shape.rows, shape.depth}, {shape.a.row, shape.a.column}};
    const Layout b{{shape.depth, shape.columns}, {shape.b.row, shape.b.column}};
    if (auto kernel = onednn::prepareProduct(a, b, hasBias, relu)) return *kernel;
  }
  ScratchPlan scratch;
  const Product product(shape, threadsFor(shape.work(), 1), scratch);
  return {str("gemm ", shape.rows, 'x', shape.depth, 'x', shape.columns), scratch.bytes(), [=](const Buffers& buffers) {
            product.runShared(buffers, buffers.in(0), buffers.in(1), buffers.out(0),
                              {.bias = hasBias ? buffers.in(2) : nullptr, .relu = relu});
          }};
}

/// Where each matrix of a stack starts, for every index of `batch`.
Layout stackOf(const Argument& matrices, const Shape& batch) {
  return broadcast(withoutAxis(withoutAxis(matrices.layout, matrices.rank() - 1), matrices.rank() - 2), batch);
}

Kernel prepareMatrixProduct(const Call& call) {
  const Argument& a = call.inputs[0];
  const Argument& b = call.inputs[1];
  const ProductShape shape{a.dim(a.rank() - 2), a.dim(a.rank() - 1), b.dim(b.rank() - 1), matrixStrides(a),
                           matrixStrides(b)};
  const Shape batch(call.outputs[0].shape().begin(), call.outputs[0].shape().end() - 2);
  const int64_t count = elementCount(batch);
  if (count == 1) return prepareOne(call, shape);

  ScratchPlan scratch;
  const int tasks = threadsFor(count, shape.work() + 1);
  const Product product(shape, tasks, scratch);
  return {"batched gemm", scratch.bytes(), [=, as = stackOf(a, batch), bs = stackOf(b, batch)](const Buffers& buffers) {
            parallelTasks(tasks, [&](int task) {
              const Range share = shareOf(count, task, tasks);
              for (int64_t i = share.begin; i < share.end; ++i) {
                product.runAlone(buffers, task, buffers.in(0) + offsetOf(as, i), buffers.in(1) + offsetOf(bs, i),
                                 buffers.out(0) + i * shape.rows * shape.columns);
              }
            });
          }};
}

const FastKernel kMatrixProduct({
    .op = "matrix_product",
    .arrange = [](Call& call) { std::ranges::for_each(call.inputs, arrangeMatrices); },
    .prepare = prepareMatrixProduct,
});

// With channels innermost, the other axes fold into rows whatever their order.

const FastKernel kLinear({
    .op = "linear",
    .arrange =
        [](Call& call) {
          const Axes order = rowsAlong(call.inputs[0], 1);
          call.inputs[0].makeDense(order);
          arrangeMatrices(call.inputs[1]);
          call.inputs[2].makeRowMajor();
          call.outputs[0].makeDense(order);
        },
    .prepare =
        [](const Call& call) {
          const Argument& weights = call.inputs[1];
          const int64_t in = weights.dim(0);
          return prepareOne(call, {call.inputs[0].size() / in, in, weights.dim(1), {in, 1}, matrixStrides(weights)});
        },
});

const FastKernel kLinearWeightGradient({
    .op = "linear_weight_gradient",
    .arrange =
        [](Call& call) {
          const Axes order = rowsAlong(call.inputs[0], 1);
          for (Argument& input : call.inputs) input.makeDense(order);
        },
    .prepare =
        [](const Call& call) {
          const int64_t in = call.inputs[0].dim(1);
          const int64_t out = call.inputs[1].dim(1);
          return prepareOne(call, {in, call.inputs[0].size() / in, out, {1, in}, {out, 1}});
        },
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
