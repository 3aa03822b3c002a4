#pragma once

#include <cstdint>

namespace dl4cpp {

/// The bytes that this process may use in all: the machine's memory, or less in a container or under `ulimit`.
int64_t memoryLimit();

}  // namespace dl4cpp
