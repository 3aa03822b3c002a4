#include <utility>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {

void prepareKernels(Schedule& schedule, const Backend& backend) {
  const auto addBuffer = [&](int64_t bytes) {
    schedule.buffers.push_back({.bytes = bytes});
    return static_cast<int>(schedule.buffers.size()) - 1;
  };
  for (Step& step : std::exchange(schedule.steps, {})) {
    if (!step.kernel.run) step.kernel = backend.prepare(step.call);
    if (step.kernel.scratch.shared > 0) step.scratch = addBuffer(step.kernel.scratch.shared);
    if (std::optional<Packing> packing = std::exchange(step.kernel.packing, {})) {
      Argument& input = step.call.inputs[packing->input];
      const Argument packed{true, DataType::UInt8, denseLayout({packing->bytes}), input.isConstant};
      const int buffer = addBuffer(packing->bytes);
      schedule.steps.push_back(
          {.call = {.op = step.call.op, .inputs = {std::exchange(input, packed)}, .outputs = {packed}},
           .buffers = {std::exchange(step.buffers[packing->input], buffer), buffer},
           .kernel = {std::move(packing->name), {}, std::move(packing->run)},
           .packs = std::move(packing->format)});
    }
    schedule.steps.push_back(std::move(step));
  }
}

}  // namespace dl4cpp::nd::compiler
