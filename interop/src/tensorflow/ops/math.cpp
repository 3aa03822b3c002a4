// These ops work element by element.
#include <cmath>

#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

/// Applies a function to the input in the dtype that the node names.
template <Tensor (*kFunction)(const Tensor&)>
Tensor activation(In c) {
  return kFunction(c[0].castTo(c.dtype("T", c[0].dtype())));
}

Tensor truncated(const Tensor& x) { return isFloating(x.dtype()) ? sign(x) * floor(abs(x)) : x; }

/// Returns zero where `zero` is, and elsewhere `function(x)`. Its gradient is not spoilt by the values that are left
/// out.
Tensor unlessZero(const Tensor& zero, const Tensor& x, const std::function<Tensor(const Tensor&)>& function) {
  const Tensor isZero = equal(zero, 0);
  return where(isZero, 0, function(where(isZero, 1, x)));
}

Tensor sumOfInputs(In c) {
  Tensor total = c[0];
  for (const Tensor& term : c.from(1)) total = total + term;
  return total;
}

/// Shapes that do not broadcast may be asked to count as unequal.
template <bool kEqual>
Tensor compare(In c) {
  for (int64_t axis = 1; axis <= std::min(c[0].rank(), c[1].rank()); ++axis) {
    const bool fits = c[0].dim(-axis) == c[1].dim(-axis) || c[0].dim(-axis) == 1 || c[1].dim(-axis) == 1;
    if (!fits && !c.flag("incompatible_shape_error", true)) return scalar(!kEqual, DataType::Bool);
  }
  return kEqual ? equal(c[0], c[1]) : notEqual(c[0], c[1]);
}

/// A vector of conditions chooses whole rows.
Tensor selectRows(In c) {
  const bool byRow = c[0].rank() == 1 && c[1].rank() > 1;
  return where(byRow ? c[0].reshape(joined(c[0].shape(), Shape(c[1].rank() - 1, 1))) : c[0], c[1], c[2]);
}

/// A floating number that a narrow integer cannot hold wraps around, as it does in TensorFlow on a CPU.
Tensor cast(In c) {
  const DataType dtype = c.attributes.dtype("DstT");
  if (c.flag("Truncate") && isFloating(dtype) && isFloating(c[0].dtype()) && sizeOf(dtype) < sizeOf(c[0].dtype())) {
    throw UnsupportedError("Truncate, which rounds toward zero, is not supported");
  }
  const bool wraps = isFloating(c[0].dtype()) && isInteger(dtype) && (sizeOf(dtype) < 4 || dtype == DataType::UInt32);
  return (wraps ? c[0].castTo(DataType::Int64) : c[0]).castTo(dtype);
}

Tensor shiftCount(In c) { return clip(c[1], 0, 8 * sizeOf(c[1].dtype()) - 1); }

Tensor bucketize(In c) {
  if (!c.attributes.has("boundaries")) return blank(c[0].shape(), DataType::Int32);
  const Tensor isPast = logicalNot(less(c[0].expandDims(-1), c.attributes.tensor("boundaries")));
  return sum(isPast, {-1}).castTo(DataType::Int32);
}

Tensor cross(In c) {
  require(c[0].shape() == c[1].shape() && c[0].dim(-1) == 3, "needs vectors of 3, not ", c[0].shape(), " and ",
          c[1].shape());
  const auto rolled = [](const Tensor& x, int64_t by) { return concat({x.slice(-1, by), x.slice(-1, 0, by)}, -1); };
  return rolled(c[0], 1) * rolled(c[1], 2) - rolled(c[0], 2) * rolled(c[1], 1);
}

