// These ops make tensors from shapes and a few numbers.
#include <cmath>

#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

Tensor sizesBetween(In c) { return array(c[0].shape()).slice(0, c.integer("start", 0), c.integer("end", kEnd)); }

Tensor constantOfShape(In c) {
  const Tensor value = c.attributes.has("value") ? c.attributes.tensor("value") : zeros({}, DataType::Float32);
  return value.reshape({}).broadcastTo(c.integersAt(0));
}

Tensor range(In c) {
  const double count = std::ceil((c.realAt(1) - c.realAt(0)) / c.realAt(2));
  require(std::abs(count) < 0x1p62, "cannot count from ", c.realAt(0), " to ", c.realAt(1), " in steps of ",
          c.realAt(2));
  const Tensor steps = positions(std::max<int64_t>(std::llround(count), 0));
  return (c[0].reshape({}) + steps * c[2].reshape({})).castTo(c[0].dtype());
}

Tensor eyeLike(In c) {
  const Tensor rows = positions(withRank(c[0], 2).dim(0)).expandDims(1);
  return equal(positions(c[0].dim(1)) - rows, c.attributes.integer("k")).castTo(dataTypeOf(c, "dtype", c[0].dtype()));
}

Tensor oneHotOf(In c) {
  const auto depth = c[1].eval().item<int64_t>();
  const Tensor indices = c[0].castTo(DataType::Int64);
  const Tensor fromFront = where(less(indices, 0), indices + depth, indices);
  return gather(c[2], oneHot(fromFront, depth, c.attributes.integer("axis"), DataType::Int64));
}

Tensor uniformOf(In c, const Shape& shape, DataType dtype) {
  return randomOf(c).uniform(shape, c.real("low", 0), c.real("high", 1), dtype);
}

Tensor normalOf(In c, const Shape& shape, DataType dtype) {
  return randomOf(c).normal(shape, c.attributes.real("mean"), c.attributes.real("scale"), dtype);
}

template <auto kDraw>
Tensor drawn(In c) {
  return kDraw(c, c.attributes.integers("shape"), dataTypeOf(c, "dtype", DataType::Float32));
}

template <auto kDraw>
Tensor drawnLike(In c) {
  return kDraw(c, c[0].shape(), dataTypeOf(c, "dtype", c[0].dtype()));
}

Tensor bernoulliOf(In c) {
  return less(uniformOf(c, c[0].shape(), DataType::Float32), c[0]).castTo(dataTypeOf(c, "dtype", c[0].dtype()));
}

/// The greatest of the logits plus Gumbel noise is a draw from their softmax.
Tensor multinomial(In c) {
  const Shape shape{withRank(c[0], 2).dim(0), c.attributes.integer("sample_size"), c[0].dim(1)};
  const Tensor noise = -log(-log(uniformOf(c, shape, DataType::Float64)));
  return argMax(c[0].expandDims(1) + noise, {2}, false, dataTypeOf(c, "dtype", DataType::Int32));
}

Tensors dropout(In c) {
  const double rate = c.has(1) ? c.realAt(1) : 0.5;
  if (!c.has(2) || !isTrue(c[2]) || rate == 0) {
    return {c[0], ones({}, opsetOf(c) < 10 ? c[0].dtype() : DataType::Bool).broadcastTo(c[0].shape())};
  }
  const Tensor isKept = randomOf(c).bernoulli(c[0].shape(), 1 - rate, DataType::Bool);
  return {where(isKept, c[0] / (1 - rate), 0), isKept};
}

}  // namespace

Mappers createMappers() {
  return {
      {"ConstantOfShape", kUse<constantOfShape>},
      {"EyeLike", kUse<eyeLike>},
      {"OneHot", kUse<oneHotOf>},
      {"Range", kUse<range>},
      {"Shape", kUse<sizesBetween>},
      {"Size", [](In c) { return scalar(c[0].size(), DataType::Int64); }},

      {"Bernoulli", kUse<bernoulliOf>},
      {"Dropout", kUse<dropout>},
      {"Multinomial", kUse<multinomial>},
      {"RandomNormal", kUse<drawn<normalOf>>},
      {"RandomNormalLike", kUse<drawnLike<normalOf>>},
      {"RandomUniform", kUse<drawn<uniformOf>>},
      {"RandomUniformLike", kUse<drawnLike<uniformOf>>},
  };
}

}  // namespace dl4cpp::interop::onnx
