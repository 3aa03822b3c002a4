// A sequence is a list that is put together while the graph is traced. An empty optional is an absent tensor.
#include "dl4cpp/nd/control_flow.h"
#include "dl4cpp/nd/internal/lists.h"
#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

/// The list itself is symbolic only if it comes out of a loop that was too long to unroll.
Tensors itemsIn(const Tensor& list) {
  Tensors items = itemsOf(list.eval());
  for (size_t i = 0; list.isSymbolic() && i < items.size(); ++i) items[i] = TensorArray(list).read(i);
  return items;
}

/// Returns the position in input `index`, or else `fallback`. Either may count from the end.
int64_t itemPositionOf(In c, size_t index, int64_t size, int64_t fallback, int64_t last) {
  const int64_t given = c.has(index) ? c.integerAt(index) : fallback;
  require(given >= -size && given <= last, "there is no position ", given, " in a sequence of ", size);
  return given < 0 ? given + size : given;
}

Tensor inserted(In c) {
  Tensors items = itemsIn(c[0]);
  const int64_t size = checkedListSize(std::ssize(items) + 1) - 1;
  items.insert(items.begin() + itemPositionOf(c, 2, size, size, size), c[1]);
  return listOf(std::move(items), c[1].dtype());
}

Tensor erased(In c) {
  Tensors items = itemsIn(c[0]);
  items.erase(items.begin() + itemPositionOf(c, 1, std::ssize(items), -1, std::ssize(items) - 1));
  return listOf(std::move(items), c[0].dtype());
}

Tensor itemAt(In c) {
  const Tensors items = itemsIn(c[0]);
  return items[itemPositionOf(c, 1, std::ssize(items), -1, std::ssize(items) - 1)];
}

Tensor joinedItems(In c) {
  const Tensors items = itemsIn(c[0]);
  if (items.empty()) return blank(c.integers("shape_if_empty", {0}), c[0].dtype());
  return (c.flag("new_axis") ? stack : concat)(items, c.attributes.integer("axis"));
}

Tensor splitToSequence(In c) {
  const Tensor& x = c[0];
  const int64_t axis = c.attributes.integer("axis");
  if (c.has(1) && c[1].rank() > 0) return listOf(splitSizes(x, c.integersAt(1), axis), x.dtype());
  const int64_t each = c.has(1) ? c.integerAt(1) : 1;
  require(each > 0, "cannot split into parts of size ", each);
  checkedListSize(x.dim(axis) / each);
  Tensors items;
  for (int64_t start = 0; start < x.dim(axis); start += each)
    items.push_back(c.has(1) || c.flag("keepdims") ? x.slice(axis, start, start + each) : x.select(axis, start));
  return listOf(std::move(items), x.dtype());
}

}  // namespace

Mappers sequenceMappers() {
  return {
      {"ConcatFromSequence", kUse<joinedItems>},
      {"SequenceAt", kUse<itemAt>},
      {"SequenceConstruct", [](In c) { return listOf(c.inputs, c[0].dtype()); }},
      {"SequenceEmpty", [](In c) { return listOf({}, dataTypeOf(c, "dtype", DataType::Float32)); }},
      {"SequenceErase", kUse<erased>},
      {"SequenceInsert", kUse<inserted>},
      {"SequenceLength", [](In c) { return scalar(itemsOf(c[0].eval()).size(), DataType::Int64); }},
      {"SplitToSequence", kUse<splitToSequence>},

      {"Optional", [](In c) { return c.optional(0); }},
      {"OptionalGetElement", [](In c) { return c[0]; }},
      {"OptionalHasElement", [](In c) { return scalar(c.has(0), DataType::Bool); }},
  };
}

}  // namespace dl4cpp::interop::onnx
