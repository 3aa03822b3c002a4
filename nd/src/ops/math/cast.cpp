#include "ops/math/elementwise_op.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

/// The conversion happens as the value is loaded and stored.
using Identity = decltype([](auto x) { return x; });

const Op kCast({
    .name = "cast",
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      const DataType dtype = attributes.dtype("dtype");
      require(dtype != DataType::String && in[0].dtype() != DataType::String, "cannot convert ", in[0].dtype(), " to ",
              dtype);
      return {{dtype, in[0].shape()}};
    },
    .elementwise = &kNumberLoops<Identity>,
    .gradient = [](const Backward& b) -> Tensors { return {b.gradient()}; },
});

const Op kCastTo({
    .name = "cast_to",
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      return {in[0].dtype() == attributes.dtype("dtype") ? in[0] : kCast(in, attributes)};
    },
});

}  // namespace

const Op& castOp() { return kCast; }

Tensor Tensor::castTo(DataType dtype) const {
  if (!isSymbolic() && this->dtype() == dtype && !impl().literal) return *this;
  if (!isSymbolic() && impl().literal) return empty({}, dtype).assign(*this);
  return kCastTo({*this}, {{"dtype", dtype}});
}

}  // namespace dl4cpp::nd
