#include <algorithm>
#include <cmath>

#include "compiler/rewrite.h"
#include "ops/neural/channels.h"

namespace dl4cpp::nd::compiler {
namespace {

enum Capture : uint8_t { Layer, Vector };

bool hasWeights(const Op& op) { return op.traits.weightsOutputAxis.has_value(); }

/// Whether a value of shape `vector`, broadcast to `shape`, changes along nothing but the channels.
bool isPerChannel(const Shape& vector, const Shape& shape) {
  const int64_t added = std::ssize(shape) - std::ssize(vector);
  return added >= 0 && std::ranges::all_of(allAxes(std::ssize(vector)), [&](int64_t axis) {
           return vector[axis] == 1 || (axis + added == 1 && vector[axis] == shape[1]);
         });
}

bool canFold(const Rewriter& graph, const pattern::Match& match) {
  const Node& layer = *graph.producerOf(match[Layer]);
  return graph.isConstant(layer.inputs[1]) && graph.isConstant(layer.inputs[2]) && graph.isConstant(match[Vector]) &&
         isPerChannel(graph.specOf(match[Vector]).shape, graph.specOf(match[Layer]).shape);
}

/// (x W + b) s = x (W s) + b s
bool foldScale(Rewriter& graph, const pattern::Match& match) {
  if (!canFold(graph, match)) return false;
  // 0 / 0 and 0 times infinity in the weights would be NaN where the plain result is infinite.
  if (const Trace::Value& given = graph.value(match[Vector]); given.source == Trace::Source::Constant) {
    if (!std::ranges::all_of(given.array.toVector(), [](double number) { return std::isnormal(number); })) return false;
  }
  graph.replaceRootWith([&] {
    Trace& trace = graph.trace();
    const Op& scale = *graph.root().op;
    const Node& layer = *graph.producerOf(match[Layer]);
    const Tensor vector = trace.tensorOf(match[Vector]).reshape({-1});
    Tensor weights = trace.tensorOf(layer.inputs[1]);
    Tensor bias = trace.tensorOf(layer.inputs[2]);
    weights = scale({weights, along(vector, weights.rank(), *layer.op->traits.weightsOutputAxis)});
    if (bias.defined()) bias = scale({bias, vector});
    return nd::apply(*layer.op, {trace.tensorOf(layer.inputs[0]), weights, bias}, layer.attributes);
  });
  return true;
}

/// (x W + b) + s = x W + (b + s)
bool foldShift(Rewriter& graph, const pattern::Match& match) {
  if (!canFold(graph, match)) return false;
  graph.replaceRootWith([&] {
    Trace& trace = graph.trace();
    const Op& shift = *graph.root().op;
    const Node& layer = *graph.producerOf(match[Layer]);
    const Spec& output = graph.specOf(match[Layer]);
    const Tensor vector = trace.tensorOf(match[Vector]).reshape({-1});
    const Tensor bias =
        layer.inputs[2] == kAbsent ? zeros({output.shape[1]}, output.dtype) : trace.tensorOf(layer.inputs[2]);
    return nd::apply(*layer.op,
                     {trace.tensorOf(layer.inputs[0]), trace.tensorOf(layer.inputs[1]), shift({bias, vector})},
                     layer.attributes);
  });
  return true;
}

}  // namespace

void foldIntoWeights(Dataflow& flow) {
  constexpr pattern::Pattern kLayer = pattern::op(hasWeights).as(Layer);
  constexpr pattern::Pattern kVector = pattern::kAny.as(Vector);
  static const Rule kRules[] = {
      {"folding a factor into the weights", kLayer * kVector, foldScale},
      {"folding a divisor into the weights", kLayer / kVector, foldScale},
      {"folding a sum into the bias", kLayer + kVector, foldShift},
      {"folding a difference into the bias", kLayer - kVector, foldShift},
  };
  rewrite(flow, kRules);
}

}  // namespace dl4cpp::nd::compiler
