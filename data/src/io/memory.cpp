#include "io/memory.h"

#include <cmath>

namespace dl4cpp::data {

void requireMemory(double bytes, const DataPlace& source, std::string_view advice) {
  const double limit = static_cast<double>(memoryLimit()) / 2;
  if (bytes <= limit) return;
  throw source.error<UnsupportedError>("it needs ", std::llround(bytes / 1e6), " MB of memory, and data may take ",
                                       std::llround(limit / 1e6), " MB here. ", advice);
}

}  // namespace dl4cpp::data
