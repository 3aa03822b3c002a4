#include "io/memory.h"

#include <cmath>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::data {

void requireMemory(double bytes, std::string_view source, std::string_view advice) {
  const double most = static_cast<double>(memoryLimit()) / 2;
  if (bytes <= most) return;
  throw UnsupportedError(str(source, ": needs ", std::llround(bytes / 1e6), " MB of memory, and data may take ",
                             std::llround(most / 1e6), " MB here. ", advice));
}

}  // namespace dl4cpp::data
