#include "backend/kernel.h"

#include "tensor/impl.h"

namespace dl4cpp::nd {

void Argument::makeDense(const Axes& order) {
  if (present && !isDense(layout, order)) layout = denseLayout(layout.shape, order);
}

Argument argumentOf(const Tensor& array) {
  return array.defined() ? Argument{true, array.dtype(), layoutOf(array)} : Argument();
}

Argument argumentOf(const Spec& spec) {
  elementCount(spec.shape);  // This throws if the strides would overflow.
  return {true, spec.dtype, denseLayout(spec.shape)};
}

}  // namespace dl4cpp::nd
