#include "dl4cpp/nd/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/backend.h"
#include "engine/eager.h"
#include "engine/recorder.h"
#include "tensor/convert.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

Tensor handleTo(Tensor::Impl impl) { return Tensor(std::make_shared<const Tensor::Impl>(std::move(impl))); }

Axes axesIn(Order order, int64_t rank) {
  Axes axes = allAxes(rank);
  if (order == Order::F) std::ranges::reverse(axes);
  return axes;
}

int64_t byteCount(const Shape& shape, DataType dtype) {
  require(std::ssize(shape) <= kMaxRank, "rank ", shape.size(), " is above the limit of ", kMaxRank);
  int64_t bytes = 0;
  require(!__builtin_mul_overflow(elementCount(shape), sizeOf(dtype), &bytes), "a ", dtype, " tensor of shape ", shape,
          " has more bytes than 64 bits can count");
  return bytes;
}

std::byte* addressOf(const Tensor& tensor, const std::vector<int64_t>& index) {
  const Layout& layout = layoutOf(tensor);
  require(index.size() == layout.shape.size(), "index ", index, " does not match shape ", layout.shape);
  int64_t offset = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    const int64_t size = layout.shape[axis];
    require(index[axis] >= -size && index[axis] < size, "index ", index, " is outside shape ", layout.shape);
    offset += (index[axis] < 0 ? index[axis] + size : index[axis]) * layout.strides[axis];
  }
  return static_cast<std::byte*>(tensor.rawData()) + offset * sizeOf(tensor.dtype());
}

bool areClose(const Tensor& a, const Tensor& b, double eps) {
  const auto close = [eps](double x, double y) {
    return x == y || std::abs(x - y) <= eps || (std::isnan(x) && std::isnan(y));
  };
  return std::ranges::equal(a.toVector(), b.toVector(), close);
}

}  // namespace

const Layout& layoutOf(const Tensor& tensor) {
  require(!tensor.isSymbolic(), "a symbolic tensor has no elements yet; call eval() for its value");
  require(!tensor.impl().items, "expected a tensor, but got a list of tensors");
  return tensor.impl().layout;
}

Device deviceOf(const Tensors& tensors) {
  const auto first = std::ranges::find_if(tensors, &Tensor::defined);
  return first == tensors.end() ? Device::Cpu : first->impl().storage.device;
}

Tensor viewOf(const Tensor& tensor, Layout layout) {
  byteCount(layout.shape, tensor.dtype());
  const Tensor::Impl& base = tensor.impl();
  return handleTo({.dtype = base.dtype, .layout = std::move(layout), .storage = base.storage});
}

Tensor emptyInOrder(const Shape& shape, DataType dtype, const Axes& order, Device device) {
  Storage storage = backendFor(device).allocate(byteCount(shape, dtype), Backend::Owner::Tensor);
  if (dtype == DataType::String) {
    auto* strings = reinterpret_cast<std::string*>(storage.data);
    const int64_t count = elementCount(shape);
    std::uninitialized_default_construct_n(strings, count);
    storage.owner.reset(strings, [memory = storage.owner, count](std::string* first) { std::destroy_n(first, count); });
  }
  return handleTo({.dtype = dtype, .layout = denseLayout(shape, order), .storage = std::move(storage)});
}

Tensor symbolic(std::shared_ptr<Recorder> recorder, int value) {
  return handleTo({.recorder = std::move(recorder), .value = value});
}

Tensor Tensor::wrap(void* data, DataType dtype, Shape shape, Strides strides, int64_t offset,
                    std::shared_ptr<void> owner) {
  require(byteCount(shape, dtype) == 0 || data != nullptr, "wrap: the buffer is null");
  if (strides.empty()) strides = denseLayout(shape).strides;
  require(strides.size() == shape.size(), "wrap: strides ", strides, " do not match shape ", shape);
  return handleTo({.dtype = dtype,
                   .layout = {std::move(shape), std::move(strides), offset},
                   .storage = {Device::Cpu, static_cast<std::byte*>(data), std::move(owner)}});
}

Tensor Operand::literal(DataType dtype, const void* number) {
  auto cell = std::make_shared<int64_t>();
  std::memcpy(cell.get(), number, sizeOf(dtype));
  return handleTo(
      {.dtype = dtype, .storage = {Device::Cpu, reinterpret_cast<std::byte*>(cell.get()), cell}, .literal = true});
}

