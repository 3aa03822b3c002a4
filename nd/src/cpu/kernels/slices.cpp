#include <utility>

#include "cpu/copy.h"
#include "cpu/fast_kernel.h"
#include "reference/kernels.h"
#include "threads/parallel.h"

// Ops that copy their inputs into slices of their output.
namespace dl4cpp::nd::cpu {
namespace {

struct SliceCopy {
  SliceCopy(const Argument& from, const Argument& whole, const Attributes& slice) {
    Argument to = whole;
    to.layout = findOp("slice").view(whole.layout, slice).value();
    offset = (std::exchange(to.layout.offset, 0) - whole.layout.offset) * sizeOf(whole.dtype);
    copy = prepareCopy(from, to);
  }

  void operator()(std::byte* from, std::byte* whole) const {
    std::byte* const to = whole + offset;
    copy.run({&from, &to});
  }

  int64_t offset;
  Kernel copy;
};

Kernel prepareConcat(const Call& call) {
  const int64_t axis = checkedAxis(call.attributes.integer("axis"), call.outputs[0].rank());
  std::vector<SliceCopy> copies;
  int64_t start = 0;
  for (const Argument& part : call.inputs) {
    const int64_t stop = start + part.dim(axis);
    copies.emplace_back(part, call.outputs[0],
                        Attributes{{"axis", axis}, {"start", start}, {"stop", stop}, {"step", 1}});
    start = stop;
  }
  return {"copies", {}, [copies = std::move(copies)](const Buffers& buffers) {
            for (size_t i = 0; i < copies.size(); ++i) copies[i](buffers.inputs[i], buffers.outputs[0]);
          }};
}

Kernel prepareUnslice(const Call& call) {
  const Argument& whole = call.outputs[0];
  return {"copies",
          {},
          [copy = SliceCopy(call.inputs[0], whole, call.attributes), count = whole.size(),
           bytes = sizeOf(whole.dtype)](const Buffers& buffers) {
            parallelFor(count, 1, [&](int64_t begin, int64_t end) {
              std::fill(buffers.outputs[0] + begin * bytes, buffers.outputs[0] + end * bytes, std::byte{});
            });
            copy(buffers.inputs[0], buffers.outputs[0]);
          }};
}

const FastKernel kConcat(
    {.op = "concat", .takesAnyNumbers = true, .arrange = reference::choosePrimitiveLayouts, .prepare = prepareConcat});
const FastKernel kUnslice({.op = "unslice",
                           .takesAnyNumbers = true,
                           .arrange = reference::choosePrimitiveLayouts,
                           .prepare = prepareUnslice});

}  // namespace
}  // namespace dl4cpp::nd::cpu
