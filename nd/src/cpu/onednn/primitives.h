#pragma once

#include <optional>

#include "backend/kernel.h"

// The kernels that oneDNN provides. Only onednn.cpp sees its headers.
namespace dl4cpp::nd::cpu::onednn {

/// A convolution or one of its backward-data and backward-weights passes, by the call's op, on channels-last
/// activations.
Kernel prepareConvolution(const Call& call);

/// Output 0 = input 0 times input 1 and then the call's epilogue, with each read as the matrix that its layout here
/// gives. Nothing where oneDNN has only its reference implementation.
std::optional<Kernel> prepareMatmul(const Call& call, const Layout& a, const Layout& b);

}  // namespace dl4cpp::nd::cpu::onednn