/// Rounds to 2^bits even steps over a range that is nudged so that zero is one of them. The gradient passes straight
/// through within that range.
Tensor fakeQuantize(In c, const Tensor& low, const Tensor& high) {
  const int64_t bits = c.integer("num_bits", 8);
  require(bits >= 2 && bits <= 16, "num_bits is ", bits, ", and not from 2 to 16");
  const double first = c.flag("narrow_range") ? 1 : 0;
  const double last = std::ldexp(1, static_cast<int>(bits)) - 1;
  const Tensor isEmpty = logicalAnd(equal(low, 0), equal(high, 0));
  const Tensor range = where(isEmpty, 1, high - low);
  const Tensor step = range / (last - first);
  const Tensor zeroPoint = floor(clip(first - low / step, first, last) + 0.5);
  const Tensor lowest = (first - zeroPoint) * step;
  const Tensor x = clip(c[0], lowest, (last - zeroPoint) * step);
  const Tensor inverseStep = (last - first) / range;
  const Tensor rounded = floor((x - lowest) * inverseStep + 0.5) * step + lowest;
  return where(isEmpty, 0, stopGradient(rounded) + (x - stopGradient(x)));
}

}  // namespace

Mappers mathMappers() {
  return {
      {"Abs", 1, kUnary<nd::abs>},
      {"Acos", 1, kUnary<nd::acos>},
      {"Acosh", 1, kUnary<nd::acosh>},
      {"Asin", 1, kUnary<nd::asin>},
      {"Asinh", 1, kUnary<nd::asinh>},
      {"Atan", 1, kUnary<nd::atan>},
      {"Atanh", 1, kUnary<nd::atanh>},
      {"Ceil", 1, kUnary<nd::ceil>},
      {"Cos", 1, kUnary<nd::cos>},
      {"Cosh", 1, kUnary<nd::cosh>},
      {"Digamma", 1, kUnary<digamma>},
      {"Erf", 1, kUnary<nd::erf>},
      {"Erfc", 1, kUnary<nd::erfc>},
      {"Exp", 1, kUnary<nd::exp>},
      {"Expm1", 1, kUnary<nd::expm1>},
      {"Floor", 1, kUnary<nd::floor>},
      {"Inv", 1, [](In c) { return 1 / c[0]; }},
      {"IsFinite", 1, kUnary<isFinite>},
      {"IsInf", 1, kUnary<isInfinite>},
      {"IsNan", 1, kUnary<isNaN>},
      {"Lgamma", 1, kUnary<nd::lgamma>},
      {"Log", 1, kUnary<nd::log>},
      {"Log1p", 1, kUnary<nd::log1p>},
      {"Neg", 1, kUnary<neg>},
      {"Reciprocal", 1, [](In c) { return 1 / c[0]; }},
      {"Rint", 1, kUnary<nd::round>},
      {"Round", 1, kUnary<nd::round>},
      {"Rsqrt", 1, kUnary<rsqrt>},
      {"Sign", 1, kUnary<sign>},
      {"Sin", 1, kUnary<nd::sin>},
      {"Sinh", 1, kUnary<nd::sinh>},
      {"Sqrt", 1, kUnary<nd::sqrt>},
      {"Square", 1, kUnary<square>},
      {"Tan", 1, kUnary<nd::tan>},
      {"Tanh", 1, kUnary<nd::tanh>},

      {"Elu", 1, [](In c) { return elu(c[0]); }},
      {"LeakyRelu", 1, [](In c) { return leakyRelu(c[0], c.real("alpha", 0.2F)); }},
      {"Relu", 1, kUse<activation<relu>>},
      {"Relu6", 1, kUse<activation<relu6>>},
      {"Selu", 1, kUnary<selu>},
      {"Sigmoid", 1, kUse<activation<sigmoid>>},
      {"Softplus", 1, kUnary<softplus>},
      {"Softsign", 1, kUnary<softsign>},

      {"AccumulateNV2", kAnyInputs, kUse<sumOfInputs>},
      {"Add", 2, kBinary<add>},
      {"AddN", kAnyInputs, kUse<sumOfInputs>},
      {"AddV2", 2, kBinary<add>},
      {"Atan2", 2, kBinary<nd::atan2>},
      {"Betainc", 3, [](In c) { return betainc(c[0], c[1], c[2]); }},
      {"ClipByValue", 3, [](In c) { return maximum(minimum(c[0], c[2]), c[1]); }},
      {"Cross", 2, kUse<cross>},
      {"Div", 2, kBinary<nd::div>},
      {"DivNoNan", 2, [](In c) { return unlessZero(c[1], c[1], [&](const Tensor& y) { return c[0] / y; }); }},
      {"FloorDiv", 2, kBinary<floorDiv>},
      {"FloorMod", 2, kBinary<floorMod>},
      {"Igamma", 2, kBinary<igamma>},
      {"Igammac", 2, kBinary<igammac>},
      {"Maximum", 2, kBinary<maximum>},
      {"Minimum", 2, kBinary<minimum>},
      {"Mod", 2, kBinary<mod>},
      {"Mul", 2, kBinary<mul>},
      {"MulNoNan", 2, [](In c) { return where(logicalOr(c[1], isFinite(c[0])), c[0], 0) * c[1]; }},
      {"Polygamma", 2, kBinary<polygamma>},
      {"Pow", 2, kBinary<nd::pow>},
      {"RealDiv", 2, kBinary<nd::div>},
      {"SquaredDifference", 2, [](In c) { return square(c[0] - c[1]); }},
      {"Sub", 2, kBinary<sub>},
      {"TruncateDiv", 2, [](In c) { return truncated(c[0] / c[1]); }},
      {"TruncateMod", 2, kBinary<mod>},
      {"Xdivy", 2, [](In c) { return unlessZero(c[0], c[1], [&](const Tensor& y) { return c[0] / y; }); }},
      {"Xlog1py", 2, [](In c) { return unlessZero(c[0], c[1], [&](const Tensor& y) { return c[0] * log1p(y); }); }},
      {"Xlogy", 2, [](In c) { return unlessZero(c[0], c[1], [&](const Tensor& y) { return c[0] * log(y); }); }},
      {"Zeta", 2, kBinary<zeta>},

      {"ApproximateEqual", 2, [](In c) { return less(abs(c[0] - c[1]), c.real("tolerance", 1e-5)); }},
      {"Equal", 2, kUse<compare<true>>},
      {"Greater", 2, kBinary<greater>},
      {"GreaterEqual", 2, kBinary<greaterEqual>},
      {"Less", 2, kBinary<less>},
      {"LessEqual", 2, kBinary<lessEqual>},
      {"LogicalAnd", 2, kBinary<logicalAnd>},
      {"LogicalNot", 1, kUnary<logicalNot>},
      {"LogicalOr", 2, kBinary<logicalOr>},
      {"NotEqual", 2, kUse<compare<false>>},
      {"Select", 3, kUse<selectRows>},
      {"SelectV2", 3, [](In c) { return where(c[0], c[1], c[2]); }},

      {"Bitcast", 1, [](In c) { return bitcast(c[0], c.attributes.dtype("type")); }},
      {"BitwiseAnd", 2, kBinary<bitwiseAnd>},
      {"BitwiseOr", 2, kBinary<bitwiseOr>},
      {"BitwiseXor", 2, kBinary<bitwiseXor>},
      {"Invert", 1, [](In c) { return bitwiseXor(c[0], scalar(-1, DataType::Int64).castTo(c[0].dtype())); }},
      {"LeftShift", 2, [](In c) { return shiftLeft(c[0], shiftCount(c)); }},
      {"RightShift", 2, [](In c) { return shiftRight(c[0], shiftCount(c)); }},

      {"Bucketize", 1, kUse<bucketize>},
      {"Cast", 1, kUse<cast>},
      {"FakeQuantWithMinMaxArgs", 1,
       [](In c) {
         return fakeQuantize(c, scalar(c.real("min", -6), c[0].dtype()), scalar(c.real("max", 6), c[0].dtype()));
       }},
      {"FakeQuantWithMinMaxVars", 3, [](In c) { return fakeQuantize(c, c[1], c[2]); }},
      {"FakeQuantWithMinMaxVarsPerChannel", 3, [](In c) { return fakeQuantize(c, c[1], c[2]); }},
  };
}

}  // namespace dl4cpp::interop::tensorflow
