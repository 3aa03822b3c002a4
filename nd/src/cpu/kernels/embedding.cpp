#include "ops/neural/embedding.h"

#include <algorithm>

#include "cpu/fast_kernel.h"

namespace dl4cpp::nd::cpu {
namespace {

Kernel preparePutRows(const Call& call) {
  const int64_t size = call.inputs[0].dim(0);
  const int64_t rowBytes = call.inputs[0].dim(1) * int64_t{sizeof(float)};
  const auto count = static_cast<size_t>(call.inputs[1].size());
  return {"rows", {}, [=](const Buffers& buffers) {
            std::byte* table = buffers.outputs[0];
            if (table != buffers.inputs[0]) std::copy_n(buffers.inputs[0], size * rowBytes, table);
            copyIntoRows(table, size, rowBytes, {buffers.in<int64_t>(1), count}, buffers.inputs[2]);
          }};
}

const FastKernel kPutRows({
    .op = "put_rows",
    .arrange = [](Call& call) { arrangeAll(call, allAxes(2)); },
    .overwrite = [](const Call&) { return std::optional(Overwrite{.output = 0, .input = 0}); },
    .prepare = preparePutRows,
});

}  // namespace
}  // namespace dl4cpp::nd::cpu
