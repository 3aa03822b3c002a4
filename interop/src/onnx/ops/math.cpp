// These ops work element by element, or multiply matrices.
#include "mapping/shared_ops.h"
#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

template <auto kFunction>
Tensor folded(In c) {
  Tensor result = c[0];
  for (const Tensor& next : c.from(1)) result = kFunction(result, next);
  return result;
}

double alphaOf(In c) { return c.attributes.real("alpha"); }

Tensor clipped(In c) {
  Tensor x = c[0];
  const Tensor low = c.attributes.has("min") ? scalar(c.attributes.real("min"), x.dtype()) : c.optional(1);
  const Tensor high = c.attributes.has("max") ? scalar(c.attributes.real("max"), x.dtype()) : c.optional(2);
  const auto is = [](const Tensor& bound, double value) {
    return bound.defined() && !bound.isSymbolic() && bound.rank() == 0 && bound.item() == value;
  };
  if (is(low, 0) && is(high, 6)) return relu6(x);
  if (low.defined()) x = maximum(x, low);
  return high.defined() ? minimum(x, high) : x;
}

Tensor isInfinity(In c) {
  const Tensor& x = c[0];
  return logicalAnd(isInfinite(x), where(less(x, 0), c.flag("detect_negative"), c.flag("detect_positive")));
}

Tensor shrink(In c) {
  const double bias = c.attributes.real("bias");
  const double limit = c.attributes.real("lambd");
  return where(less(c[0], -limit), c[0] + bias, where(greater(c[0], limit), c[0] - bias, 0)).castTo(c[0].dtype());
}

Tensor power(In c) {
  const bool isSquare = !c[1].isSymbolic() && c[1].rank() == 0 && c[1].item() == 2;
  return isSquare ? square(c[0]) : pow(c[0], c[1]).castTo(c[0].dtype());
}

/// A product with a matrix of floats is a dense layer, whose kernel fuses the bias and what follows.
Tensor productOf(const Tensor& a, const Tensor& b, const Tensor& addend) {
  const bool isDense = a.rank() >= 2 && b.rank() == 2 && isFloating(a.dtype());
  const bool isBias = isDense && addend.defined() && addend.shape() == Shape{b.dim(1)};
  const Tensor y = isDense ? linear(a.moveAxis(-1, 1), b, isBias ? addend : Tensor()).moveAxis(1, -1) : matmul(a, b);
  return addend.defined() && !isBias ? y + addend : y;
}

Tensor gemm(In c) {
  const Tensor a = c.flag("transA") ? withRank(c[0], 2).transpose() : withRank(c[0], 2);
  const Tensor b = c.flag("transB") ? withRank(c[1], 2).transpose() : withRank(c[1], 2);
  const double beta = c.attributes.real("beta");
  const Tensor addend = c.has(2) && beta != 1 ? c[2] * beta : c.optional(2);
  if (alphaOf(c) == 1) return productOf(a, b, addend).castTo(a.dtype());
  const Tensor y = productOf(a, b, {}) * alphaOf(c);
  return (addend.defined() ? y + addend : y).castTo(a.dtype());
}

}  // namespace

