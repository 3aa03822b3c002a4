// These ops make tensors from shapes and a few numbers.
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

DataType indexType(In c) { return c.dtype("out_type", DataType::Int32); }

Tensors shapesOf(In c) {
  Tensors shapes;
  for (const Tensor& x : c.inputs) shapes.push_back(shapeOf(x, indexType(c)));
  return shapes;
}

Tensor range(In c) {
  const DataType dtype = c.dtype("Tidx", c[0].dtype());
  require(c.realAt(2) != 0 && (c.realAt(1) - c.realAt(0)) / c.realAt(2) >= 0, "cannot count from ", c.realAt(0), " to ",
          c.realAt(1), " in steps of ", c.realAt(2));
  // The count is rounded in the dtype of the numbers, as TensorFlow rounds it.
  const Tensor span = c[1].eval() - c[0].eval();
  const Tensor count =
      isFloating(dtype) ? ceil(span / c[2].eval()) : -floorDiv(-span.castTo(DataType::Int64), c[2].eval());
  return (c[0].reshape({}) + positions(count.item<int64_t>()) * c[2].reshape({})).castTo(dtype);
}

Tensor linSpace(In c) {
  const int64_t count = c.integerAt(2);
  require(count > 0, "cannot make ", count, " values");
  const DataType dtype = c.dtype("T", c[0].dtype());
  const Tensor first = c[0].reshape({1}).castTo(dtype);
  const Tensor last = c[1].reshape({1}).castTo(dtype);
  return count == 1 ? first : concat({first + positions(count - 1) * ((last - first) / (count - 1)), last}, 0);
}

Tensor oneHotOf(In c) {
  const DataType dtype = c.dtype("T", c[2].dtype());
  const Tensor isOn = oneHot(c[0], c.integerAt(1), c.integer("axis", -1), DataType::Bool);
  return gather(stack({c[3].castTo(dtype), c[2].castTo(dtype)}), isOn.castTo(DataType::Int64));
}

DataType drawnType(In c) { return c.dtype("dtype", DataType::Float32); }

}  // namespace

Mappers createMappers() {
  return {
      {"Rank", 1, [](In c) { return scalar(c[0].rank(), DataType::Int32); }},
      {"Shape", 1, [](In c) { return shapeOf(c[0], indexType(c)); }},
      {"ShapeN", kAnyInputs, kUse<shapesOf>, "*N"},
      {"Size", 1, [](In c) { return sizeOf(c[0], indexType(c)); }},
      {"BroadcastArgs", 2,
       [](In c) { return array(broadcastShapes(c.integersAt(0), c.integersAt(1))).castTo(c[0].dtype()); }},

      {"Empty", 1, [](In c) { return blank(c.integersAt(0), c.attributes.dtype("dtype")); }},
      {"Fill", 2, [](In c) { return c[1].reshape({}).broadcastTo(c.integersAt(0)); }},
      {"LinSpace", 3, kUse<linSpace>},
      {"OneHot", 4, kUse<oneHotOf>},
      {"OnesLike", 1, [](In c) { return ones({}, c.dtype("T", c[0].dtype())).broadcastTo(c[0].shape()); }},
      {"Range", 3, kUse<range>},
      {"ZerosLike", 1, [](In c) { return blank(c[0].shape(), c.dtype("T", c[0].dtype())); }},

      {"RandomStandardNormal", 2, [](In c) { return randomOf(c).normal(c.integersAt(0), 0, 1, drawnType(c)); }},
      {"RandomUniform", 2, [](In c) { return randomOf(c).uniform(c.integersAt(0), 0, 1, drawnType(c)); }},
      {"RandomUniformInt", 4,
       [](In c) {
         return randomOf(c).integers(c.integersAt(0), c.integerAt(1), c.integerAt(2), c.dtype("Tout", c[1].dtype()));
       }},
      {"TruncatedNormal", 2, [](In c) { return randomOf(c).truncatedNormal(c.integersAt(0), 0, 1, drawnType(c)); }},
  };
}

}  // namespace dl4cpp::interop::tensorflow
