#include "cpu/simd/lookup.h"

#include <algorithm>
#include <bit>

#include "cpu/fast_kernel.h"
#include "ops/neural/embedding.h"
#include "reference/kernels.h"
#include "threads/parallel.h"

// The way from indices to the rows of a table. `embedding.cpp` has the way back.
namespace dl4cpp::nd::cpu {
namespace {

/// Returns whether all were whole numbers from 0 to below `size`.
template <class T>
bool copyIndices(const T* from, int64_t count, int64_t size, int64_t* to) {
  bool areValid = true;
  for (int64_t i = 0; i < count; ++i) {
    to[i] = from[i] >= 0 && from[i] < static_cast<T>(size) ? static_cast<int64_t>(from[i]) : size;
    areValid &= to[i] < size && static_cast<T>(to[i]) == from[i];
  }
  return areValid;
}

/// Any other index is left to the reference kernel, which counts it from the end or says what is wrong with it.
Kernel prepareIndices(const Call& call, int64_t size) {
  return {"indices",
          {},
          [size, count = call.inputs[0].size(), areFloats = call.inputs[0].dtype == DataType::Float32,
           plain = reference::preparePrimitive(call)](const Buffers& buffers) {
            auto* to = buffers.out<int64_t>(0);
            const bool areValid = areFloats ? copyIndices(buffers.in(0), count, size, to)
                                            : copyIndices(buffers.in<int64_t>(0), count, size, to);
            if (!areValid) plain.run(buffers);
          }};
}

FastKernelDefinition indexChecker(std::string_view op, Kernel (*prepare)(const Call&)) {
  return {.op = op,
          .takesAnyNumbers = true,
          .accepts =
              [](const Call& call) {
                return call.inputs[0].dtype == DataType::Float32 || call.inputs[0].dtype == DataType::Int64;
              },
          .arrange = reference::choosePrimitiveLayouts,
          .prepare = prepare};
}

const FastKernel kToIndices(indexChecker("to_indices", [](const Call& call) {
  return prepareIndices(call, call.attributes.integer("count"));
}));
const FastKernel kCheckIndices(indexChecker("check_indices", [](const Call& call) {
  return prepareIndices(call, call.attributes.integer("size"));
}));

/// A hash table of positions in the result, with linear probing and Fibonacci hashing.
Kernel prepareUniqueRows(const Call& call) {
  const int64_t size = call.attributes.integer("size");
  const auto count = static_cast<size_t>(call.inputs[0].size());
  const int64_t capacity = call.outputs[0].size();
  const size_t slots = std::bit_ceil(4 * static_cast<size_t>(capacity));
  ScratchPlan scratch;
  const auto table = scratch.floats(2 * static_cast<int64_t>(slots));
  return {"hashed", scratch.needs(), [=, shift = std::countl_zero(slots) + 1](const Buffers& buffers) {
            const std::span indices(buffers.in<int64_t>(0), count);
            requireRows(indices, size);
            auto* positions = reinterpret_cast<int64_t*>(table.in(buffers));
            auto* rows = buffers.out<int64_t>(0);
            auto* inverse = buffers.out<int64_t>(1);
            std::fill_n(positions, slots, -1);
            int64_t found = 0;
            for (const int64_t row : indices) {
              size_t at = static_cast<uint64_t>(row) * 0x9e3779b97f4a7c15 >> shift;
              while (positions[at] >= 0 && rows[positions[at]] != row) at = (at + 1) & (slots - 1);
              if (positions[at] < 0) {
                positions[at] = found;
                rows[found++] = row;
              }
              *inverse++ = positions[at];
            }
            std::fill(rows + found, rows + capacity, rows[0]);
          }};
}

const FastKernel kUniqueRows({
    .op = "unique_rows",
    .takesAnyNumbers = true,
    .arrange = reference::choosePrimitiveLayouts,
    .prepare = prepareUniqueRows,
});

/// The input is a stack of tables, and the same rows are taken from each.
Kernel prepareGather(const Call& call) {
  const int64_t count = call.inputs[1].size();
  return {"rows", {}, [count, tables = call.inputs[0]](const Buffers& buffers) {
            const std::span rows(buffers.in<int64_t>(1), count);
            const int64_t width = tables.dim(2);
            requireRows(rows, tables.dim(1));
            parallelFor(tables.dim(0) * count, width, [&](int64_t begin, int64_t end) {
              for (int64_t i = begin / count; i * count < end; ++i) {
                const Range own{std::max(begin, i * count), std::min(end, (i + 1) * count)};
                simd::copyRows(
                    {buffers.in(0) + i * tables.stride(0), tables.stride(1), tables.stride(2), tables.dim(1), width},
                    rows.subspan(own.begin - i * count, own.size()), buffers.out(0) + own.begin * width);
              }
            });
          }};
}

const FastKernel kGatherRows({
    .op = "gather_rows",
    .accepts = [](const Call& call) { return call.inputs[1].dtype == DataType::Int64; },
    .arrange = [](Call& call) { call.inputs[1].makeRowMajor(); },
    .prepare = prepareGather,
});

Kernel prepareBags(const Call& call) {
  const int64_t size = call.inputs[0].dim(0);
  const int64_t width = call.inputs[0].dim(1);
  const int64_t bags = call.inputs[1].dim(0);
  const int64_t length = call.inputs[1].dim(1);
  return {"rows", {}, [=](const Buffers& buffers) {
            const std::span rows(buffers.in<int64_t>(1), bags * length);
            requireRows(rows, size);
            parallelFor(bags, length * width, [&](int64_t begin, int64_t end) {
              for (int64_t i = begin; i < end; ++i) {
                simd::sumRows({buffers.in(0), width, 1, size, width}, rows.subspan(i * length, length),
                              buffers.in(2) + i * length, buffers.out(0) + i * width);
              }
            });
          }};
}

const FastKernel kBagRows({.op = "bag_rows", .arrange = reference::choosePrimitiveLayouts, .prepare = prepareBags});

}  // namespace
}  // namespace dl4cpp::nd::cpu
