#include <array>
#include <charconv>
#include <cmath>
#include <ostream>

#include "dl4cpp/core/text.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

constexpr int64_t kMaxElements = 1000;  ///< A larger tensor shows only the ends of each axis.
constexpr int64_t kShownAtEachEnd = 3;
constexpr size_t kColumnWidth = 10;
constexpr int kDecimals = 4;

/// Returns `0`, `1.5000`, or `1.25e-5` outside [1e-4, 1e4).
std::string formatReal(double value) {
  if (value == 0) return "0";
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  const bool isPlain = std::abs(value) >= 1e-4 && std::abs(value) < 1e4;
  const auto format = isPlain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> buffer{};
  std::string text(buffer.data(),
                   std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format, kDecimals).ptr);
  if (isPlain) return text;
  const size_t exponent = text.find('e');
  return str(text.substr(0, text.find_last_not_of("0.", exponent - 1) + 1), 'e', std::stoi(text.substr(exponent + 1)));
}

std::string formatString(std::string_view value) {
  std::string text = "\"";
  for (const char letter : value) {
    if (letter == '"' || letter == '\\' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

struct Printer {
  /// Appends the part of the tensor that `index` leads to.
  void print() {
    const int64_t depth = std::ssize(index);
    if (depth == tensor.rank()) return printElement();
    const int64_t size = tensor.dim(depth);
    const int64_t below = tensor.rank() - depth - 1;
    const std::string separator = below == 0 ? "," : ", " + std::string(below, '\n') + std::string(depth + 1, ' ');
    text += '[';
    for (int64_t i = 0; i < size; ++i) {
      if (i > 0) text += separator;
      if (tensor.size() > kMaxElements && i == kShownAtEachEnd && size > 2 * kShownAtEachEnd) {
        text += below == 0 ? "  ..." : " ..." + separator;
        i = size - kShownAtEachEnd;
      }
      index.push_back(i);
      print();
      index.pop_back();
    }
    text += ']';
  }

  void printElement() {
    const DataType dtype = tensor.dtype();
    if (dtype == DataType::String) {
      text += formatString(tensor.at<std::string>(index));
      return;
    }
    const std::string number = isFloating(dtype)         ? formatReal(tensor.at(index))
                               : isUnsigned(dtype)       ? str(tensor.at<uint64_t>(index))
                               : dtype == DataType::Bool ? str(tensor.at<bool>(index))
                                                         : str(tensor.at<int64_t>(index));
    if (tensor.size() > 1 && number.size() < kColumnWidth) text.append(kColumnWidth - number.size(), ' ');
    text += number;
  }

  const Tensor& tensor;
  std::vector<int64_t> index;
  std::string text;
};

}  // namespace

std::string toString(const Tensor& tensor) {
  if (!tensor.defined()) return "absent";
  if (tensor.isSymbolic()) return str("symbolic ", tensor.dtype(), tensor.shape());
  if (tensor.impl().items) return str("list ", *tensor.impl().items);
  if (tensor.size() == 0) return "[]";
  Printer printer{tensor};
  printer.print();
  return printer.text;
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) { return stream << toString(tensor); }
std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << str(shape); }

}  // namespace dl4cpp::nd
