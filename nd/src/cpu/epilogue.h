#pragma once

#include "backend/kernel.h"
#include "cpu/simd/epilogue.h"

namespace dl4cpp::nd::cpu {

/// Gives the index of the bias of a GEMM or a convolution, if it has one.
inline std::optional<int> biasOf(const Call& call) {
  constexpr int kBias = 2;
  return call.op->inputs > kBias && call.inputs[kBias].present ? std::optional(kBias) : std::nullopt;
}

/// Turns the bias and epilogue of a call into what the SIMD kernels take, once the addresses are known.
class EpilogueBinding {
 public:
  explicit EpilogueBinding(const Call& call) : bias_(biasOf(call)), epilogue_(call.epilogue) {}

  simd::Epilogue in(const Buffers& buffers) const {
    const auto input = [&](std::optional<int> index) { return index ? buffers.in(*index) : nullptr; };
    return {input(bias_), input(epilogue_.addend), epilogue_.relu,
            epilogue_.clampMax.value_or(std::numeric_limits<float>::infinity()), input(epilogue_.reluMask)};
  }

  /// Lays out the bias without gaps, and the epilogue's operands like the output.
  static void arrange(Call& call) {
    if (const std::optional<int> bias = biasOf(call)) call.inputs[*bias].makeRowMajor();
    for (const std::optional<int>& operand : {call.epilogue.addend, call.epilogue.reluMask}) {
      if (operand) call.inputs[*operand].makeDense(axisOrder(call.outputs[0].layout));
    }
  }

 private:
  std::optional<int> bias_;
  Epilogue epilogue_;
};

}  // namespace dl4cpp::nd::cpu
