#include <oneapi/dnnl/dnnl.hpp>

#include "dl4cpp/nd/execution.h"

namespace dl4cpp::nd {

bool hasBFloat16Hardware() {
  const auto wanted = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
}

}  // namespace dl4cpp::nd
