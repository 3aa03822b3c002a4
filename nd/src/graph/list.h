#pragma once

#include "dl4cpp/nd/internal/op.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {

inline constexpr int64_t kLongestList = 1 << 20;

inline bool isList(const Tensor& tensor) { return tensor.defined() && tensor.impl().items != nullptr; }

inline const Tensors& itemsOf(const Tensor& list) {
  require(isList(list), "needs a list, not ", specOf(list));
  return *list.impl().items;
}

/// `tensor`, but for a list whose items are symbolic, which gives the list of their values.
inline Tensor withItemsEvaluated(const Tensor& tensor) {
  if (!isList(tensor)) return tensor;
  Tensors items = itemsOf(tensor);
  for (Tensor& item : items) item = item.defined() ? item.eval() : item;
  return listOf(std::move(items), tensor.dtype());
}

inline int64_t checkedListSize(int64_t size) {
  require(size >= 0 && size <= kLongestList, "a list holds 0 to ", kLongestList, " items, not ", size);
  return size;
}

}  // namespace dl4cpp::nd