Mappers mathMappers() {
  return {
      {"Add", kBinary<add>},
      {"Div", kBinary<nd::div>},
      {"Max", kUse<folded<maximum>>},
      {"Mean", [](In c) { return folded<add>(c) / c.inputs.size(); }},
      {"Min", kUse<folded<minimum>>},
      {"Mod", [](In c) { return c.flag("fmod") ? mod(c[0], c[1]) : floorMod(c[0], c[1]); }},
      {"Mul", kBinary<mul>},
      {"Pow", kUse<power>},
      {"Sub", kBinary<sub>},
      {"Sum", kUse<folded<add>>},

      {"Abs", kUnary<nd::abs>},
      {"Acos", kUnary<nd::acos>},
      {"Acosh", kUnary<nd::acosh>},
      {"Asin", kUnary<nd::asin>},
      {"Asinh", kUnary<nd::asinh>},
      {"Atan", kUnary<nd::atan>},
      {"Atanh", kUnary<nd::atanh>},
      {"Ceil", kUnary<nd::ceil>},
      {"Clip", kUse<clipped>},
      {"Cos", kUnary<nd::cos>},
      {"Cosh", kUnary<nd::cosh>},
      {"Erf", kUnary<nd::erf>},
      {"Exp", kUnary<nd::exp>},
      {"Floor", kUnary<nd::floor>},
      {"Log", kUnary<nd::log>},
      {"Neg", kUnary<neg>},
      {"Reciprocal", kUnary<reciprocal>},
      {"Round", kUnary<nd::round>},
      {"Sign", kUnary<sign>},
      {"Sin", kUnary<nd::sin>},
      {"Sinh", kUnary<nd::sinh>},
      {"Sqrt", kUnary<nd::sqrt>},
      {"Tan", kUnary<nd::tan>},
      {"Tanh", kUnary<nd::tanh>},

      {"And", kBinary<logicalAnd>},
      {"Equal", kBinary<equal>},
      {"Greater", kBinary<greater>},
      {"GreaterOrEqual", kBinary<greaterEqual>},
      {"IsInf", kUse<isInfinity>},
      {"IsNaN", kUnary<isNaN>},
      {"Less", kBinary<less>},
      {"LessOrEqual", kBinary<lessEqual>},
      {"Not", kUnary<logicalNot>},
      {"Or", kBinary<logicalOr>},
      {"Where", [](In c) { return where(c[0], c[1], c[2]); }},
      {"Xor", kBinary<logicalXor>},

      {"BitShift",
       [](In c) { return (c.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? shiftLeft : shiftRight)(c[0], c[1]); }},
      {"BitwiseAnd", kBinary<bitwiseAnd>},
      {"BitwiseNot", [](In c) { return bitwiseXor(c[0], scalar(-1, DataType::Int64).castTo(c[0].dtype())); }},
      {"BitwiseOr", kBinary<bitwiseOr>},
      {"BitwiseXor", kBinary<bitwiseXor>},

      {"BitCast", [](In c) { return bitcast(c[0], dataTypeOf(c, "to", c[0].dtype())); }},
      {"Cast", [](In c) { return c[0].castTo(dataTypeOf(c, "to", c[0].dtype())); }},
      {"CastLike", [](In c) { return c[0].castTo(c[1].dtype()); }},
      {"Identity", [](In c) { return c[0]; }},

      {"Elu", [](In c) { return elu(c[0], alphaOf(c)); }},
      {"Gelu",
       [](In c) {
         return gelu(c[0], c.choice("approximate", {"none", "tanh"}) == "tanh" ? GeluForm::Tanh : GeluForm::Erf);
       }},
      {"HardSigmoid", [](In c) { return clip(c[0] * alphaOf(c) + c.attributes.real("beta"), 0, 1); }},
      {"LeakyRelu", [](In c) { return leakyRelu(c[0], alphaOf(c)); }},
      {"PRelu", kBinary<leakyRelu>},
      {"Relu", kUnary<relu>},
      {"Selu", [](In c) { return c.attributes.real("gamma") * elu(c[0], alphaOf(c)); }},
      {"Shrink", kUse<shrink>},
      {"Sigmoid", kUnary<sigmoid>},
      {"Softplus", kUnary<softplus>},
      {"Softsign", kUnary<softsign>},
      {"ThresholdedRelu", [](In c) { return where(greater(c[0], alphaOf(c)), c[0], 0); }},

      {"Det", kUnary<determinant>},
      {"Einsum", kUse<einsum>},
      {"Gemm", kUse<gemm>},
      {"MatMul", [](In c) { return productOf(c[0], c[1], c.optional(2)); }},
  };
}

}  // namespace dl4cpp::interop::onnx
