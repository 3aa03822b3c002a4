#include "cpu/convert.h"

#include "cpu/simd/loops.h"

namespace dl4cpp::nd::cpu {
namespace {

template <class From, class To>
void convertMany(const void* from, int64_t fromStride, void* to, int64_t toStride, int64_t count) {
  static const Convert kPlain = converter(dataTypeOf<From>(), dataTypeOf<To>());
  if constexpr (std::is_same_v<To, float>) {
    if (fromStride == 0 && toStride == 1 && count > 0) {
      float value = 0;
      kPlain(from, 1, &value, 1, 1);
      return simd::fill(static_cast<float*>(to), count, value);
    }
  }
  if constexpr (requires(const From* source, To* target) { simd::convert(source, target, count); }) {
    if (fromStride == 1 && toStride == 1)
      return simd::convert(static_cast<const From*>(from), static_cast<To*>(to), count);
  }
  kPlain(from, fromStride, to, toStride, count);
}

}  // namespace

Convert simdConverter(DataType from, DataType to) {
  if (from == DataType::Float32 && to == DataType::Bool) return convertMany<float, bool>;
  if (from == DataType::Float32 && to == DataType::Float16) return convertMany<float, Float16>;
  if (to != DataType::Float32) return converter(from, to);
  switch (from) {
    case DataType::Bool:
      return convertMany<bool, float>;
    case DataType::Float16:
      return convertMany<Float16, float>;
    case DataType::Float32:
      return convertMany<float, float>;
    // Tensors are mostly filled from literals, which have these two types.
    case DataType::Float64:
      return convertMany<double, float>;
    case DataType::Int32:
      return convertMany<int32_t, float>;
    default:
      return converter(from, to);
  }
}

}  // namespace dl4cpp::nd::cpu
