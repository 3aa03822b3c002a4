#pragma once

#include <optional>

#include "backend/kernel.h"
#include "dl4cpp/core/internal/plugin.h"

namespace dl4cpp::nd::cpu {

/// The bfloat16 kernels for Intel's processors. oneDNN is larger than all the rest, so it lies behind a plug-in.
struct OneDnn {
  /// A convolution or one of its backward-data and backward-weights passes, by the call's op, on channels-last
  /// activations.
  Kernel (*prepareConvolution)(const Call& call);

  /// Output 0 = input 0 times input 1 and then the call's epilogue, with each read as the matrix that its layout here
  /// gives. Nothing where oneDNN has only its reference implementation.
  std::optional<Kernel> (*prepareMatmul)(const Call& call, const Layout& a, const Layout& b);
};

inline const OneDnn& oneDnn() { return *static_cast<const OneDnn*>(loadPlugin("onednn", "Use the precision f32.")); }

}  // namespace dl4cpp::nd::cpu
