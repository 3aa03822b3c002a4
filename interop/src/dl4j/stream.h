#pragma once

#include <string>
#include <string_view>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::interop::dl4j {

/// Reads what a Java DataOutputStream wrote: big-endian numbers, counted strings and ND4J arrays.
class Stream {
 public:
  /// `name` starts every error message. The bytes must outlive the stream.
  Stream(std::string name, std::string_view bytes) : name_(std::move(name)), rest_(bytes) {}

  bool boolean() { return integer(1) != 0; }
  int32_t int32() { return static_cast<int32_t>(integer(4)); }
  double float64();
  std::string text();
  /// Reads an array that `Nd4j.write` wrote. Sizes are checked against the bytes that are left before anything is
  /// allocated.
  nd::Tensor array();

  [[noreturn]] void fail(const std::string& problem) const;

 private:
  std::string_view take(size_t count);
  uint64_t integer(size_t bytes);
  nd::Tensor buffer();

  std::string name_;
  std::string_view rest_;
};

}  // namespace dl4cpp::interop::dl4j
