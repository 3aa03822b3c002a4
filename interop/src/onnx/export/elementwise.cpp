#include "onnx/export/emitter.h"

namespace dl4cpp::interop::onnx {
namespace {

using nd::DataType;

/// ONNX has no arithmetic on bool, and runtimes have little on the narrow integers.
bool isNarrow(DataType dtype) { return !nd::isFloating(dtype) && dtype != DataType::String && nd::sizeOf(dtype) < 4; }

/// Returns an emitter that gives `compute` the inputs from `first` on in one dtype that runtimes take.
Emitter onNumbers(std::function<std::string(const NodeView&, const Names&)> compute, size_t first = 0) {
  return [compute = std::move(compute), first](const NodeView& c) {
    const DataType result = c.specOf(c.node.outputs[0]).dtype;
    const DataType given = nd::isHalf(result) ? result : c.dtype(first);
    const DataType dtype = isNarrow(given) ? DataType::Int32 : given;
    Names inputs = c.inputs();
    for (size_t i = first; i < inputs.size(); ++i) {
      if (c.dtype(i) != dtype) inputs[i] = c.whole.builder.cast(inputs[i], dtype);
    }
    const std::string value = compute(c, inputs);
    return Names{dtype != given ? c.whole.builder.cast(value, result) : value};
  };
}

Emitter sameAs(const std::string& op, const nd::Attributes& attributes = {}) {
  return onNumbers([=](const NodeView& c, const Names& in) { return c.add(op, in, attributes); });
}

Emitter reduction(const std::string& op) {
  return onNumbers([=](const NodeView& c, const Names& in) { return c.add(op, {in[0], c.integers(c.fixed("axes"))}); });
}

std::string flooredQuotient(const NodeView& c, const Names& in) {
  if (nd::isFloating(c.dtype())) return c.add("Floor", {c.add("Div", in)});
  return c.add("Div", {c.add("Sub", {in[0], c.add("Mod", in)}), in[1]});
}

std::string flooredRemainder(const NodeView& c, const Names& in) {
  return c.add("Sub", {in[0], c.add("Mul", {flooredQuotient(c, in), in[1]})});
}

std::string chosen(const NodeView& c, Names in) {
  if (c.dtype() != DataType::Bool) in[0] = c.whole.builder.cast(in[0], DataType::Bool);
  return c.add("Where", in);
}

std::string runningSum(const NodeView& c, const Names& in) {
  const std::string axis = c.whole.builder.constant(nd::scalar(c.integer("axis"), DataType::Int64));
  return c.add("CumSum", {in[0], axis}, {{"exclusive", c.integer("exclusive")}, {"reverse", c.integer("reversed")}});
}

}  // namespace

Emitters elementwiseEmitters() {
  using In = const NodeView&;
  Emitters all{
      {"cast", [](In c) { return Names{c.whole.builder.cast(c[0], c.specOf(c.node.outputs[0]).dtype)}; }},
      {"select", onNumbers(chosen, 1)},
      {"not_equal", onNumbers([](In c, const Names& in) { return c.add("Not", {c.add("Equal", in)}); })},
      {"square", onNumbers([](In c, const Names& in) { return c.add("Mul", {in[0], in[0]}); })},
      {"floor_div", onNumbers(flooredQuotient)},
      {"floor_mod", onNumbers(flooredRemainder)},
      {"mod", sameAs("Mod", {{"fmod", 1}})},
      {"relu6", [](In c) { return Names{c.add("Clip", {c[0], c.number(0), c.number(6)})}; }},
      {"expm1", [](In c) { return Names{c.add("Sub", {c.add("Exp", {c[0]}), c.number(1)})}; }},
      {"log1p", [](In c) { return Names{c.add("Log", {c.add("Add", {c[0], c.number(1)})})}; }},
      {"erfc", [](In c) { return Names{c.add("Sub", {c.number(1), c.add("Erf", {c[0]})})}; }},

      {"reduce_max", reduction("ReduceMax")},
      {"reduce_min", reduction("ReduceMin")},
      {"reduce_prod", reduction("ReduceProd")},
      {"reduce_sum", reduction("ReduceSum")},
      {"scan_sum", onNumbers(runningSum)},
  };
  const std::map<std::string_view, std::string> same{{"abs", "Abs"},
                                                     {"acos", "Acos"},
                                                     {"acosh", "Acosh"},
                                                     {"add", "Add"},
                                                     {"asin", "Asin"},
                                                     {"asinh", "Asinh"},
                                                     {"atan", "Atan"},
                                                     {"atanh", "Atanh"},
                                                     {"bitwise_and", "BitwiseAnd"},
                                                     {"bitwise_or", "BitwiseOr"},
                                                     {"bitwise_xor", "BitwiseXor"},
                                                     {"ceil", "Ceil"},
                                                     {"cos", "Cos"},
                                                     {"cosh", "Cosh"},
                                                     {"div", "Div"},
                                                     {"equal", "Equal"},
                                                     {"erf", "Erf"},
                                                     {"exp", "Exp"},
                                                     {"floor", "Floor"},
                                                     {"gelu", "Gelu"},
                                                     {"less", "Less"},
                                                     {"less_equal", "LessOrEqual"},
                                                     {"log", "Log"},
                                                     {"matrix_product", "MatMul"},
                                                     {"maximum", "Max"},
                                                     {"minimum", "Min"},
                                                     {"mul", "Mul"},
                                                     {"neg", "Neg"},
                                                     {"pow", "Pow"},
                                                     {"relu", "Relu"},
                                                     {"round", "Round"},
                                                     {"sigmoid", "Sigmoid"},
                                                     {"sign", "Sign"},
                                                     {"sin", "Sin"},
                                                     {"sinh", "Sinh"},
                                                     {"softplus", "Softplus"},
                                                     {"sqrt", "Sqrt"},
                                                     {"sub", "Sub"},
                                                     {"tan", "Tan"},
                                                     {"tanh", "Tanh"}};
  for (const auto& [own, op] : same) all[own] = sameAs(op);
  return all;
}

}  // namespace dl4cpp::interop::onnx
