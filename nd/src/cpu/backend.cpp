#include "backend/host_backend.h"
#include "cpu/copy.h"
#include "cpu/elementwise/program.h"
#include "cpu/fast_kernel.h"
#include "cpu/passes/passes.h"
#include "reference/kernels.h"
#include "tensor/memory.h"
#include "threads/parallel.h"
#include "threads/team.h"

namespace dl4cpp::nd::cpu {
namespace {

constexpr Backend::Properties kProperties{
    .device = Device::Cpu,
    // The tiles of a longer program would not stay in the first-level cache.
    .maxFusedOps = 48,
    // One more cache line keeps buffers whose sizes are powers of two from competing for the same cache sets.
    .arenaPadding = kAlignment,
};

/// Runs fast kernels where it has them, and the reference kernels elsewhere.
class CpuBackend final : public HostBackend {
 public:
  constexpr CpuBackend() : HostBackend(kProperties) {}

  bool supports(const Call& call) const override { return fastKernelFor(call) != nullptr; }

  void chooseLayouts(Call& call) const override {
    if (call.isProgram()) return arrangeProgram(call);
    const FastKernel* kernel = fastKernelFor(call);
    kernel ? kernel->arrange(call) : reference::choosePrimitiveLayouts(call);
  }

  std::optional<Overwrite> inPlace(const Call& call) const override {
    const FastKernel* kernel = fastKernelFor(call);
    return kernel && kernel->overwrite ? kernel->overwrite(call) : std::nullopt;
  }

  Kernel prepare(const Call& call) const override {
    if (call.isCopy()) return prepareCopy(call.inputs[0], call.outputs[0]);
    if (call.isProgram()) return prepareProgram(call);
    const FastKernel* kernel = fastKernelFor(call);
    return kernel ? withScratchPlaced(kernel->prepare(call)) : reference::preparePrimitive(call);
  }

  void optimizeDataflow(compiler::Dataflow& flow) const override {
    lowerPointwiseConvolutions(flow);
    markSparse(flow);
    applyFusionRules(flow);
  }

  void optimizeSchedule(compiler::Schedule& schedule) const override { chainKernels(schedule); }

  void run(std::span<const Launch> launches, bool usesFloat64) const override {
    isolated([&] {
      std::optional<FlushDenormals> flush;
      if (!usesFloat64) flush.emplace();
      Team team;
      launchEach(launches);
    });
  }
};

constexpr CpuBackend kBackend;
const BackendRegistration kRegistration(kBackend);

}  // namespace
}  // namespace dl4cpp::nd::cpu
