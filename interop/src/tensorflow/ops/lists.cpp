// TensorArrays and TensorLists are both lists that never change. A TensorArray travels as its "flow", and its handle
// is ignored. A list is put together while the graph is traced, so its items are symbolic and it costs nothing to run.
#include <algorithm>

#include "dl4cpp/nd/control_flow.h"
#include "dl4cpp/nd/internal/lists.h"
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

/// An item may become a view, an op that reads it and an input of the op that joins them all.
int64_t itemCount(int64_t count) {
  constexpr int64_t kBytesPerItem = 2048;
  return checkedForMemory(checkedListSize(count), kBytesPerItem, "items of a list");
}

bool isFullyKnown(const std::optional<Shape>& shape) { return shape && std::ranges::count(*shape, -1) == 0; }

/// Reads a shape that is given as an input, where a scalar stands for an unknown rank.
std::optional<Shape> shapeAt(In c, size_t index) {
  return c[index].rank() == 0 ? std::nullopt : std::optional(c.integersAt(index));
}

std::optional<Shape> shapeAttribute(In c, std::string_view name) {
  return c.attributes.has(name) ? std::optional(c.attributes.integers(name)) : std::nullopt;
}

Tensor reserved(int64_t size, DataType dtype, const std::optional<Shape>& shape) {
  return listOf(Tensors(itemCount(size), isFullyKnown(shape) ? blank(*shape, dtype) : Tensor()), dtype);
}

/// The list itself is symbolic only if it comes out of a loop that was too long to unroll.
Tensor itemOf(const Tensor& list, int64_t index) {
  const Tensor item = itemsOf(list.eval())[index];
  return list.isSymbolic() && item.defined() ? TensorArray(list).read(index) : item;
}

int64_t lengthOf(const Tensor& list) { return std::ssize(itemsOf(list.eval())); }

Tensors itemsIn(const Tensor& list) {
  if (!list.isSymbolic()) return itemsOf(list);
  Tensors items(lengthOf(list));
  for (int64_t i = 0; i < std::ssize(items); ++i) items[i] = itemOf(list, i);
  return items;
}

/// Returns the shape of the first item that was written, or else the one that the op expects.
std::optional<Shape> itemShape(const Tensor& list, const std::optional<Shape>& expected) {
  if (isFullyKnown(expected)) return expected;
  const Tensor known = list.eval();
  const auto written = std::ranges::find_if(itemsOf(known), &Tensor::defined);
  return written == itemsOf(known).end() ? expected : written->shape();
}

/// An item that was never written is zeros.
Tensor itemOrZeros(const Tensor& list, int64_t index, const std::optional<Shape>& expected) {
  require(index >= 0 && index < lengthOf(list), "index ", index, " is out of range for a list of ", lengthOf(list));
  if (Tensor item = itemOf(list, index); item.defined()) return item;
  const auto shape = itemShape(list, expected);
  require(isFullyKnown(shape), "item ", index, " was never written, and its shape is not known");
  return blank(*shape, list.dtype());
}

Tensor gathered(const Tensor& list, const Shape& indices, const std::optional<Shape>& expected) {
  Tensors items;
  items.reserve(itemCount(std::ssize(indices)));
  for (const int64_t index : indices) items.push_back(itemOrZeros(list, index, expected));
  if (!items.empty()) return stack(items);
  const auto shape = itemShape(list, expected);
  require(isFullyKnown(shape), "there are no items, and their shape is not known");
  return blank(joined({0}, *shape), list.dtype());
}

/// Returns the items joined along their first axis, and the length of each.
Tensors concatenated(const Tensor& list, const Shape& rowShape) {
  Tensors items;
  Shape lengths;
  for (int64_t i = 0; i < lengthOf(list); ++i) {
    items.push_back(itemOrZeros(list, i, std::nullopt));
    lengths.push_back(items.back().dim(0));
  }
  return {items.empty() ? blank(joined({0}, rowShape), list.dtype()) : concat(items, 0), array(lengths)};
}

Tensor written(const Tensor& list, const Shape& indices, const Tensors& values) {
  require(indices.size() == values.size(), "there are ", indices.size(), " indices for ", values.size(), " values");
  Tensors items = itemsIn(list);
  for (size_t i = 0; i < indices.size(); ++i) {
    require(values[i].dtype() == list.dtype(), "a list of ", list.dtype(), " cannot hold ", values[i].dtype());
    if (checkedListSize(indices[i]) >= std::ssize(items)) items.resize(itemCount(indices[i] + 1));
    items[indices[i]] = values[i];
  }
  return listOf(std::move(items), list.dtype());
}

Tensors rowsOf(const Tensor& x) {
  itemCount(x.dim(0));
  return unstack(x);
}

Tensors piecesOf(const Tensor& x, const Shape& lengths) {
  return itemCount(std::ssize(lengths)) == 0 ? Tensors() : splitSizes(x, lengths, 0);
}

