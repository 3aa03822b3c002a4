#include "cpu/cpu_features.h"

#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

#include <cstdlib>
#include <utility>

#include "cpu/simd/bf16.h"
#include "dl4cpp/nd/execution.h"

namespace dl4cpp::nd {
namespace {

bool has(dnnl_cpu_isa_t isa) {
  return (static_cast<unsigned>(dnnl_get_effective_cpu_isa()) & static_cast<unsigned>(isa)) ==
         static_cast<unsigned>(isa);
}

/// Our own kernels keep to the vector width that oneDNN is limited to. A lower Highway target is a wider one.
const bool kIsLimited = [] {
  if (!std::getenv("ONEDNN_MAX_CPU_ISA") || !HWY_ARCH_X86 || has(dnnl_cpu_isa_avx512_core)) return false;
  hwy::DisableTargets((has(dnnl_cpu_isa_avx2) ? HWY_AVX2 : HWY_SSE4) - 1);
  return true;
}();

thread_local std::optional<cpu::Arithmetic> forcedArithmetic;

}  // namespace

bool hasBFloat16Hardware() { return has(dnnl_cpu_isa_avx512_core_bf16); }

cpu::Arithmetic cpu::arithmetic() {
  if (executionConfig().precision != Precision::BFloat16) return Arithmetic::Float32;
  if (forcedArithmetic) return *forcedArithmetic;
  if (!hasBFloat16Hardware()) return Arithmetic::Float32;
  return simd::hasBf16DotProduct() && !has(dnnl_cpu_isa_avx512_core_amx) ? Arithmetic::PackedBf16 : Arithmetic::OneDnn;
}

cpu::Bf16ArithmeticScope::Bf16ArithmeticScope(Arithmetic forced) : outer_(std::exchange(forcedArithmetic, forced)) {}
cpu::Bf16ArithmeticScope::~Bf16ArithmeticScope() { forcedArithmetic = outer_; }

}  // namespace dl4cpp::nd
