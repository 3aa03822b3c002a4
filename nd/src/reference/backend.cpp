#include "reference/backend.h"

#include "backend/host_backend.h"
#include "reference/kernels.h"

namespace dl4cpp::nd::reference {
namespace {

class ReferenceBackend final : public HostBackend {
 public:
  constexpr ReferenceBackend() : HostBackend(Properties{.device = Device::Cpu}) {}

  bool supports(const Call& /*call*/) const override { return false; }

  void chooseLayouts(Call& call) const override {
    if (!call.isProgram()) choosePrimitiveLayouts(call);
  }

  Kernel prepare(const Call& call) const override {
    if (call.isCopy()) return prepareCopy(call.inputs[0], call.outputs[0]);
    return call.isProgram() ? prepareProgram(call) : preparePrimitive(call);
  }

  void run(std::span<const Launch> launches, bool /*usesFloat64*/) const override { launchEach(launches); }
};

constexpr ReferenceBackend kBackend;

}  // namespace

const Backend& backend() { return kBackend; }

}  // namespace dl4cpp::nd::reference
