#include "dl4cpp/nd/control_flow.h"
#include "dl4cpp/nd/internal/lists.h"
#include "dl4cpp/nd/op.h"
#include "dl4cpp/nd/ops/shape.h"

namespace dl4cpp::nd {
namespace {

std::vector<int64_t> indicesIn(const Tensor& indices, int64_t rank) {
  require(isInteger(indices.dtype()) && indices.rank() == rank,
          rank == 0 ? "the index must be an integer" : "the indices must be a vector of integers", ", not ",
          specOf(indices));
  return indices.eval().toVector<int64_t>();
}

const Tensor& itemAt(const Tensor& list, int64_t index) {
  const Tensors& items = itemsOf(list);
  require(index >= 0 && index < std::ssize(items), "index ", index, " is out of range for a list of ", items.size());
  require(items[index].defined(), "item ", index, " was never written");
  return items[index];
}

Tensors itemsAt(const Tensor& list, const std::vector<int64_t>& indices) {
  Tensors items;
  for (const int64_t index : indices) items.push_back(itemAt(list, index));
  return items;
}

Tensors written(const Tensor& list, const std::vector<int64_t>& indices, const Tensors& values) {
  require(indices.size() == values.size(), "there are ", indices.size(), " indices for ", values.size(), " values");
  Tensors items = itemsOf(list);
  for (size_t i = 0; i < indices.size(); ++i) {
    require(indices[i] >= 0 && indices[i] < kMaxListSize, "index ", indices[i], " is not in [0, ", kMaxListSize, ")");
    require(values[i].dtype() == list.dtype(), "a list of ", list.dtype(), " cannot hold ", values[i].dtype());
    if (indices[i] >= std::ssize(items)) items.resize(indices[i] + 1);
    items[indices[i]] = values[i];
  }
  return {listOf(std::move(items), list.dtype())};
}

Tensors joined(const Tensor& list, const std::vector<int64_t>& indices, Tensor (*join)(const Tensors&, int64_t)) {
  return {indices.empty() ? empty({0}, list.dtype()) : join(itemsAt(list, indices), 0)};
}

Specs someList(const Tensors& inputs, const Attributes&) { return {{inputs[0].dtype(), {-1}}}; }

/// A list's op only moves whole items, so in a trace it takes them symbolic as they are, and gradients pass.
template <auto kEvaluate>
constexpr OpDefinition listOp(std::string_view name, int inputs, decltype(OpDefinition::infer) infer = nullptr) {
  return {.name = name,
          .inputs = inputs,
          .infer = infer,
          .evaluate = kEvaluate,
          .inlined = [](Tensors given, const Attributes& attributes, Tracer&) { return kEvaluate(given, attributes); }};
}

Tensors unstackList(const Tensors& inputs, const Attributes&) {
  checkedListSize(inputs[0].dim(0));
  return {listOf(unstack(inputs[0]), inputs[0].dtype())};
}
Tensors writeItem(const Tensors& inputs, const Attributes&) {
  return written(inputs[0], indicesIn(inputs[1], 0), {inputs[2]});
}
Tensors scatterItems(const Tensors& inputs, const Attributes&) {
  return written(inputs[0], indicesIn(inputs[1], 1), unstack(inputs[2]));
}
Tensors readItem(const Tensors& inputs, const Attributes&) { return itemsAt(inputs[0], indicesIn(inputs[1], 0)); }
Tensors gatherItems(const Tensors& inputs, const Attributes&) {
  return joined(inputs[0], indicesIn(inputs[1], 1), stack);
}
template <auto kJoin>
Tensors joinItems(const Tensors& inputs, const Attributes&) {
  return joined(inputs[0], allAxes(std::ssize(itemsOf(inputs[0]))), kJoin);
}

Specs unstackedList(const Tensors& inputs, const Attributes&) { return {{inputs[0].dtype(), {inputs[0].dim(0)}}}; }

const Op kUnstack(listOp<unstackList>("list_unstack", 1, unstackedList));
const Op kWrite(listOp<writeItem>("list_write", 3, someList));
const Op kScatter(listOp<scatterItems>("list_scatter", 3, someList));
const Op kRead(listOp<readItem>("list_read", 2));
const Op kGather(listOp<gatherItems>("list_gather", 2));
const Op kStack(listOp<joinItems<stack>>("list_stack", 1));
const Op kConcat(listOp<joinItems<concat>>("list_concat", 1));

}  // namespace

TensorArray::TensorArray(DataType dtype, int64_t size) : handle_(listOf(Tensors(checkedListSize(size)), dtype)) {}

TensorArray TensorArray::unstack(const Tensor& values) { return TensorArray(kUnstack({values})); }

Tensor TensorArray::size() const { return sizeOf(handle_); }

TensorArray TensorArray::write(const Operand& index, const Tensor& value) const {
  return TensorArray(kWrite({handle_, index, value}));
}

TensorArray TensorArray::scatter(const Tensor& indices, const Tensor& values) const {
  return TensorArray(kScatter({handle_, indices, values}));
}

Tensor TensorArray::read(const Operand& index) const { return kRead({handle_, index}); }
Tensor TensorArray::gather(const Tensor& indices) const { return kGather({handle_, indices}); }
Tensor TensorArray::stack() const { return kStack({handle_}); }
Tensor TensorArray::concat() const { return kConcat({handle_}); }

}  // namespace dl4cpp::nd
