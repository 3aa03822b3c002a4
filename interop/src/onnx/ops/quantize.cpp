// These ops work on integers that stand for real numbers: x = (q - zero point) scale.
#include "onnx/mapper.h"

namespace dl4cpp::interop::onnx {
namespace {

/// Shapes a scale or a zero point, which is for the whole tensor, for each index along an axis, or for each block.
Tensor spreadOver(In c, const Tensor& parameter) {
  const Tensor& x = c[0];
  const int64_t axis = c.integer("axis", 1);
  if (const int64_t block = c.integer("block_size", 0); block > 0)
    return repeat(parameter, block, axis).slice(axis, 0, x.dim(axis));
  return parameter.size() == 1 ? parameter.reshape({}) : alongAxis(parameter, axis, x.rank());
}

/// Ties go to the even neighbour, and a cast stops at the limits of the dtype.
Tensor quantized(const Tensor& steps, const Tensor& zeroPoint) {
  return (round(steps).castTo(DataType::Float64) + zeroPoint).castTo(zeroPoint.dtype());
}

Tensor quantize(In c) {
  const Tensor zeroPoint = c.has(2) ? spreadOver(c, c[2]) : zeros({}, dataTypeOf(c, "output_dtype", DataType::UInt8));
  return quantized(c[0].castTo(c[1].dtype()) / spreadOver(c, c[1]), zeroPoint);
}

Tensor dequantize(In c) {
  const Tensor steps = c.has(2) ? c[0].castTo(DataType::Int32) - spreadOver(c, c[2]) : c[0];
  return (steps.castTo(DataType::Float32) * spreadOver(c, c[1])).castTo(dataTypeOf(c, "output_dtype", c[1].dtype()));
}

/// A vector has a value for each index along `axis`.
Tensor along(const Tensor& parameter, int64_t axis, const Tensor& x) {
  if (parameter.size() == 1) return parameter.reshape({});
  return parameter.rank() == 1 ? alongAxis(parameter, axis, x.rank()) : parameter;
}

/// Float64 holds every sum of products of bytes exactly.
Tensor centered(const Tensor& x, const Tensor& zeroPoint, int64_t axis) {
  const Tensor wide = x.castTo(DataType::Float64);
  return zeroPoint.defined() ? wide - along(zeroPoint, axis, x) : wide;
}

Tensor convolved(In c, const Tensor& x, const Tensor& weights) {
  return convolution(x, weights, {}, slidingOf(c, x.shape(), sizesOf(weights, 2)), c.attributes.integer("group"));
}

Tensor qLinearConv(In c) {
  Tensor sums = convolved(c, centered(c[0], c[2], 1), centered(c[3], c[5], 0));
  if (c.has(8)) sums = sums + along(c[8], 1, sums);
  return quantized(sums * along(c[1] * c[4] / c[6], 1, sums), c[7].reshape({}));
}

Tensor qLinearMatMul(In c) {
  // The references disagree on an int8 that overflows: ONNX up to 1.21 wraps it, and ONNX Runtime saturates it.
  if (c[7].dtype() == DataType::Int8)
    throw UnsupportedError("a result in int8 is not supported. Quantize to uint8, or in the QDQ format.");
  const Tensor sums = matmul(centered(c[0], c[2], -2), centered(c[3], c[5], -1));
  return quantized(sums * (along(c[1], -2, sums) * along(c[4], -1, sums) / c[6].reshape({})), c[7].reshape({}));
}

}  // namespace

Mappers quantizeMappers() {
  return {
      {"DequantizeLinear", kUse<dequantize>},
      {"QuantizeLinear", kUse<quantize>},

      {"ConvInteger",
       [](In c) {
         return convolved(c, centered(c[0], c.optional(2), 1), centered(c[1], c.optional(3), 0))
             .castTo(DataType::Int32);
       }},
      {"MatMulInteger",
       [](In c) {
         return matmul(centered(c[0], c.optional(2), -2), centered(c[1], c.optional(3), -1)).castTo(DataType::Int32);
       }},
      {"QLinearConv", kUse<qLinearConv>},
      {"QLinearMatMul", kUse<qLinearMatMul>},
  };
}

}  // namespace dl4cpp::interop::onnx
