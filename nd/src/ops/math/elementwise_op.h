#pragma once

#include "dl4cpp/nd/ops/math.h"
#include "engine/elementwise.h"

// Turns a function of one to three scalars into an op.
namespace dl4cpp::nd {

template <class Function>
inline constexpr int kArity = std::is_invocable_v<Function, float>          ? 1
                              : std::is_invocable_v<Function, float, float> ? 2
                                                                            : 3;

template <class T, class Function>
void loopOf(const void* first, const void* second, const void* third, void* out, int64_t count) {
  const auto* a = static_cast<const T*>(first);
  const auto* b = static_cast<const T*>(second);
  const auto* c = static_cast<const T*>(third);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (kArity<Function> == 1) {
      static_cast<T*>(out)[i] = static_cast<T>(Function()(a[i]));
    } else if constexpr (kArity<Function> == 2) {
      static_cast<T*>(out)[i] = static_cast<T>(Function()(a[i], b[i]));
    } else {
      static_cast<T*>(out)[i] = static_cast<T>(Function()(a[i], b[i], c[i]));
    }
  }
}

template <class Function>
inline constexpr Elementwise kFloatLoops{loopOf<float, Function>, loopOf<double, Function>};

template <class Function>
inline constexpr Elementwise kNumberLoops{loopOf<float, Function>, loopOf<double, Function>, loopOf<int64_t, Function>,
                                          loopOf<uint64_t, Function>};

/// Infers the shape that the inputs broadcast to, and the narrowest dtype of those that are not bool. Promotion has
/// made these one, but for the literals that it leaves in float32 beside a half.
Spec broadcastSpec(const Tensors& inputs);

Specs inferElementwise(const Tensors& inputs, const Attributes& attributes);

using GradientRule = Tensors (*)(const Backward&);

/// Defines an op on integers and floats.
template <class Function>
OpDefinition onNumbers(std::string_view name, Function /*function*/, GradientRule gradient,
                       const OpTraits& traits = {}) {
  return {.name = name,
          .inputs = kArity<Function>,
          .promotion = Promotion::Common,
          .infer = inferElementwise,
          .elementwise = &kNumberLoops<Function>,
          .gradient = gradient,
          .traits = traits};
}

/// Defines an op on floats. Integers are promoted to a floating dtype.
template <class Function>
OpDefinition onFloats(std::string_view name, Function /*function*/, GradientRule gradient,
                      const OpTraits& traits = {}) {
  return {.name = name,
          .inputs = kArity<Function>,
          .promotion = Promotion::Floating,
          .infer = inferElementwise,
          .elementwise = &kFloatLoops<Function>,
          .gradient = gradient,
          .traits = traits};
}

}  // namespace dl4cpp::nd
