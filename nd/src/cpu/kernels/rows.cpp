#include "cpu/fast_kernel.h"
#include "cpu/simd/normalize.h"
#include "cpu/simd/softmax.h"
#include "ops/neural/embedding.h"
#include "threads/parallel.h"

// Ops that treat each run along one axis by itself.
namespace dl4cpp::nd::cpu {
namespace {

/// What an element costs, in the units of `threadsFor`.
constexpr int64_t kElementWork = 4;

/// An op without an axis runs along the channels.
int64_t axisOf(const Call& call) {
  return call.attributes.has("axis") ? checkedAxis(call.attributes.integer("axis"), call.inputs[0].rank()) : 1;
}

struct RowShape {
  explicit RowShape(const Call& call)
      : length(call.inputs[0].dim(axisOf(call))),
        rows(call.inputs[0].size() / length),
        tasks(threadsFor(rows, length * kElementWork)),
        chunks(chunkCount(tasks, rows, length * kElementWork)) {}

  /// Calls `body(chunk, first row, number of rows, offset of the first row)`.
  template <class Body>
  void forEachChunk(Body body) const {
    parallelItems(tasks, chunks, [&](int, int64_t chunk) {
      const Range range = chunkOf(rows, chunk, chunks);
      body(chunk, range.begin, range.size(), range.begin * length);
    });
  }

  int64_t length;
  int64_t rows;
  int tasks;
  int64_t chunks;
};

void arrangeRows(Call& call) { arrangeAll(call, rowsAlong(call.inputs[0], axisOf(call))); }

Kernel prepareSoftmax(const Call& call) {
  return {"rows", {}, [shape = RowShape(call)](const Buffers& buffers) {
            shape.forEachChunk([&](int64_t, int64_t, int64_t rows, int64_t at) {
              simd::softmaxRows(buffers.in(0) + at, rows, shape.length, 1, buffers.out(0) + at);
            });
          }};
}

void arrangeCrossEntropy(Call& call) {
  const int64_t reduced = axisOf(call);
  Axes order = rowsAlong(call.inputs[0], reduced);
  arrangeAll(call, order);
  order.pop_back();
  for (int64_t& axis : order) axis -= axis > reduced ? 1 : 0;
  for (std::vector<Argument>* arguments : {&call.inputs, &call.outputs}) {
    for (Argument& argument : *arguments) {
      if (argument.rank() == std::ssize(order)) argument.makeDense(order);
    }
  }
}

Kernel prepareSparseCrossEntropy(const Call& call) {
  return {"rows", {}, [shape = RowShape(call)](const Buffers& buffers) {
            requireRows({buffers.in<int64_t>(1), static_cast<size_t>(shape.rows)}, shape.length);
            shape.forEachChunk([&](int64_t, int64_t first, int64_t rows, int64_t at) {
              for (int64_t row = first; row < first + rows; ++row, at += shape.length) {
                buffers.out(0)[row] =
                    simd::sparseCrossEntropy(buffers.in(0) + at, shape.length, buffers.in<int64_t>(1)[row]);
              }
            });
          }};
}

Kernel prepareSparseCrossEntropyGradient(const Call& call) {
  return {"rows", {}, [shape = RowShape(call)](const Buffers& buffers) {
            requireRows({buffers.in<int64_t>(1), static_cast<size_t>(shape.rows)}, shape.length);
            shape.forEachChunk([&](int64_t, int64_t first, int64_t rows, int64_t at) {
              for (int64_t row = first; row < first + rows; ++row, at += shape.length) {
                const int64_t label = buffers.in<int64_t>(1)[row];
                const float gradient = buffers.in(2)[row];
                simd::softmaxRows(buffers.in(0) + at, 1, shape.length, 1, buffers.out(0) + at, gradient);
                buffers.out(0)[at + label] -= gradient;
              }
            });
          }};
}

Kernel prepareCrossEntropy(const Call& call) {
  return {"rows", {}, [shape = RowShape(call)](const Buffers& buffers) {
            shape.forEachChunk([&](int64_t, int64_t first, int64_t rows, int64_t at) {
              simd::crossEntropyRows(buffers.in(0) + at, buffers.in(1) + at, rows, shape.length, buffers.out(0) + first,
                                     buffers.out(1) + at);
            });
          }};
}

float epsilonOf(const Call& call) { return static_cast<float>(call.attributes.real("epsilon")); }

Kernel prepareLayerNorm(const Call& call) {
  return {"rows", {}, [shape = RowShape(call), epsilon = epsilonOf(call)](const Buffers& buffers) {
            shape.forEachChunk([&](int64_t, int64_t, int64_t rows, int64_t at) {
              simd::normalizeRows({rows, shape.length, buffers.in(0) + at, buffers.in(1), epsilon}, buffers.in(2),
                                  buffers.out(0) + at);
            });
          }};
}

Kernel prepareLayerNormGradient(const Call& call) {
  const RowShape shape(call);
  ScratchPlan scratch;
  const auto gainSums = scratch.floats(shape.length, shape.chunks);
  const auto biasSums = scratch.floats(shape.length, shape.chunks);
  return {"rows", scratch.needs(), [=, epsilon = epsilonOf(call)](const Buffers& buffers) {
            shape.forEachChunk([&](int64_t chunk, int64_t, int64_t rows, int64_t at) {
              std::fill_n(gainSums.in(buffers, chunk), shape.length, 0.0F);
              std::fill_n(biasSums.in(buffers, chunk), shape.length, 0.0F);
              simd::rowGradient({rows, shape.length, buffers.in(1) + at, buffers.in(2), epsilon}, buffers.in(0) + at,
                                buffers.out(0) + at, gainSums.in(buffers, chunk), biasSums.in(buffers, chunk));
            });
            gainSums.addUp(buffers, shape.chunks, shape.length, buffers.out(1));
            biasSums.addUp(buffers, shape.chunks, shape.length, buffers.out(2));
          }};
}

const FastKernel kSoftmax({.op = "softmax", .arrange = arrangeRows, .prepare = prepareSoftmax});
const FastKernel kCrossEntropy({.op = "softmax_cross_entropy",
                                .arrange = arrangeCrossEntropy,
                                .prepare = prepareCrossEntropy});
const FastKernel kSparseCrossEntropy({.op = "sparse_softmax_cross_entropy",
                                      .arrange = arrangeCrossEntropy,
                                      .prepare = prepareSparseCrossEntropy});

const FastKernel kSparseCrossEntropyGradient({
    .op = "sparse_softmax_cross_entropy_gradient",
    .arrange = arrangeCrossEntropy,
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 0, .input = 0}); },
    .prepare = prepareSparseCrossEntropyGradient,
});

const FastKernel kLayerNorm({.op = "layer_norm", .arrange = arrangeRows, .prepare = prepareLayerNorm});

const FastKernel kLayerNormGradient({
    .op = "layer_norm_gradient",
    .arrange = [](Call& call) { arrangeAll(call, rowsAlong(call.inputs[1], axisOf(call))); },
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 0, .input = 0}); },
    .prepare = prepareLayerNormGradient,
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
