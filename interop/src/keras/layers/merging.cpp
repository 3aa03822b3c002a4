#include <algorithm>

#include "dl4cpp/nn/layers/arrays.h"
#include "keras/shapes.h"
#include "keras/table.h"

// These layers join several inputs. Keras 2 and 3 join their masks differently.
namespace dl4cpp::interop::keras {
namespace {

using Op = nn::ElementWise::Op;

constexpr double kMinDotNorm = 1e-7;

Values masksOf(const Values& inputs) {
  Values masks;
  for (const Value& input : inputs) {
    if (input.mask && std::ranges::count(masks, input.mask->vertex, &Value::vertex) == 0) masks.push_back(*input.mask);
  }
  return masks;
}

/// Keras 2 shows a step that all masks show. Keras 3 shows one that any shows, and an input without a mask shows all.
std::shared_ptr<const Value> jointMask(LayerCall& call, const Values& inputs) {
  const Values masks = masksOf(inputs);
  const bool unmasked = std::ranges::any_of(inputs, [](const Value& input) { return !input.mask; });
  if (masks.empty() || (call.keras3() && unmasked)) return nullptr;
  return std::make_shared<Value>(combined(call, call.keras3() ? Op::Max : Op::Min, masks));
}

/// Keras 3 leaves an input's masked steps out of a product, and gives 0 where that leaves none.
Value maskedProduct(LayerCall& call, Values inputs) {
  const auto mask = jointMask(call, inputs);
  for (Value& x : inputs) {
    if (!x.mask) continue;
    const Value shown = overFeatures(call, *x.mask);
    x = chosen(call, shown, x, rescaled(call, shown, 0, 1));
  }
  if (mask) inputs.push_back(overFeatures(call, *mask));
  return combined(call, Op::Product, inputs);
}

/// It does likewise for a maximum or a minimum, which gives the first input there.
Value maskedExtreme(LayerCall& call, Op op, const Values& inputs) {
  Value result = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) {
    const Value& next = inputs[i];
    const Value second = next.mask ? chosen(call, overFeatures(call, *next.mask), next, result) : next;
    const Value first = result.mask ? chosen(call, overFeatures(call, *result.mask), result, second) : result;
    result = withMask(combined(call, op, {first, second}), jointMask(call, {result, next}));
  }
  return result;
}

template <Op kOp>
Values elementWise(LayerCall& call) {
  const Values inputs = call.inputs();
  const bool skipsMasked = call.keras3() && !masksOf(inputs).empty();
  const Value y = skipsMasked && kOp == Op::Product                   ? maskedProduct(call, inputs)
                  : skipsMasked && (kOp == Op::Max || kOp == Op::Min) ? maskedExtreme(call, kOp, inputs)
                                                                      : combined(call, kOp, inputs);
  return {withMask(y, jointMask(call, inputs))};
}

Values concatenateLayer(LayerCall& call) {
  const Values inputs = call.inputs();
  const int64_t axis = inputs[0].checkedAxis(call.config().integer("axis", kLast));
  const Value y = concatenated(call, inputs, axis);
  if (masksOf(inputs).empty() || axis == y.rank() - 1) return {withMask(y, jointMask(call, inputs))};

  Values masks;
  for (const Value& x : inputs) {
    const auto firstFeature = [&] { return call.add("steps", nn::Slice(1).index(0), {call.arranged(x, kLast)}, 1); };
    masks.push_back(x.mask ? *x.mask : rescaled(call, firstFeature(), 0, 1));
  }
  return {withMask(y, concatenated(call, masks, axis))};
}

Values dot(LayerCall& call) {
  Values inputs = call.inputs();
  nd::Axes axes = call.config().integers("axes");
  if (axes.size() == 1) axes.push_back(axes[0]);
  if (inputs.size() != 2 || axes.size() != 2) throw InputError("it needs two inputs, and an axis for each.");
  for (size_t i = 0; i < 2; ++i) {
    inputs[i] = call.arranged(inputs[i], axes[i]);
    if (call.config().flag("normalize")) {
      inputs[i] = call.add("normalized", nn::L2Normalize().axes({1}).epsilon(kMinDotNorm), {inputs[i]});
    }
  }
  return {call.add("", nn::Dot(1, 1), inputs, 1)};
}

constexpr Mapper kMergingMappers[] = {
    {"Add", "`element_wise`", elementWise<Op::Add>, Masks::Mapped},
    {"Subtract", "`element_wise`", elementWise<Op::Subtract>, Masks::Mapped},
    {"Multiply", "`element_wise`", elementWise<Op::Product>, Masks::Mapped},
    {"Average", "`element_wise`", elementWise<Op::Average>, Masks::Mapped},
    {"Maximum", "`element_wise`", elementWise<Op::Max>, Masks::Mapped},
    {"Minimum", "`element_wise`", elementWise<Op::Min>, Masks::Mapped},
    {"Concatenate", "`merge`", concatenateLayer, Masks::Mapped},
    {"Dot", "`dot`", dot},
};

}  // namespace

std::span<const Mapper> mergingMappers() { return kMergingMappers; }

}  // namespace dl4cpp::interop::keras
