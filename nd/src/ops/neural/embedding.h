#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace dl4cpp::nd {

/// Throws unless a table of `size` rows has all of these.
void requireRows(std::span<const int64_t> rows, int64_t size);

/// Does what `putRows` does, to a table of `size` rows in memory.
void copyIntoRows(std::byte* table, int64_t size, int64_t rowBytes, std::span<const int64_t> rows,
                  const std::byte* values);

}  // namespace dl4cpp::nd
