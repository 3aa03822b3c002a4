// These ops pass values on, choose between them or check them.
#include <algorithm>

#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

Tensor first(In c) { return c[0]; }

/// Inputs past the first N are only waited for.
Tensors merge(In c) {
  for (int64_t i = 0; i < c.attributes.integer("N"); ++i) {
    if (c[i].defined()) return {c[i], scalar(i, DataType::Int32)};
  }
  return {};
}

/// A scalar is true unless it is zero or empty text, and any other tensor unless it has no elements.
Tensor toBool(In c) {
  if (c[0].rank() > 0) return scalar(c[0].size() > 0, DataType::Bool);
  return c[0].dtype() == DataType::Bool ? c[0] : notEqual(c[0], blank({}, c[0].dtype()));
}

Tensor checkCondition(In c) {
  if (isTrue(c[0])) return c[0];
  std::vector<std::string> parts;
  for (const Tensor& part : c.from(1)) {
    const Tensor value = part.eval();
    parts.push_back(value.dtype() == DataType::String && value.size() == 1 ? value.item<std::string>()
                                                                           : toString(value));
  }
  throw InputError("the graph's assertion failed: " + join(parts, " "));
}

Tensor checkNumerics(In c) {
  if (isTrue(all(isFinite(c[0])))) return c[0];
  throw InputError(str("found NaN or infinity: ", c.attributes.text("message")));
}

Tensor ensureShape(In c) {
  const Shape shape = c.integers("shape", c[0].shape());
  const auto fits = [](int64_t size, int64_t allowed) { return allowed == -1 || size == allowed; };
  require(std::ranges::equal(c[0].shape(), shape, fits), "the shape is ", c[0].shape(), ", and not ", shape);
  return c[0];
}

}  // namespace

Mappers controlMappers() {
  return {
      {"DeepCopy", 1, kUse<first>},
      {"Identity", kAnyInputs, kUse<first>},  // The other inputs are only waited for.
      {"IdentityN", kAnyInputs, [](In c) { return c.inputs; }, "*T"},
      {"PlaceholderWithDefault", 1, kUse<first>},
      {"PreventGradient", 1, kUnary<stopGradient>},
      {"Snapshot", 1, kUse<first>},
      {"StopGradient", 1, kUnary<stopGradient>},

      {"Merge", kAnyPresentInputs, kUse<merge>, "output value_index"},
      {"Switch", 2, [](In c) { return isTrue(c[1]) ? Tensors{{}, c[0]} : Tensors{c[0], {}}; },
       "output_false output_true"},
      {"ToBool", 1, kUse<toBool>},

      {"Assert", kAnyInputs, kUse<checkCondition>},
      {"CheckNumerics", 1, kUse<checkNumerics>},
      {"CheckNumericsV2", 1, kUse<checkNumerics>},
      {"EnsureShape", 1, kUse<ensureShape>},
  };
}

}  // namespace dl4cpp::interop::tensorflow
