#include "cpu/simd/reduce.h"

#include "cpu/fast_kernel.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {
namespace {

using simd::Reduction;

/// The input as [outer, length, inner], reduced along the middle.
struct Extents {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

bool isReduced(const Call& call, int64_t axis) { return call.outputs[0].dim(axis) != call.inputs[0].dim(axis); }

/// Nothing if the reduced axes are not neighbours in `order`.
std::optional<Extents> extentsOf(const Call& call, const Axes& order) {
  Extents extents;
  for (const int64_t axis : order) {
    if (isReduced(call, axis) && extents.inner > 1) return std::nullopt;
    (isReduced(call, axis) ? extents.length
     : extents.length > 1  ? extents.inner
                           : extents.outer) *= call.inputs[0].dim(axis);
  }
  return extents;
}

void arrangeReduction(Call& call) {
  Axes order = axisOrder(call.inputs[0].layout);
  if (!extentsOf(call, order)) {
    // The innermost axis stays so, which keeps the copy cheap.
    const bool reducedInside = isReduced(call, order.back());
    std::ranges::stable_partition(order, [&](int64_t axis) { return isReduced(call, axis) != reducedInside; });
  }
  arrangeAll(call, order);
}

void reduceBlock(Reduction reduction, const float* x, const Extents& extents, float* out) {
  const auto [outer, length, inner] = extents;
  if (inner == 1) return simd::reduceRows(reduction, x, outer, length, out);
  for (int64_t i = 0; i < outer; ++i)
    simd::reduceColumns(reduction, x + i * length * inner, length, inner, inner, out + i * inner);
}

Kernel prepare(Reduction reduction, const Call& call) {
  const Extents all = extentsOf(call, axisOrder(call.inputs[0].layout)).value();
  if (all.outer > 1) {
    return {"rows", {}, [=](const Buffers& buffers) {
              parallelFor(all.outer, all.length * all.inner, [&](int64_t begin, int64_t end) {
                reduceBlock(reduction, buffers.in(0) + begin * all.length * all.inner,
                            {end - begin, all.length, all.inner}, buffers.out(0) + begin * all.inner);
              });
            }};
  }
  // Each task reduces its share of the length, and their results are reduced in turn.
  const int tasks = threadsFor(all.length, all.inner);
  ScratchPlan scratch;
  const auto partial = scratch.floats(tasks * all.inner);
  return {"columns", scratch.needs(), [=](const Buffers& buffers) {
            float* results = tasks > 1 ? partial.in(buffers) : buffers.out(0);
            parallelTasks(tasks, [&](int task) {
              const Range range = chunkOf(all.length, task, tasks);
              reduceBlock(reduction, buffers.in(0) + range.begin * all.inner, {1, range.size(), all.inner},
                          results + task * all.inner);
            });
            if (tasks > 1) reduceBlock(reduction, results, {1, tasks, all.inner}, buffers.out(0));
          }};
}

template <Reduction kReduction>
FastKernelDefinition reducer(std::string_view op) {
  return {.op = op, .arrange = arrangeReduction, .prepare = [](const Call& call) { return prepare(kReduction, call); }};
}

const FastKernel kSum(reducer<Reduction::Sum>("reduce_sum"));
const FastKernel kProduct(reducer<Reduction::Product>("reduce_prod"));
const FastKernel kMax(reducer<Reduction::Max>("reduce_max"));
const FastKernel kMin(reducer<Reduction::Min>("reduce_min"));

}  // namespace
}  // namespace dl4cpp::nd::cpu
