#include "cpu/cpu_features.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cpu/simd/bf16.h"
#include "cpu/simd/int16.h"
#include "dl4cpp/nd/execution.h"

namespace dl4cpp::nd {
namespace {

enum class Isa : uint8_t { Sse, Avx2, Avx512, Avx512Bf16, Amx };

/// Reads oneDNN's limit on the instructions, which our own kernels keep to as well.
Isa maxIsa() {
  const char* variable = std::getenv("ONEDNN_MAX_CPU_ISA");
  std::string name = variable != nullptr ? variable : "";
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (name == "sse41" || name == "avx") return Isa::Sse;
  if (name.starts_with("avx2")) return Isa::Avx2;
  if (name == "avx512_core" || name == "avx512_core_vnni") return Isa::Avx512;
  return name == "avx512_core_bf16" || name == "avx512_core_fp16" ? Isa::Avx512Bf16 : Isa::Amx;
}

/// Applies the limit, and tells which bfloat16 instructions are left. A lower Highway target is a wider one.
const Isa kIsa = [] {
#if HWY_ARCH_X86
  const Isa limit = maxIsa();
  if (limit < Isa::Avx512) hwy::DisableTargets((limit == Isa::Avx2 ? HWY_AVX2 : HWY_SSE4) - 1);
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512bf16"))
    return std::min(limit, __builtin_cpu_supports("amx-bf16") ? Isa::Amx : Isa::Avx512Bf16);
#endif
  return Isa::Sse;
}();

thread_local std::optional<cpu::Arithmetic> forcedArithmetic;

}  // namespace

bool hasBFloat16Hardware() { return kIsa >= Isa::Avx512Bf16; }

Precision usedPrecision(Precision asked) {
  if (asked == Precision::Float32 || asked == Precision::Int16) return asked;
  if (hasBFloat16Hardware()) return Precision::BFloat16;
  return asked == Precision::Mixed && cpu::simd::hasFastInt16() ? Precision::Int16 : Precision::Float32;
}

cpu::Arithmetic cpu::arithmetic() {
  const Precision asked = executionConfig().precision;
  if (forcedArithmetic && asked == Precision::BFloat16) return *forcedArithmetic;
  const Precision used = usedPrecision(asked);
  if (used != Precision::BFloat16) return used == Precision::Int16 ? Arithmetic::Int16 : Arithmetic::Float32;
  return simd::hasBf16DotProduct() && kIsa != Isa::Amx ? Arithmetic::PackedBf16 : Arithmetic::OneDnn;
}

cpu::Bf16ArithmeticScope::Bf16ArithmeticScope(Arithmetic forced) : outer_(std::exchange(forcedArithmetic, forced)) {}
cpu::Bf16ArithmeticScope::~Bf16ArithmeticScope() { forcedArithmetic = outer_; }

}  // namespace dl4cpp::nd
