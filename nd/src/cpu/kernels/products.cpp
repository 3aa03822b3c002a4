#include "cpu/epilogue.h"
#include "cpu/onednn.h"
#include "cpu/parallel.h"
#include "cpu/precision.h"
#include "cpu/product.h"
#include "cpu/walk.h"

namespace dl4cpp::nd::cpu {
namespace {

/// Below these, rounding the operands to bfloat16 costs more than it saves.
constexpr int64_t kLeastBFloat16Work = 1 << 16;
constexpr int64_t kLeastBFloat16Rows = 8;

MatrixStrides matrixStrides(const Argument& matrices) {
  return {matrices.stride(matrices.rank() - 2), matrices.stride(matrices.rank() - 1)};
}

/// Keeps matrices that run along either of their axes, transposed ones included.
void arrangeMatrices(Argument& matrices) {
  const auto [row, column] = matrixStrides(matrices);
  if (row <= 0 || column <= 0 || (row != 1 && column != 1)) matrices.makeRowMajor();
}

/// With weights that are packed once for many calls.
Kernel prepackedProduct(const Call& call, const ProductShape& shape, std::string name) {
  return {std::move(name), 0,
          [shape, tasks = threadsFor(shape.work(), 1), epilogue = Epilogue(call)](const Buffers& buffers) {
            const simd::Gemm gemm{.rows = shape.rows,
                                  .columns = shape.columns,
                                  .depth = shape.depth,
                                  .a = buffers.in(0),
                                  .aRows = {shape.a.row},
                                  .aStep = shape.a.column,
                                  .b = buffers.in(1),
                                  .c = buffers.out(0),
                                  .cRows = {shape.columns},
                                  .epilogue = epilogue.in(buffers)};
            parallelTasks(tasks, [&](int task) { multiplyShare(gemm, task, tasks); });
          },
          packingOf({nullptr, shape.b.row, shape.b.column, shape.depth, shape.columns}, false)};
}

Kernel prepareOne(const Call& call, const ProductShape& shape) {
  const bool isLarge = shape.work() >= kLeastBFloat16Work && shape.rows >= kLeastBFloat16Rows;
  const Arithmetic kind = isLarge ? arithmetic() : Arithmetic::Float32;
  if (kind == Arithmetic::OneDnn) {
    const Layout a{{shape.rows, shape.depth}, {shape.a.row, shape.a.column}};
    const Layout b{{shape.depth, shape.columns}, {shape.b.row, shape.b.column}};
    if (auto kernel = onednn::prepareProduct(call, a, b)) return *kernel;
  }
  const bool paired = kind == Arithmetic::Pairs;
  std::string name = str("gemm ", shape.rows, 'x', shape.depth, 'x', shape.columns, paired ? " bf16" : "");
  if (call.inputs[1].settled && shape.a.column == 1 && !paired) return prepackedProduct(call, shape, std::move(name));

  ScratchPlan scratch;
  const Product product(shape, threadsFor(shape.work(), 1), scratch, paired);
  return {std::move(name), scratch.bytes(), [product, epilogue = Epilogue(call)](const Buffers& buffers) {
            product.runShared(buffers, buffers.in(0), buffers.in(1), buffers.out(0), epilogue.in(buffers));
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
          call.outputs[0].makeDense(order);
          Epilogue::arrange(call);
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
