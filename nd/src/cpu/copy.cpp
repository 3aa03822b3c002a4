#include "cpu/copy.h"

#include "cpu/convert.h"
#include "cpu/simd/transpose.h"
#include "tensor/walk.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {
namespace {

/// A square of this side stays in cache while it is read along one axis and written along the other.
constexpr int64_t kBlock = 64;

/// Rows shorter than this cost more to start than to copy.
constexpr int64_t kShortRow = 8;

struct Copy {
  Layout from;
  Layout to;
  DataType fromType;
  DataType toType;
  int64_t fromBytes = sizeOf(fromType);
  int64_t toBytes = sizeOf(toType);
  Convert convert = simdConverter(fromType, toType);
};

Kernel copyRows(Copy copy) {
  const int64_t count = elementCount(copy.to.shape);
  return {str("copy ", count), {}, [copy = std::move(copy), count](const Buffers& buffers) {
            parallelFor(count, 1, [&](int64_t begin, int64_t end) {
              Cursor from(copy.from, begin);
              Cursor to(copy.to, begin);
              while (begin < end) {
                const int64_t run = std::min(to.leftInRow(), end - begin);
                copy.convert(buffers.inputs[0] + from.offset() * copy.fromBytes, copy.from.strides.back(),
                             buffers.outputs[0] + to.offset() * copy.toBytes, copy.to.strides.back(), run);
                from.advance(run);
                to.advance(run);
                begin += run;
              }
            });
          }};
}

/// Copies planes made of the last axis, which the target runs along, and `across`, which the source runs along.
Kernel copyBlocks(Copy copy, int64_t across) {
  struct Side {
    int64_t size, fromStride, toStride;
  };
  const int64_t last = std::ssize(copy.to.shape) - 1;
  const Side rows{copy.to.shape[last], copy.from.strides[last], copy.to.strides[last]};
  const Side columns{copy.to.shape[across], copy.from.strides[across], copy.to.strides[across]};
  copy.from = withoutAxis(withoutAxis(copy.from, last), across);
  copy.to = withoutAxis(withoutAxis(copy.to, last), across);
  const bool isFloatTranspose = copy.fromType == DataType::Float32 && copy.toType == DataType::Float32 &&
                                rows.toStride == 1 && columns.fromStride == 1;
  const int64_t width = rows.size < kShortRow ? kBlock * kBlock : kBlock;
  const int64_t strips = ceilDiv(columns.size, width);

  const auto copyBlock = [=](const std::byte* from, std::byte* to, int64_t height, int64_t length) {
    if (isFloatTranspose) {
      return simd::transpose(reinterpret_cast<const float*>(from), rows.fromStride, reinterpret_cast<float*>(to),
                             columns.toStride, height, length);
    }
    for (int64_t r = 0; r < height; ++r) {
      copy.convert(from + r * rows.fromStride * copy.fromBytes, columns.fromStride,
                   to + r * rows.toStride * copy.toBytes, columns.toStride, length);
    }
  };
  return {str("transpose ", rows.size, 'x', columns.size),
          {},
          [=, planes = elementCount(copy.to.shape)](const Buffers& buffers) {
            parallelFor(planes * strips, rows.size * std::min(width, columns.size), [&](int64_t begin, int64_t end) {
              for (int64_t strip = begin; strip < end; ++strip) {
                const int64_t c = strip % strips * width;
                const int64_t from = offsetOf(copy.from, strip / strips) + c * columns.fromStride;
                const int64_t to = offsetOf(copy.to, strip / strips) + c * columns.toStride;
                for (int64_t r = 0; r < rows.size; r += kBlock) {
                  copyBlock(buffers.inputs[0] + (from + r * rows.fromStride) * copy.fromBytes,
                            buffers.outputs[0] + (to + r * rows.toStride) * copy.toBytes,
                            std::min(kBlock, rows.size - r), std::min(width, columns.size - c));
                }
              }
            });
          }};
}

}  // namespace

Kernel prepareCopy(const Argument& from, const Argument& to) {
  const Axes order = axisOrder(to.layout);
  std::vector<Layout> layouts{permuted(from.layout, order), permuted(to.layout, order)};
  coalesce(layouts);
  Copy copy{layouts[0], layouts[1], from.dtype, to.dtype};

  const int64_t last = std::ssize(copy.to.shape) - 1;
  const int64_t across = axisOrder(copy.from).back();
  if (across != last) return copyBlocks(std::move(copy), across);
  if (last > 0 && copy.to.shape[last] < kShortRow) return copyBlocks(std::move(copy), last - 1);
  return copyRows(std::move(copy));
}

}  // namespace dl4cpp::nd::cpu
