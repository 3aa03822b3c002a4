#pragma once

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::eval {

inline void requireAtLeast(std::string_view option, int64_t value, int64_t minimum) {
  if (value < minimum) throw InputError(str("evaluation: ", option, " must be at least ", minimum, ", but is ", value));
}

inline void requirePositiveClass(int64_t index) {
  if (index != 0 && index != 1) throw InputError(str("evaluation: positive must be 0 or 1, but is ", index));
}

}  // namespace dl4cpp::eval