Tensor resized(const Tensor& list, int64_t size) {
  Tensors items = itemsIn(list);
  items.resize(itemCount(size));
  return listOf(std::move(items), list.dtype());
}

Tensors newArray(In c) {
  return {scalar(0, DataType::Int32),
          reserved(c.integerAt(0), c.attributes.dtype("dtype"), shapeAttribute(c, "element_shape"))};
}

Tensor splitIntoArray(In c) {
  const Shape lengths = c.integersAt(2);
  return written(c[3], allAxes(std::ssize(lengths)), piecesOf(c[1], lengths));
}

Tensor setItem(In c) {
  const int64_t index = c.integerAt(1);
  require(index < lengthOf(c[0]) || c.flag("resize_if_index_out_of_bounds"), "index ", index,
          " is out of range for a list of ", lengthOf(c[0]));
  return written(c[0], {index}, {c[2]});
}

Tensors popBack(In c) {
  const int64_t last = lengthOf(c[0]) - 1;
  require(last >= 0, "the list is empty");
  return {resized(c[0], last), itemOrZeros(c[0], last, shapeAt(c, 1))};
}

Tensor scatterIntoNew(In c, int64_t size) {
  return written(reserved(std::max<int64_t>(size, 0), c[0].dtype(), sizesOf(c[0], 1)), c.integersAt(1), rowsOf(c[0]));
}

Tensors concatList(In c) {
  const Shape shape = shapeAt(c, 1).value_or(Shape{-1});
  return concatenated(c[0], {shape.begin() + (shape.empty() ? 0 : 1), shape.end()});
}

Tensor elementShape(In c) {
  const auto shape = itemShape(c[0], std::nullopt);
  return (shape ? array(*shape) : scalar(-1, DataType::Int64)).castTo(c.dtype("shape_type", DataType::Int32));
}

DataType elementType(In c) { return c.attributes.dtype("element_dtype"); }

}  // namespace

Mappers listsMappers() {
  return {
      {"TensorArrayCloseV3", 1, [](In c) { return c[0]; }},
      {"TensorArrayConcatV3", 2, [](In c) { return concatenated(c[1], c.integers("element_shape_except0")); },
       "value lengths"},
      {"TensorArrayGatherV3", 3,
       [](In c) { return gathered(c[2], c.integersAt(1), shapeAttribute(c, "element_shape")); }},
      {"TensorArrayReadV3", 3, [](In c) { return itemOrZeros(c[2], c.integerAt(1), std::nullopt); }},
      {"TensorArrayScatterV3", 4, [](In c) { return written(c[3], c.integersAt(1), rowsOf(c[2])); }},
      {"TensorArraySizeV3", 2, [](In c) { return scalar(lengthOf(c[1]), DataType::Int32); }},
      {"TensorArraySplitV3", 4, kUse<splitIntoArray>},
      {"TensorArrayV3", 1, kUse<newArray>, "handle flow"},
      {"TensorArrayWriteV3", 4, [](In c) { return written(c[3], {c.integerAt(1)}, {c[2]}); }},

      {"EmptyTensorList", 2, [](In c) { return listOf({}, elementType(c)); }},
      {"TensorListConcatV2", 3, kUse<concatList>, "tensor lengths"},
      {"TensorListElementShape", 1, kUse<elementShape>},
      {"TensorListFromTensor", 2, [](In c) { return listOf(rowsOf(c[0]), c[0].dtype()); }},
      {"TensorListGather", 3, [](In c) { return gathered(c[0], c.integersAt(1), shapeAt(c, 2)); }},
      {"TensorListGetItem", 3, [](In c) { return itemOrZeros(c[0], c.integerAt(1), shapeAt(c, 2)); }},
      {"TensorListLength", 1, [](In c) { return scalar(lengthOf(c[0]), DataType::Int32); }},
      {"TensorListPopBack", 2, kUse<popBack>, "output_handle tensor"},
      {"TensorListPushBack", 2, [](In c) { return written(c[0], {lengthOf(c[0])}, {c[1]}); }},
      {"TensorListReserve", 2, [](In c) { return reserved(c.integerAt(1), elementType(c), shapeAt(c, 0)); }},
      {"TensorListResize", 2, [](In c) { return resized(c[0], c.integerAt(1)); }},
      {"TensorListScatter", 3, [](In c) { return scatterIntoNew(c, 0); }},
      {"TensorListScatterIntoExistingList", 3, [](In c) { return written(c[0], c.integersAt(2), rowsOf(c[1])); }},
      {"TensorListScatterV2", 4, [](In c) { return scatterIntoNew(c, c.integerAt(3)); }},
      {"TensorListSetItem", 3, kUse<setItem>},
      {"TensorListSplit", 3, [](In c) { return listOf(piecesOf(c[0], c.integersAt(2)), c[0].dtype()); }},
      {"TensorListStack", 2, [](In c) { return gathered(c[0], allAxes(lengthOf(c[0])), shapeAt(c, 1)); }},
  };
}

}  // namespace dl4cpp::interop::tensorflow
