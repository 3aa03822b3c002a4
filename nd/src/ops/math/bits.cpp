#include <cstring>

#include "dl4cpp/nd/ops/shape.h"
#include "ops/math/elementwise_op.h"

namespace dl4cpp::nd {
namespace {

template <class Function>
constexpr Elementwise kIntegerLoops{.int64 = loopOf<int64_t, Function>, .uint64 = loopOf<uint64_t, Function>};

Specs inferOnIntegers(const Tensors& inputs, const Attributes& /*attributes*/) {
  require(isInteger(inputs[0].dtype()), "needs integers, not ", inputs[0].dtype());
  return {broadcastSpec(inputs)};
}

template <class Function>
OpDefinition onIntegers(std::string_view name) {
  return {.name = name,
          .inputs = 2,
          .promotion = Promotion::Common,
          .infer = inferOnIntegers,
          .elementwise = &kIntegerLoops<Function>,
          .gradient = zeroGradient};
}

// Narrower integers are computed in 64 bits, where a shift past their own width moves their bits out all the same.
struct ShiftLeft {
  template <class T>
  T operator()(T x, T count) const {
    return static_cast<uint64_t>(count) < 64 ? x << count : 0;
  }
};

struct ShiftRight {
  template <class T>
  T operator()(T x, T count) const {
    return static_cast<uint64_t>(count) < 64 ? x >> count : x >> 63 >> 1;
  }
};

const Op kBitwiseAnd(onIntegers<std::bit_and<uint64_t>>("bitwise_and"));
const Op kBitwiseOr(onIntegers<std::bit_or<uint64_t>>("bitwise_or"));
const Op kBitwiseXor(onIntegers<std::bit_xor<uint64_t>>("bitwise_xor"));
const Op kShiftLeft(onIntegers<ShiftLeft>("shift_left"));
const Op kShiftRight(onIntegers<ShiftRight>("shift_right"));

const Op kBitcast({
    .name = "bitcast",
    .infer = [](const Tensors& inputs, const Attributes& attributes) -> Specs {
      const DataType from = inputs[0].dtype();
      const DataType to = attributes.dtype("dtype");
      require(from != DataType::String && (isInteger(to) || isFloating(to)), "cannot read ", from, " as ", to);
      Shape shape = inputs[0].shape();
      if (sizeOf(from) > sizeOf(to)) shape.push_back(sizeOf(from) / sizeOf(to));
      if (const int64_t parts = sizeOf(to) / sizeOf(from); parts > 1) {
        require(!shape.empty() && shape.back() == parts, "the last axis of ", specOf(inputs[0]), " must have size ",
                parts, " to be read as ", to);
        shape.pop_back();
      }
      return {{to, shape}};
    },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes&) {
          std::memcpy(outputs[0].rawData(), inputs[0].rawData(), inputs[0].size() * sizeOf(inputs[0].dtype()));
        },
    .gradient = zeroGradient,
});

}  // namespace

Tensor bitwiseAnd(const Operand& a, const Operand& b) { return kBitwiseAnd({a, b}); }
Tensor bitwiseOr(const Operand& a, const Operand& b) { return kBitwiseOr({a, b}); }
Tensor bitwiseXor(const Operand& a, const Operand& b) { return kBitwiseXor({a, b}); }
Tensor shiftLeft(const Operand& x, const Operand& count) { return kShiftLeft({x, count}); }
Tensor shiftRight(const Operand& x, const Operand& count) { return kShiftRight({x, count}); }
Tensor bitcast(const Tensor& x, DataType dtype) { return kBitcast({x}, {{"dtype", dtype}}); }

}  // namespace dl4cpp::nd