const Tensor::Impl& Tensor::impl() const {
  require(defined(), "the tensor is absent");
  return *impl_;
}

bool Tensor::isSymbolic() const { return impl_ && impl_->recorder; }

DataType Tensor::dtype() const { return isSymbolic() ? impl_->recorder->spec(impl_->value).dtype : impl().dtype; }

const Shape& Tensor::shape() const {
  return isSymbolic() ? impl_->recorder->spec(impl_->value).shape : impl().layout.shape;
}

int64_t Tensor::rank() const { return std::ssize(shape()); }
int64_t Tensor::dim(int64_t axis) const { return shape()[checkedAxis(axis, rank())]; }
int64_t Tensor::size() const { return elementCount(shape()); }
const Strides& Tensor::strides() const { return layoutOf(*this).strides; }

bool Tensor::isContiguous(Order order) const {
  const Layout& layout = layoutOf(*this);
  return order == Order::C ? isRowMajor(layout) : isDense(layout, axesIn(order, rank()));
}

Tensor Tensor::eval() const { return isSymbolic() ? impl_->recorder->evaluate(impl_->value) : *this; }

void* Tensor::rawData() const {
  const int64_t offset = layoutOf(*this).offset;
  return impl_->storage.data + offset * sizeOf(impl_->dtype);
}

void* Tensor::checkedData(DataType expected) const {
  require(dtype() == expected, "cannot use the elements of a ", dtype(), " tensor as ", expected, "; castTo it first");
  return rawData();
}

void Tensor::read(const std::vector<int64_t>& index, DataType dtype, void* value) const {
  converter(this->dtype(), dtype)(addressOf(*this, index), 1, value, 1, 1);
}

void Tensor::write(const std::vector<int64_t>& index, DataType dtype, const void* value) const {
  converter(dtype, this->dtype())(value, 1, addressOf(*this, index), 1, 1);
}

void Tensor::readAll(DataType dtype, void* values, int64_t count) const {
  require(size() == count, "item() needs one element, but the shape is ", shape());
  if (isContiguous()) return converter(this->dtype(), dtype)(rawData(), 1, values, 1, count);
  copyElements(*this, wrap(values, dtype, shape()));
}

bool Tensor::equals(const Tensor& other) const {
  if (!defined() || !other.defined()) return defined() == other.defined();
  if (dtype() != other.dtype() || shape() != other.shape()) return false;
  if (dtype() == DataType::String) return toVector<std::string>() == other.toVector<std::string>();
  if (dtype() == DataType::UInt64) return toVector<uint64_t>() == other.toVector<uint64_t>();
  return isFloating(dtype()) ? areClose(*this, other, 0) : toVector<int64_t>() == other.toVector<int64_t>();
}

bool Tensor::equalsWithEps(const Tensor& other, double eps) const {
  const auto isNumeric = [](const Tensor& tensor) { return tensor.defined() && tensor.dtype() != DataType::String; };
  if (!isNumeric(*this) || !isNumeric(other)) return equals(other);
  return shape() == other.shape() && areClose(*this, other, eps);
}

Tensor Tensor::dup(Order order) const {
  if (isSymbolic()) return *this;  // Nothing can write to it, and its layout is the compiler's choice.
  Tensor copy = empty(shape(), dtype(), order);
  copyElements(*this, copy);
  return copy;
}

Tensor Tensor::contiguous() const { return isSymbolic() || isContiguous() ? *this : dup(); }

Tensor empty(Shape shape, DataType dtype, Order order) {
  const Axes axes = axesIn(order, std::ssize(shape));
  return emptyInOrder(shape, dtype, axes, Device::Cpu);
}

Tensor full(Shape shape, const Operand& value, DataType dtype, Order order) {
  return empty(std::move(shape), dtype, order).assign(value);
}

Tensor zeros(Shape shape, DataType dtype, Order order) {
  if (dtype == DataType::String) return empty(std::move(shape), dtype, order);
  return full(std::move(shape), 0, dtype, order);
}

Tensor ones(Shape shape, DataType dtype, Order order) { return full(std::move(shape), 1, dtype, order); }
Tensor scalar(const Operand& value, DataType dtype) { return full({}, value, dtype); }

}  // namespace dl4cpp::nd
