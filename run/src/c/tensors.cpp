#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "c/handles.h"

using namespace dl4cpp;
using run::required;
using run::statusOfError;

namespace {

/// These are in the order of `nd::DataType`.
constexpr std::array kCodes{kDLBool, kDLInt,  kDLInt,   kDLInt,    kDLInt,   kDLUInt, kDLUInt,
                            kDLUInt, kDLUInt, kDLFloat, kDLBfloat, kDLFloat, kDLFloat};

DLDataType dlpackTypeOf(nd::DataType dtype) {
  return {static_cast<uint8_t>(kCodes.at(static_cast<size_t>(dtype))), static_cast<uint8_t>(8 * nd::sizeOf(dtype)), 1};
}

nd::DataType dataTypeOf(DLDataType given) {
  for (size_t i = 0; i < kCodes.size(); ++i) {
    const DLDataType own = dlpackTypeOf(static_cast<nd::DataType>(i));
    if (own.code == given.code && own.bits == given.bits && given.lanes == 1) return static_cast<nd::DataType>(i);
  }
  throw UnsupportedError(str("dl4cpp has no dtype of DLPack's code ", given.code, " with ", given.bits, " bits."));
}

nd::Shape shapeOf(int32_t rank, const int64_t* sizes) {
  if (rank < 0) throw InputError(str("a tensor cannot have the rank ", rank, '.'));
  return rank == 0 ? nd::Shape() : nd::Shape(required(sizes, "shape"), sizes + rank);
}

/// Keeps a tensor alive for the consumer of its view.
struct View {
  nd::Tensor values;
  nd::Shape shape = values.shape();
  nd::Strides strides = values.strides();
  DLManagedTensorVersioned managed{.dl_tensor = {.device = {kDLCPU, 0}}};
};

}  // namespace

dl4cpp_tensor::dl4cpp_tensor(const nd::Tensor& given) : values(given.contiguous()), dtype(str(given.dtype())) {
  if (given.dtype() == nd::DataType::String)
    throw UnsupportedError("a tensor of strings cannot be passed to or from C.");
}

// NOLINTBEGIN(readability-identifier-naming)
dl4cpp_status dl4cpp_tensor_create(const char* dtype, int32_t rank, const int64_t* shape, const void* values,
                                   dl4cpp_tensor** tensor) try {
  required(tensor, "tensor");
  auto own = std::make_unique<dl4cpp_tensor>(
      nd::empty(shapeOf(rank, shape), fromNode<nd::DataType>(required(dtype, "dtype"))));
  if (own->values.size() > 0)
    std::memcpy(own->values.rawData(), required(values, "values"),
                own->values.size() * nd::sizeOf(own->values.dtype()));
  *tensor = own.release();
  return DL4CPP_OK;
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_tensor_from_dlpack(DLManagedTensorVersioned* given, dl4cpp_tensor** tensor) try {
  const std::shared_ptr<DLManagedTensorVersioned> owner(required(given, "given"), [](DLManagedTensorVersioned* own) {
    if (own->deleter != nullptr) own->deleter(own);
  });
  required(tensor, "tensor");
  if (given->version.major != DLPACK_MAJOR_VERSION)
    throw UnsupportedError(str("this tensor is of DLPack ", given->version.major, '.'));
  const DLTensor& own = given->dl_tensor;
  if (own.device.device_type != kDLCPU) throw UnsupportedError("this tensor is not in main memory.");
  *tensor = new dl4cpp_tensor(nd::Tensor::wrap(
      static_cast<char*>(own.data) + own.byte_offset, dataTypeOf(own.dtype), shapeOf(own.ndim, own.shape),
      own.strides != nullptr ? shapeOf(own.ndim, own.strides) : nd::Strides(), 0, owner));
  return DL4CPP_OK;
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_tensor_to_dlpack(const dl4cpp_tensor* tensor, DLManagedTensorVersioned** view) try {
  required(view, "view");
  auto* own = new View{required(tensor, "tensor")->values};
  own->managed = {.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                  .manager_ctx = own,
                  .deleter = [](DLManagedTensorVersioned* self) { delete static_cast<View*>(self->manager_ctx); },
                  // An output may be a model's own weights.
                  .flags = DLPACK_FLAG_BITMASK_READ_ONLY,
                  .dl_tensor = {own->values.rawData(),
                                {kDLCPU, 0},
                                static_cast<int32_t>(own->shape.size()),
                                dlpackTypeOf(own->values.dtype()),
                                own->shape.data(),
                                own->strides.data(),
                                0}};
  *view = &own->managed;
  return DL4CPP_OK;
} catch (...) {
  return statusOfError();
}

void dl4cpp_tensor_free(dl4cpp_tensor* tensor) { delete tensor; }

const char* dl4cpp_tensor_dtype(const dl4cpp_tensor* tensor) { return tensor->dtype.c_str(); }

int32_t dl4cpp_tensor_rank(const dl4cpp_tensor* tensor) { return static_cast<int32_t>(tensor->values.rank()); }

const int64_t* dl4cpp_tensor_shape(const dl4cpp_tensor* tensor) { return tensor->values.shape().data(); }

const void* dl4cpp_tensor_values(const dl4cpp_tensor* tensor) { return tensor->values.rawData(); }
// NOLINTEND(readability-identifier-naming)
