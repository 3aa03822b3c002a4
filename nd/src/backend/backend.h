#pragma once

#include <span>

#include "backend/kernel.h"
#include "tensor/storage.h"

namespace dl4cpp::nd {

namespace compiler {
struct Dataflow;
struct Schedule;
}  // namespace compiler

/// A kernel with its addresses, ready to run.
struct Launch {
  const Call* call = nullptr;
  const Kernel* kernel = nullptr;
  Buffers buffers;
};

/// All that the engine asks of a device: memory, kernels, compiler passes of its own, and the running of a plan. A
/// backend lives as long as the process, and many threads may use it at once.
class Backend {
 public:
  struct Properties {
    Device device = Device::Cpu;
    size_t maxFusedOps = 1;    ///< One elementwise program holds at most this many ops.
    int64_t arenaPadding = 0;  ///< This many bytes are left after each buffer of an arena.
  };

  /// A tensor's memory may come from the thread's open workspace. A plan's never does, as it is held for long.
  enum class Owner : uint8_t { Tensor, Plan };

  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  const Properties& properties() const { return properties_; }

  // Memory.

  /// Throws an InputError that gives the amount if there is not that much.
  virtual Storage allocate(int64_t bytes, Owner owner) const = 0;

  /// Copies between arrays of one shape that do not overlap, in any layouts and dtypes.
  virtual void copy(const Tensor& source, const Tensor& target) const = 0;

  /// Waits until every copy and kernel that this thread has started has finished.
  virtual void synchronize() const = 0;

  // Kernels.

  /// Whether it has a kernel for a fused op on these shapes, dtypes and attributes. If not, the engine runs the op's
  /// expansion instead. Every backend runs every primitive op.
  virtual bool supports(const Call& call) const = 0;

  /// Sets the layouts that the kernel wants. The inputs arrive as they lie and the outputs row-major, and the caller
  /// copies each input whose layout this changes.
  virtual void chooseLayouts(Call& call) const = 0;

  /// Names an input that the kernel can write over, for a call that is not elementwise.
  virtual std::optional<Overwrite> inPlace(const Call& /*call*/) const { return std::nullopt; }

  /// Makes the kernel for a call whose layouts have been chosen.
  virtual Kernel prepare(const Call& call) const = 0;

  // Passes, which run only if plans are to be optimised. `compile` shows where they come among the others.

  /// Rewrites a program in which it supports every op, before elementwise ops are fused.
  virtual void optimizeDataflow(compiler::Dataflow& /*flow*/) const {}

  /// Rewrites the steps once they have their layouts. It may give a step its kernel.
  virtual void optimizeSchedule(compiler::Schedule& /*schedule*/) const {}

  // Running.

  /// Starts the steps of a plan, in order. With `usesFloat64`, the caller wants every digit, denormals included.
  virtual void run(std::span<const Launch> launches, bool usesFloat64) const = 0;

 protected:
  explicit constexpr Backend(const Properties& properties) : properties_(properties) {}
  ~Backend() = default;

  /// Calls each kernel in turn, and profiles, logs or checks it if the config in force asks for that.
  void launchEach(std::span<const Launch> launches) const;

 private:
  Properties properties_;
};

/// Makes a backend the one for its device. Define one of these as a constant beside the backend.
struct BackendRegistration {
  explicit BackendRegistration(const Backend& backend);
};

/// Gives the backend that computes on arrays of `device`, under the config in force.
const Backend& backendFor(Device device);

}  // namespace dl4cpp::nd
