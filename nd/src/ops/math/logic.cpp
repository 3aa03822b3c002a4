#include <algorithm>
#include <limits>

#include "engine/resolve.h"
#include "ops/math/elementwise_op.h"

namespace dl4cpp::nd {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Specs inferTruth(const Tensors& inputs, const Attributes& /*attributes*/) {
  return {{DataType::Bool, broadcastSpec(inputs).shape}};
}

template <class Compare>
void compareStrings(const Tensors& inputs, const Tensors& outputs, const Attributes& /*attributes*/) {
  const auto a = inputs[0].broadcastTo(outputs[0].shape()).toVector<std::string>();
  const auto b = inputs[1].broadcastTo(outputs[0].shape()).toVector<std::string>();
  std::ranges::transform(a, b, outputs[0].data<bool>(), Compare());
}

template <class Compare>
OpDefinition comparison(std::string_view name) {
  return {.name = name,
          .inputs = 2,
          .promotion = Promotion::Common,
          .infer = inferTruth,
          .kernel = compareStrings<Compare>,
          .elementwise = &kNumberLoops<Compare>,
          .gradient = zeroGradient};
}

const Op kEqual(comparison<std::equal_to<>>("equal"));
const Op kNotEqual(comparison<std::not_equal_to<>>("not_equal"));
const Op kLess(comparison<std::less<>>("less"));
const Op kLessEqual(comparison<std::less_equal<>>("less_equal"));

using Choose = decltype([](auto condition, auto a, auto b) { return condition != 0 ? a : b; });

/// This is `where`, once the condition is bool and the branches agree in dtype.
const Op kSelect({
    .name = "select",
    .inputs = 3,
    .infer = inferElementwise,
    .elementwise = &kNumberLoops<Choose>,
    .gradient = [](const Backward& b) -> Tensors {
      return {{}, where(b.input(0), b.gradient(), 0), where(b.input(0), 0, b.gradient())};
    },
});

const Op kWhere({
    .name = "where",
    .inputs = 3,
    .expand = [](const Tensors& in, const Attributes&) -> Tensors {
      const DataType dtype = commonType({in[1], in[2]});
      return {kSelect({in[0].castTo(DataType::Bool), in[1].castTo(dtype), in[2].castTo(dtype)})};
    },
});

Tensor truthOf(const Tensor& x) { return x.castTo(DataType::Bool); }

}  // namespace

Tensor equal(const Operand& a, const Operand& b) { return kEqual({a, b}); }
Tensor notEqual(const Operand& a, const Operand& b) { return kNotEqual({a, b}); }
Tensor less(const Operand& a, const Operand& b) { return kLess({a, b}); }
Tensor lessEqual(const Operand& a, const Operand& b) { return kLessEqual({a, b}); }
Tensor greater(const Operand& a, const Operand& b) { return kLess({b, a}); }
Tensor greaterEqual(const Operand& a, const Operand& b) { return kLessEqual({b, a}); }

Tensor logicalAnd(const Operand& a, const Operand& b) { return minimum(truthOf(a), truthOf(b)); }
Tensor logicalOr(const Operand& a, const Operand& b) { return maximum(truthOf(a), truthOf(b)); }
Tensor logicalXor(const Operand& a, const Operand& b) { return notEqual(truthOf(a), truthOf(b)); }
Tensor logicalNot(const Tensor& x) { return equal(x, false); }

Tensor isNaN(const Tensor& x) { return notEqual(x, x); }
Tensor isInfinite(const Tensor& x) { return equal(abs(x), kInfinity); }
Tensor isFinite(const Tensor& x) { return less(abs(x), kInfinity); }

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) { return kWhere({condition, a, b}); }

}  // namespace dl4cpp::nd
