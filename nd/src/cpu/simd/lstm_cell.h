#pragma once

#include <cstdint>

// One step of one example. States have `size` values, and gates four times that: candidate, forget, output, input.
namespace dl4cpp::nd::cpu::simd {

/// Activates `gates` in place, moves `cell` on, and writes the new hidden state.
void lstmCell(int64_t size, float* gates, float* cell, float* hidden);

/// Takes the activated gates, the cell state that went in, and the two parts of the hidden state's gradient. Moves
/// `cellGradient` back a step, and writes the gradient of the gates' inputs, which may be over the gates.
void lstmCellGradient(int64_t size, const float* gates, const float* oldCell, const float* fromOutput,
                      const float* fromNextStep, float* cellGradient, float* gateGradient);

}  // namespace dl4cpp::nd::cpu::simd
