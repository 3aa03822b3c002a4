#include "cpu/simd/lstm_cell.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/lstm_cell.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

void lstmCell(int64_t size, float* gates, float* cell, float* hidden) {
  // Short loops let the processor overlap the long chains of neighbouring vectors.
  forVectors(size, [&](int64_t i, auto lanes) HWY_ATTR { lanes.store(tanh(lanes.load(gates + i)), gates + i); });
  float* sigmoids = gates + size;
  forVectors(3 * size,
             [&](int64_t i, auto lanes) HWY_ATTR { lanes.store(sigmoid(lanes.load(sigmoids + i)), sigmoids + i); });
  forVectors(size, [&](int64_t i, auto lanes) HWY_ATTR {
    const auto gate = [&](int which) HWY_ATTR { return lanes.load(gates + which * size + i); };
    const Vec next = hn::MulAdd(gate(1), lanes.load(cell + i), gate(3) * gate(0));
    lanes.store(next, cell + i);
    lanes.store(gate(2) * tanh(next), hidden + i);
  });
}

void lstmCellGradient(int64_t size, const float* gates, const float* oldCell, const float* fromOutput,
                      const float* fromNextStep, float* cellGradient, float* gateGradient) {
  forVectors(size, [&](int64_t i, auto lanes) HWY_ATTR {
    const Vec candidate = lanes.load(gates + i);
    const Vec forget = lanes.load(gates + size + i);
    const Vec output = lanes.load(gates + 2 * size + i);
    const Vec input = lanes.load(gates + 3 * size + i);
    const Vec old = lanes.load(oldCell + i);
    const Vec squashed = tanh(hn::MulAdd(forget, old, input * candidate));
    const auto tanhSlope = [](Vec y) HWY_ATTR { return hn::NegMulAdd(y, y, splat(1)); };
    const auto sigmoidSlope = [](Vec y) HWY_ATTR { return hn::NegMulAdd(y, y, y); };

    const Vec dHidden = lanes.load(fromOutput + i) + lanes.load(fromNextStep + i);
    const Vec dCell = hn::MulAdd(dHidden * output, tanhSlope(squashed), lanes.load(cellGradient + i));
    lanes.store(dCell * input * tanhSlope(candidate), gateGradient + i);
    lanes.store(dCell * old * sigmoidSlope(forget), gateGradient + size + i);
    lanes.store(dHidden * squashed * sigmoidSlope(output), gateGradient + 2 * size + i);
    lanes.store(dCell * candidate * sigmoidSlope(input), gateGradient + 3 * size + i);
    lanes.store(dCell * forget, cellGradient + i);
  });
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(lstmCell);
HWY_EXPORT(lstmCellGradient);

void lstmCell(int64_t size, float* gates, float* cell, float* hidden) {
  HWY_DYNAMIC_DISPATCH(lstmCell)(size, gates, cell, hidden);
}

void lstmCellGradient(int64_t size, const float* gates, const float* oldCell, const float* fromOutput,
                      const float* fromNextStep, float* cellGradient, float* gateGradient) {
  HWY_DYNAMIC_DISPATCH(lstmCellGradient)(size, gates, oldCell, fromOutput, fromNextStep, cellGradient, gateGradient);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
