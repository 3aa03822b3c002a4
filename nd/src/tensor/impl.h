#pragma once

#include "dl4cpp/nd/layout.h"
#include "dl4cpp/nd/tensor.h"
#include "tensor/storage.h"

namespace dl4cpp::nd {

class Recorder;

struct Tensor::Impl {
  DataType dtype = DataType::Float32;

  // An array.
  Layout layout;
  Storage storage;
  bool literal = false;  ///< It was written as a plain number, so it adopts the dtype of the tensor it meets.

  // A list of tensors, which only dynamic ops take or give.
  std::shared_ptr<const Tensors> items;

  // A symbolic tensor: the recorder knows its dtype and shape.
  std::shared_ptr<Recorder> recorder;
  int value = -1;
};

/// Gives the layout of an array. Throws if `tensor` is symbolic or a list.
const Layout& layoutOf(const Tensor& tensor);

/// Gives the device of the first array among `tensors`, or the CPU if there is none.
Device deviceOf(const Tensors& tensors);

/// Gives a view of other elements of the same storage.
Tensor viewOf(const Tensor& tensor, Layout layout);

/// Makes an array, not yet set, whose axes nest in `order`.
Tensor emptyInOrder(const Shape& shape, DataType dtype, const Axes& order, Device device);

/// Whether the spans of memory that two arrays reach meet.
bool mayOverlap(const Tensor& a, const Tensor& b);

Tensor symbolic(std::shared_ptr<Recorder> recorder, int value);

}  // namespace dl4cpp::nd
