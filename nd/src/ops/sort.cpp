#include <algorithm>

#include "dl4cpp/nd/ops/index.h"
#include "ops/common.h"
#include "threads/parallel.h"

namespace dl4cpp::nd {
namespace {

/// Sorting takes about this many comparisons for each element.
constexpr int64_t kWorkPerElement = 16;

/// Each value travels with its position, so that a comparison reads no other memory.
template <class Key, class T>
void orderRows(const T* x, const AroundAxis& shape, bool descending, int64_t* positions) {
  using Item = std::pair<Key, int64_t>;
  const auto precedes = [descending](const Item& a, const Item& b) {
    return descending ? isAbove(a.first, b.first) : isAbove(b.first, a.first);
  };
  parallelFor(shape.outer, shape.size * kWorkPerElement, [&](int64_t begin, int64_t end) {
    std::vector<Item> items(shape.size);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t i = 0; i < shape.size; ++i) items[i] = {x[row * shape.size + i], i};
      std::stable_sort(items.begin(), items.end(), precedes);
      for (int64_t i = 0; i < shape.size; ++i) positions[row * shape.size + i] = items[i].second;
    }
  });
}

void sortKernel(const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
  const Tensor& x = inputs[0];
  const AroundAxis shape(x.shape(), -1);
  const bool descending = choiceUpTo(attributes, "order", SortOrder::Descending) == SortOrder::Descending;
  auto* positions = outputs[0].data<int64_t>();
  if (x.dtype() == DataType::String) {
    return orderRows<std::string_view>(x.data<const std::string>(), shape, descending, positions);
  }
  dispatchCompute(x.dtype(), [&]<class T>(std::type_identity<T>) {
    orderRows<T>(x.data<const T>(), shape, descending, positions);
  });
}

/// This op gives the positions that put the last axis in order.
const Op kSortPositions({
    .name = "sort_positions",
    .infer = [](const Tensors& inputs, const Attributes&) { return Specs{{DataType::Int64, inputs[0].shape()}}; },
    .kernel = sortKernel,
    .gradient = zeroGradient,
});

Tensor positionsOf(const Tensor& x, const Attributes& attributes) {
  const int64_t axis = attributes.integer("axis");
  const Tensor keys = x.dtype() == DataType::String ? x : widened(x);
  return kSortPositions({keys.moveAxis(axis, -1)}, {{"order", attributes.integer("order")}}).moveAxis(-1, axis);
}

const Op kSort({
    .name = "sort",
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      return {gatherElements(inputs[0], positionsOf(inputs[0], attributes), attributes.integer("axis"))};
    },
});

const Op kArgSort({
    .name = "arg_sort",
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const int64_t last = inputs[0].dim(attributes.integer("axis")) - 1;
      return {asIndexType(positionsOf(inputs[0], attributes), attributes.dtype("index_type"), last)};
    },
});

}  // namespace

Tensor sort(const Tensor& x, int64_t axis, SortOrder order) { return kSort({x}, {{"axis", axis}, {"order", order}}); }

Tensor argSort(const Tensor& x, int64_t axis, SortOrder order, DataType indexType) {
  return kArgSort({x}, {{"axis", axis}, {"order", order}, {"index_type", indexType}});
}

}  // namespace dl4cpp::nd
