#pragma once

#include "engine/op.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {

inline constexpr int64_t kLongestList = 1 << 24;

inline bool isList(const Tensor& tensor) { return tensor.defined() && tensor.impl().items != nullptr; }

inline const Tensors& itemsOf(const Tensor& list) {
  require(isList(list), "needs a list, not ", specOf(list));
  return *list.impl().items;
}

inline int64_t checkedListSize(int64_t size) {
  require(size >= 0 && size <= kLongestList, "a list holds 0 to ", kLongestList, " items, not ", size);
  return size;
}

}  // namespace dl4cpp::nd
