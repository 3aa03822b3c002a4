#pragma once

#include "dl4cpp/nd/internal/layout.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

class Recorder;

struct Tensor::Impl {
  DataType dtype = DataType::Float32;

  // An array.
  Layout layout;
  std::byte* buffer = nullptr;
  std::shared_ptr<void> owner;
  bool literal = false;  ///< Written as a plain number, so it adopts the dtype of the tensor it meets.

  // A list of tensors, which only dynamic ops take or give.
  std::shared_ptr<const Tensors> items;

  // A symbolic tensor: the recorder knows its dtype and shape.
  std::shared_ptr<Recorder> recorder;
  int value = -1;
};

/// The layout of an array. Throws if `tensor` is symbolic or a list.
const Layout& layoutOf(const Tensor& tensor);

/// Other elements of the same buffer.
Tensor viewOf(const Tensor& tensor, Layout layout);

/// A new array, not yet set, whose axes nest in `order`.
Tensor emptyInOrder(const Shape& shape, DataType dtype, const Axes& order);

/// Whether the spans of memory that two arrays reach meet.
bool mayOverlap(const Tensor& a, const Tensor& b);

Tensor symbolic(std::shared_ptr<Recorder> recorder, int value);

}  // namespace dl4cpp::nd
