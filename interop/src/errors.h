#pragma once

#include "dl4cpp/core/internal/placing.h"

namespace dl4cpp::interop {

/// What `test` says of a file, or false if that cannot be read.
template <class Test>
bool recognises(const Test& test) {
  try {
    return test();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace dl4cpp::interop
