#pragma once

#include "dl4cpp/nd/tensor.h"

// A list is one value that holds tensors. Only dynamic ops take or give one, and `TensorArray` is its public form.
namespace dl4cpp::nd {

inline constexpr int64_t kMaxListSize = 1 << 20;

/// Makes a list, which reads as a vector of `dtype` with one element per item. Items may be absent.
Tensor listOf(Tensors items, DataType dtype);

bool isList(const Tensor& tensor);

/// Throws unless `list` is one.
const Tensors& itemsOf(const Tensor& list);

/// Replaces the symbolic items of a list with their values. Any other tensor is returned as it is.
Tensor withItemsEvaluated(const Tensor& tensor);

/// Returns `size`, or throws if a list cannot have that many items.
int64_t checkedListSize(int64_t size);

}  // namespace dl4cpp::nd
