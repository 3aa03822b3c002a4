#include "dl4j/export/binary.h"

#include <algorithm>

namespace dl4cpp::interop::dl4j {
namespace {

// These give what a Java DataOutputStream writes.

std::string bigEndian(uint64_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

std::string javaText(std::string_view text) { return str(bigEndian(text.size(), 2), text); }

std::string encodeBuffer(const nd::Tensor& given, std::string_view type) {
  const nd::Tensor values = given.contiguous();
  const auto width = static_cast<size_t>(nd::sizeOf(values.dtype()));
  std::string bytes = str(javaText("MIXED_DATA_TYPES"), bigEndian(values.size(), 8), javaText(type));
  const size_t start = bytes.size();
  bytes.append(static_cast<const char*>(values.rawData()), values.size() * width);
  for (size_t at = start; at < bytes.size(); at += width) std::reverse(&bytes[at], &bytes[at] + width);
  return bytes;
}

/// Returns the means and the deviations of `size` features.
std::string encodeStatistics(const data::Scaling& scaling, int64_t size, nd::DataType dtype) {
  constexpr double kMaxScale = 1e5;  // DL4J raises a deviation to the inverse of this.
  if (std::ranges::any_of(scaling.clip, [](double clip) { return clip != 0; }) ||
      std::ranges::any_of(scaling.scale, [](double scale) { return scale <= 0 || scale > kMaxScale * (1 + 1e-9); })) {
    throw UnsupportedError("DL4J has no normalizer for this model's scaling. Train it with `normalize: standardize`.");
  }
  const auto row = [&](const nd::Tensor& values) {
    return encodeArray(values.broadcastTo({1, std::max(size, values.size())}).castTo(dtype));
  };
  return scaling.empty() ? row(nd::zeros({1})) + row(nd::ones({1}))
                         : row(nd::array(scaling.center)) + row(1 / nd::array(scaling.scale));
}

}  // namespace

std::string encodeArray(const nd::Tensor& values) {
  const bool isDouble = values.dtype() == nd::DataType::Float64;
  // The header is [rank, shape..., strides..., flags, element-wise stride, order], and the flags name the dtype.
  const int64_t flags = isDouble ? 16384 : 8192;
  const int64_t n = values.size();
  const nd::Tensor header = values.rank() == 1 ? nd::array<int64_t>({1, n, 1, flags, 1, 'c'})
                                               : nd::array<int64_t>({2, 1, n, n, 1, flags, 1, 'c'});
  return encodeBuffer(header, "LONG") + encodeBuffer(values, isDouble ? "DOUBLE" : "FLOAT");
}

std::string encodeNormalizer(const data::Signature& signature, const nn::ComputationGraph& net) {
  const auto isScaled = [](const auto& side) { return side.scaling && !side.scaling->empty(); };
  const bool scalesLabels = std::ranges::any_of(signature.outputs, isScaled);
  if (!scalesLabels && std::ranges::none_of(signature.inputs, isScaled)) return {};

  const bool isMulti = signature.inputs.size() > 1 || signature.outputs.size() > 1;
  std::string bytes = str(javaText("NORMALIZER"), bigEndian(1, 4),
                          javaText(isMulti ? "MULTI_STANDARDIZE" : "STANDARDIZE"), bigEndian(scalesLabels ? 1 : 0, 1));
  if (isMulti)
    bytes += bigEndian(signature.inputs.size(), 4) + bigEndian(scalesLabels ? signature.outputs.size() : -1, 4);
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    bytes += encodeStatistics(signature.inputs[i].scaling.value_or(data::Scaling()),
                              net.config().model.inputs.at(i).second.size, net.dataType());
  }
  for (size_t i = 0; scalesLabels && i < signature.outputs.size(); ++i) {
    bytes += encodeStatistics(signature.outputs[i].scaling.value_or(data::Scaling()), signature.outputs[i].size,
                              net.dataType());
  }
  return bytes;
}

}  // namespace dl4cpp::interop::dl4j
