#include <algorithm>

#include "dl4cpp/nn/layers/arrays.h"
#include "keras/activations.h"
#include "keras/shapes.h"
#include "keras/table.h"

// These map what `x + y`, `x[:, 0]` and the like leave in a model: `keras.ops` in Keras 3, where masks are made of them
// too, and TensorFlow's functions in Keras 2.
namespace dl4cpp::interop::keras {
namespace {

using Op = nn::ElementWise::Op;
using Function = nn::Pointwise::Op;

const Node& required(const LayerCall& call, std::initializer_list<const char*> names, size_t position) {
  for (const char* name : names) {
    if (const Node* given = call.argument(name, position)) return *given;
  }
  throw InputError(str("its argument ", *names.begin(), " is missing."));
}

/// This is a tensor, or else a constant.
struct Operand {
  Operand(const LayerCall& call, const Node& given) {
    if (isTensorNode(given)) {
      tensor = call.tensors(&given)[0];
    } else {
      constant = arrayOf(given);
    }
  }

  std::optional<Value> tensor;
  nd::Tensor constant;
};

struct Operands {
  explicit Operands(const LayerCall& call)
      : a(call, required(call, {"x1", "x"}, 0)), b(call, required(call, {"x2", "y", "bias"}, 1)) {
    if (!a.tensor && !b.tensor) throw InputError("it has no input.");
    if (bothTensors() ? a.tensor->rank() != b.tensor->rank() : constant().rank() > tensor().rank()) {
      throw UnsupportedError(str("its inputs, ", tensor().shape, " and ",
                                 bothTensors() ? b.tensor->shape : constant().shape(), ", must have as many axes."));
    }
  }

  bool bothTensors() const { return a.tensor && b.tensor; }
  const Value& tensor() const { return a.tensor ? *a.tensor : *b.tensor; }
  const nd::Tensor& constant() const { return a.tensor ? b.constant : a.constant; }

