#include "dl4j/stream.h"

#include <algorithm>
#include <bit>
#include <map>

#include "dl4cpp/core/text.h"

namespace dl4cpp::interop::dl4j {

static_assert(std::endian::native == std::endian::little, "buffers are read by reversing each element's bytes");

void Stream::fail(const std::string& problem) const {
  throw InputError({.name = name_}, str(name_, " is damaged: ", problem));
}

std::string_view Stream::take(size_t count) {
  if (count > rest_.size()) fail("it ends too early");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

uint64_t Stream::integer(size_t bytes) {
  uint64_t value = 0;
  for (const char byte : take(bytes)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

double Stream::float64() { return std::bit_cast<double>(integer(8)); }

std::string Stream::text() { return std::string(take(integer(2))); }

nd::Tensor Stream::buffer() {
  using enum nd::DataType;
  static const std::map<std::string, size_t> kBytesOfCount{
      {"MIXED_DATA_TYPES", 8}, {"LONG_SHAPE", 8}, {"JAVACPP", 4}, {"HEAP", 4}, {"DIRECT", 4}};
  static const std::map<std::string, nd::DataType> kTypes{{"INT", Int32},     {"LONG", Int64},
                                                          {"HALF", Float16},  {"BFLOAT16", BFloat16},
                                                          {"FLOAT", Float32}, {"DOUBLE", Float64}};

  const auto mode = kBytesOfCount.find(text());
  if (mode == kBytesOfCount.end()) fail("it holds no ND4J array where one is due");
  const uint64_t count = integer(mode->second);
  const auto type = kTypes.find(text());
  if (type == kTypes.end()) fail("an array is compressed or of an unknown type");

  const size_t width = nd::sizeOf(type->second);
  if (count > rest_.size() / width) {
    fail(str("an array claims ", count, " values, but only ", rest_.size(), " bytes are left"));
  }
  const std::string_view bytes = take(count * width);
  nd::Tensor values = nd::empty({static_cast<int64_t>(count)}, type->second);
  auto* target = static_cast<char*>(values.rawData());
  for (size_t at = 0; at < bytes.size(); at += width) std::ranges::reverse_copy(bytes.substr(at, width), target + at);
  return values;
}

nd::Tensor Stream::array() {
  // The header is [rank, shape..., strides..., flags, element-wise stride, order].
  const nd::Tensor header = buffer();
  if (!nd::isInteger(header.dtype()) || header.size() > 2 * nd::kMaxRank + 4) fail("an array has no valid shape");
  const auto info = header.toVector<int64_t>();
  const int64_t rank = info.empty() ? -1 : info[0];
  if (rank < 0 || rank > nd::kMaxRank || std::ssize(info) < 2 * rank + 1) fail("an array has no valid shape");
  const nd::Shape shape(info.begin() + 1, info.begin() + 1 + rank);
  const nd::Strides strides(info.begin() + 1 + rank, info.begin() + 1 + 2 * rank);

  const nd::Tensor values = buffer();
  double count = 1;  // In doubles, which absurd sizes cannot overflow.
  double last = 0;
  bool valid = true;
  for (int64_t axis = 0; axis < rank; ++axis) {
    valid = valid && shape[axis] > 0 && strides[axis] >= 0;
    count *= static_cast<double>(shape[axis]);
    last += (static_cast<double>(shape[axis]) - 1) * static_cast<double>(strides[axis]);
  }
  if (!valid || std::max(count, last + 1) > static_cast<double>(values.size())) {
    fail(str("an array of shape ", shape, " and strides ", strides, " has ", values.size(), " values"));
  }
  return nd::Tensor::wrap(values.rawData(), values.dtype(), shape, strides, 0, std::make_shared<nd::Tensor>(values));
}

}  // namespace dl4cpp::interop::dl4j
