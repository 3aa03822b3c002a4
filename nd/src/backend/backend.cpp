#include "backend/backend.h"

#include <map>

#include "dl4cpp/nd/execution.h"
#include "engine/observe.h"
#include "reference/backend.h"

namespace dl4cpp::nd {
namespace {

/// It is never destroyed, since the destructor of a static object may still use tensors.
std::map<Device, const Backend*>& registry() {
  static auto* const kBackends = new std::map<Device, const Backend*>;
  return *kBackends;
}

Tensors tensorsAt(const std::vector<Argument>& arguments, std::byte* const* addresses) {
  Tensors tensors(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (!argument.present) continue;
    tensors[i] = Tensor::wrap(addresses[i], argument.dtype, argument.shape(), argument.layout.strides);
  }
  return tensors;
}

}  // namespace

void Backend::launchEach(std::span<const Launch> launches) const {
  if (!isObserved()) {
    for (const Launch& launch : launches) launch.kernel->run(launch.buffers);
    return;
  }
  for (const Launch& launch : launches) {
    const Call& call = *launch.call;
    const std::string_view op = call.program.instructions.size() > 1 ? "elementwise" : call.op->name;
    observe(op, launch.kernel->name, tensorsAt(call.inputs, launch.buffers.inputs),
            tensorsAt(call.outputs, launch.buffers.outputs), [&] {
              launch.kernel->run(launch.buffers);
              synchronize();
            });
  }
}

BackendRegistration::BackendRegistration(const Backend& backend) { registry()[backend.properties().device] = &backend; }

const Backend& backendFor(Device device) {
  if (device == Device::Cpu && executionConfig().referenceKernels) return reference::backend();
  return *registry().at(device);
}

}  // namespace dl4cpp::nd