  Operand a;
  Operand b;
};

Value only(const LayerCall& call) {
  const Values given = call.tensors(&required(call, {"x"}, 0));
  if (given.size() != 1) throw InputError("it needs one input.");
  return given[0];
}

Value pointwise(LayerCall& call, const Value& x, Function function, double constant = 0) {
  return call.add(toNode(function).asString(), nn::Pointwise(function, constant), {x});
}

Value scaled(LayerCall& call, const Value& x, const nd::Tensor& factor) {
  return affine(call, x, factor, nd::zeros({}));
}

Value difference(LayerCall& call, const Operands& x) {
  if (x.bothTensors()) return combined(call, Op::Subtract, {*x.a.tensor, *x.b.tensor});
  if (x.b.tensor) return affine(call, x.tensor(), -nd::ones({}), x.constant());
  return affine(call, x.tensor(), nd::ones({}), -x.constant());
}

template <Op kOp>
Values binary(LayerCall& call) {
  const Operands x(call);
  if (kOp == Op::Subtract) return {difference(call, x)};
  if (x.bothTensors()) return {combined(call, kOp, {*x.a.tensor, *x.b.tensor})};
  if (kOp == Op::Add) return {affine(call, x.tensor(), nd::ones({}), x.constant())};
  if (kOp == Op::Product) return {scaled(call, x.tensor(), x.constant())};
  return {combined(call, kOp, {x.tensor(), call.constant(x.constant(), x.tensor().rank())})};
}

Values divide(LayerCall& call) {
  const Operands x(call);
  if (!x.b.tensor) return {scaled(call, x.tensor(), nd::reciprocal(x.constant()))};
  const Value inverse = pointwise(call, *x.b.tensor, Function::Power, -1);
  return {x.a.tensor ? combined(call, Op::Product, {*x.a.tensor, inverse}) : scaled(call, inverse, x.constant())};
}

Values power(LayerCall& call) {
  const Operands x(call);
  if (x.b.tensor || x.b.constant.size() != 1) throw UnsupportedError("its exponent must be one number.");
  return {pointwise(call, x.tensor(), Function::Power, x.b.constant.item())};
}

Values notEqual(LayerCall& call) {
  const Operands x(call);
  if (x.bothTensors() || x.constant().size() > 1) return {pointwise(call, difference(call, x), Function::NotEqual)};
  return {pointwise(call, x.tensor(), Function::NotEqual, x.constant().item())};
}

template <Function kFunction, int kNumerator = 0, int kDenominator = 1>
Values function(LayerCall& call) {
  return {pointwise(call, only(call), kFunction, static_cast<double>(kNumerator) / kDenominator)};
}

template <int kScale, int kOffset>
Values linear(LayerCall& call) {
  return {rescaled(call, only(call), kScale, kOffset)};
}

template <nn::Activation::Kind kKind>
Values activationOp(LayerCall& call) {
  const Value y = activated(call, only(call), kKind);
  return {call.keras3() ? y : call.hidingLogits(y)};
}

Values cast(LayerCall& call) {
  const Node* given = call.argument("dtype", 1);
  const std::string dtype = given != nullptr ? given->asString() : "float32";
  if (dtype == "bool") return {pointwise(call, only(call), Function::NotEqual)};
  if (dtype != "float32" && dtype != "float64") throw UnsupportedError(str("a cast to ", dtype, " is not supported."));
  return linear<1, 0>(call);
}

/// Returns the channel axis of x once it has lost `axes`, which are counted from the front.
int64_t channelAxisWithout(const Value& x, const nd::Axes& axes) {
  if (std::ranges::count(axes, x.channelAxis) > 0) return 1;
  return x.channelAxis - std::ranges::count_if(axes, [&](int64_t axis) { return axis < x.channelAxis; });
}

Value reduced(LayerCall& call, const Value& x, nn::Reduce::Op op, bool keeps) {
  nd::Axes axes = integersOf(required(call, {"axis"}, 1));
  for (int64_t& axis : axes) axis = x.checkedAxis(axis);
  return call.add("", nn::Reduce(op, x.vertexAxes(axes)).keepDimensions(keeps), {x},
                  keeps ? x.channelAxis : channelAxisWithout(x, axes));
}

template <nn::Reduce::Op kOp, bool kLogical = false>
Values reduce(LayerCall& call) {
  const Value x = kLogical ? pointwise(call, only(call), Function::NotEqual) : only(call);
  const Value y = reduced(call, x, kOp, call.flag("keepdims", 2));
  constexpr bool kExtreme = !kLogical && (kOp == nn::Reduce::Op::Max || kOp == nn::Reduce::Op::Min);
  const Node* initial = kExtreme ? call.argument("initial") : nullptr;
  if (initial == nullptr) return {y};
  return {
      combined(call, kOp == nn::Reduce::Op::Max ? Op::Max : Op::Min, {y, call.constant(arrayOf(*initial), y.rank())})};
}

/// Returns the sizes or axes of an argument that starts with those of the batch, without them.
nd::Shape withoutBatch(const Node& given, int64_t batch) {
  if (!tensorsIn(given).empty()) throw UnsupportedError("its shape is computed.");
  const nd::Shape all = integersOf(given);
  if (all.empty() || all[0] != batch) throw UnsupportedError(str(all, " does not leave the batch's axis as it is."));
  return {all.begin() + 1, all.end()};
}

Values reshape(LayerCall& call) {
  return {reshaped(call, only(call), withoutBatch(required(call, {"newshape", "shape"}, 1), -1))};
}

Values transpose(LayerCall& call) {
  return {permuted(call, only(call), withoutBatch(required(call, {"axes", "perm"}, 1), 0))};
}

Values concatenate(LayerCall& call) {
  const Values parts = call.tensors(&required(call, {"xs"}, 0));
  if (parts.empty()) throw InputError("it has no input.");
  return {concatenated(call, parts, required(call, {"axis"}, 1).asInt())};
}

Value sliced(LayerCall& call, const Value& x, int64_t axis, const Node& key) {
  if (key.isNumber()) {
    return call.add("item", nn::Slice(x.vertexAxis(axis)).index(key.asInt()), {x}, channelAxisWithout(x, {axis}));
  }
  if (!key.isMap() || isConstantNode(key) || !tensorsIn(key).empty())
    throw UnsupportedError("an index must be a number or a fixed slice.");
  const Config range(key.find("config") != nullptr ? key.at("config") : key);
  if (range.find("start") == nullptr && range.find("stop") == nullptr && range.integer("step", 1) == 1) return x;
  nn::Slice slice(x.vertexAxis(axis));
  if (range.find("start") != nullptr) slice.start(range.integer("start"));
  if (range.find("stop") != nullptr) slice.stop(range.integer("stop"));
  return call.add("slice", slice.step(range.integer("step", 1)), {x});
}

Values getItem(LayerCall& call) {
  Value x = only(call);
  const Node& given = required(call, {"key", "slice_spec"}, 1);
  const std::vector<Node> keys = given.isList() ? given.items() : std::vector{given};
  const auto isEllipsis = [](const Node& key) { return classOf(key) == "__ellipsis__"; };
  const auto takesAxis = [&](const Node& key) { return !key.isNull() && !isEllipsis(key); };
  const int64_t skipped = x.rank() - std::ranges::count_if(keys, takesAxis);
  if (skipped < 0 || std::ranges::count_if(keys, isEllipsis) > 1) throw InputError("it has too many indices.");
  int64_t axis = 0;
  for (const Node& key : keys) {
    if (takesAxis(key)) x = sliced(call, x, axis, key);
    if (key.isNull()) x = expanded(call, x, axis);
    axis += isEllipsis(key) ? skipped : key.isNumber() ? 0 : 1;
  }
  return {x};
}

using Reduction = nn::Reduce::Op;
using nn::Activation;

constexpr Mapper kOpsMappers[] = {
    {"ops.Add tf.__operators__.add tf.math.add tf.nn.bias_add",
     "`element_wise`, or with a constant that varies along one axis `rescale`", binary<Op::Add>},
    {"ops.Subtract tf.math.subtract", "likewise", binary<Op::Subtract>},
    {"ops.Multiply tf.math.multiply", "likewise", binary<Op::Product>},
    {"ops.Divide ops.TrueDivide tf.math.divide tf.math.truediv", "likewise", divide},
    {"ops.Maximum ops.LogicalOr tf.math.maximum", "`element_wise`", binary<Op::Max>},
    {"ops.Minimum ops.LogicalAnd tf.math.minimum", "`element_wise`", binary<Op::Min>},
    {"ops.NotEqual tf.math.not_equal", "`pointwise`; booleans are 1 and 0", notEqual},
    {"ops.Power tf.math.pow", "`pointwise`, with a constant exponent", power},
    {"ops.Square tf.math.square", "`pointwise`", function<Function::Power, 2>},
    {"ops.Sqrt tf.math.sqrt", "`pointwise`", function<Function::Power, 1, 2>},
    {"ops.Absolute ops.Abs tf.math.abs", "`pointwise`", function<Function::Abs>},
    {"ops.Log tf.math.log", "`pointwise`", function<Function::Log>},
    {"ops.Exp tf.math.exp", "`activation`", activationOp<Activation::Exp>},
    {"ops.Relu tf.nn.relu", "`activation`", activationOp<Activation::Relu>},
    {"ops.Relu6 tf.nn.relu6", "`activation`", activationOp<Activation::Relu6>},
    {"ops.Sigmoid tf.math.sigmoid", "`activation`", activationOp<Activation::Sigmoid>},
    {"ops.Tanh tf.math.tanh", "`activation`", activationOp<Activation::Tanh>},
    {"ops.Negative tf.math.negative", "`rescale`", linear<-1, 0>},
    {"ops.LogicalNot", "`rescale`", linear<-1, 1>},
    {"ops.ZerosLike", "`rescale`", linear<0, 0>},
    {"ops.OnesLike", "`rescale`", linear<0, 1>},
    {"ops.Cast ops.ConvertToTensor tf.cast", "the identity for float32 and float64, or `pointwise` for bool", cast},
    {"ops.Sum tf.math.reduce_sum", "`reduce`", reduce<Reduction::Sum>},
    {"ops.Mean tf.math.reduce_mean", "`reduce`", reduce<Reduction::Mean>},
    {"ops.Max ops.Amax tf.math.reduce_max", "`reduce`", reduce<Reduction::Max>},
    {"ops.Min ops.Amin tf.math.reduce_min", "`reduce`", reduce<Reduction::Min>},
    {"ops.Any", "`reduce`", reduce<Reduction::Max, true>},
    {"ops.All", "`reduce`", reduce<Reduction::Min, true>},
    {"ops.Squeeze tf.compat.v1.squeeze", "`reduce`",
     [](LayerCall& call) { return Values{reduced(call, only(call), Reduction::Sum, false)}; }},
    {"ops.ExpandDims tf.expand_dims", "`reshape`",
     [](LayerCall& call) { return Values{expanded(call, only(call), required(call, {"axis"}, 1).asInt())}; }},
    {"ops.Reshape tf.reshape", "`reshape`", reshape},
    {"ops.Transpose tf.compat.v1.transpose", "`permute`", transpose},
    {"ops.Concatenate tf.concat", "`merge`", concatenate},
    {"ops.GetItem tf.__operators__.getitem", "`slice`", getItem},
};

}  // namespace

std::span<const Mapper> opMappers() { return kOpsMappers; }

}  // namespace dl4cpp::interop::keras
