#pragma once

#include <cstdint>
#include <optional>

namespace dl4cpp::nd::cpu {

/// This says how a kernel does its GEMMs on float32 tensors.
enum class Arithmetic : uint8_t {
  Float32,
  PackedBf16,  ///< Our own kernels multiply them in bfloat16.
  OneDnn,      ///< oneDNN multiplies them in bfloat16.
  Int16,       ///< A `QuantizedGemm` multiplies them, and the other kernels stay in float32.
};

/// Returns the arithmetic that the execution config in force and the processor allow.
Arithmetic arithmetic();

/// Until the scope ends, `Precision::BFloat16` means `forced` on this thread, whatever the processor has. Highway
/// emulates the bfloat16 instructions on its baseline target, so tests can run our kernels on any machine.
class Bf16ArithmeticScope {
 public:
  explicit Bf16ArithmeticScope(Arithmetic forced);
  ~Bf16ArithmeticScope();
  Bf16ArithmeticScope(const Bf16ArithmeticScope&) = delete;
  Bf16ArithmeticScope& operator=(const Bf16ArithmeticScope&) = delete;

 private:
  std::optional<Arithmetic> outer_;
};

}  // namespace dl4cpp::nd::cpu
