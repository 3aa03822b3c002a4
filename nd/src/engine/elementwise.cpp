#include "engine/elementwise.h"

#include <algorithm>

#include "tensor/dispatch.h"

namespace dl4cpp::nd {

DataType computeTypeFor(const std::vector<DataType>& inputs, DataType output) {
  const auto numeric = std::ranges::find_if(inputs, [](DataType dtype) { return dtype != DataType::Bool; });
  return computeType(numeric == inputs.end() ? output : *numeric);
}

}  // namespace dl4cpp::nd
