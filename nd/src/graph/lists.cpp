#include "dl4cpp/nd/internal/lists.h"

#include "dl4cpp/nd/op.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {

Tensor listOf(Tensors items, DataType dtype) {
  const auto list = std::make_shared<Tensor::Impl>();
  list->dtype = dtype;
  list->layout = denseLayout({std::ssize(items)});
  list->items = std::make_shared<Tensors>(std::move(items));
  return Tensor(list);
}

bool isList(const Tensor& tensor) { return tensor.defined() && tensor.impl().items != nullptr; }

const Tensors& itemsOf(const Tensor& list) {
  require(isList(list), "needs a list, not ", specOf(list));
  return *list.impl().items;
}

Tensor withItemsEvaluated(const Tensor& tensor) {
  if (!isList(tensor)) return tensor;
  Tensors items = itemsOf(tensor);
  for (Tensor& item : items) item = item.defined() ? item.eval() : item;
  return listOf(std::move(items), tensor.dtype());
}

int64_t checkedListSize(int64_t size) {
  require(size >= 0 && size <= kMaxListSize, "a list holds 0 to ", kMaxListSize, " items, not ", size);
  return size;
}

}  // namespace dl4cpp::nd
