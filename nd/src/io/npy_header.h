#pragma once

#include <istream>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// This is what an npy file says about the elements that follow.
struct NpyHeader {
  DataType dtype = DataType::Float32;
  int64_t itemBytes = 0;
  bool isUtf32 = false;  ///< Strings are otherwise bytes.
  bool isSwapped = false;
  Order order = Order::C;
  Shape shape;
  int64_t start = 0;  ///< This is the first element's place in the file.
};

/// Reads up to the first element.
NpyHeader readNpyHeader(std::istream& stream);

/// Returns the header of row-major elements in this machine's byte order.
std::string encodeNpyHeader(DataType dtype, int64_t itemBytes, const Shape& shape);

}  // namespace dl4cpp::nd
