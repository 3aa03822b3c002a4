#include <algorithm>

#include "dl4cpp/nd/ops/math.h"
#include "engine/eager.h"
#include "engine/resolve.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

struct Extent {
  uintptr_t begin;
  uintptr_t end;
};

Extent extentOf(const Tensor& tensor) {
  const int64_t bytes = sizeOf(tensor.dtype());
  const auto first = reinterpret_cast<uintptr_t>(tensor.rawData());
  Extent extent{first, first + bytes};
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t reach = (tensor.dim(axis) - 1) * tensor.strides()[axis] * bytes;
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

/// `source` with the shape of `target`, copied first if writing to `target` could change it.
Tensor readableWhileWriting(const Tensor& source, const Tensor& target) {
  const Layout& layout = layoutOf(target);
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    require(layout.shape[axis] <= 1 || layout.strides[axis] != 0, "cannot write to a broadcast view; dup() it first");
  }
  const Tensor safe = mayOverlap(source, target) ? source.dup() : source;
  return viewOf(safe, broadcast(layoutOf(safe), layout.shape));
}

const Tensor& updateInPlace(std::string_view name, const Tensor& target, const Tensor& other) {
  const Op& op = findOp(name);
  const DataType dtype = commonType({target, other});
  require(isFloating(target.dtype()) || !isFloating(dtype), name, ": a ", dtype, " result does not fit in place in a ",
          target.dtype(), " tensor");
  if (dtype != target.dtype()) return target.assign(op({target, other}));
  computeInto(op, {target, readableWhileWriting(other.castTo(dtype), target)}, target);
  return target;  // NOLINT(bugprone-return-const-ref-from-parameter): as `+=` does.
}

}  // namespace

bool mayOverlap(const Tensor& a, const Tensor& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const Extent first = extentOf(a);
  const Extent second = extentOf(b);
  return first.begin < second.end && second.begin < first.end;
}

const Tensor& Tensor::assign(const Operand& source) const {
  copyElements(readableWhileWriting(source, *this), *this);
  return *this;
}

const Tensor& Tensor::operator+=(const Operand& other) const { return updateInPlace("add", *this, other); }
const Tensor& Tensor::operator-=(const Operand& other) const { return updateInPlace("sub", *this, other); }
const Tensor& Tensor::operator*=(const Operand& other) const { return updateInPlace("mul", *this, other); }
const Tensor& Tensor::operator/=(const Operand& other) const { return updateInPlace("div", *this, other); }

}  // namespace dl4cpp::nd
