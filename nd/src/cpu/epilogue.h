#pragma once

#include "cpu/simd/epilogue.h"
#include "engine/backend.h"
#include "engine/epilogue.h"

namespace dl4cpp::nd::cpu {

/// The epilogue that a call asks for, still without its addresses.
class Epilogue {
 public:
  explicit Epilogue(const Call& call) : inputs_(call.inputs.size()), settings_{.relu = call.attributes.has("relu")} {
    if (call.attributes.has("ceiling")) settings_.ceiling = static_cast<float>(call.attributes.real("ceiling"));
  }

  simd::Epilogue in(const Buffers& buffers) const {
    const auto input = [&](size_t index) { return index < inputs_ ? buffers.in(index) : nullptr; };
    return {input(epilogue::kBias), input(epilogue::kAddend), settings_.relu, settings_.ceiling,
            input(epilogue::kGate)};
  }

  /// Lays out the epilogue's inputs to suit the output.
  static void arrange(Call& call) {
    for (size_t i = epilogue::kBias; i < call.inputs.size(); ++i) {
      call.inputs[i].makeDense(i == epilogue::kBias ? Axes{0} : axisOrder(call.outputs[0].layout));
    }
  }

 private:
  size_t inputs_;
  simd::Epilogue settings_;
};

}  // namespace dl4cpp::nd::cpu
