#pragma once

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::eval {

inline void requireAtLeast(std::string_view option, int64_t value, int64_t least) {
  if (value < least) throw InputError(str("evaluation: ", option, " must be at least ", least, ", but is ", value));
}

}  // namespace dl4cpp::eval
