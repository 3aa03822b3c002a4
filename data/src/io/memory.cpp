#include "io/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::data {

double usableMemory() {
  static const double kInstalled = [] {
    double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (double limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
    }
    return bytes;
  }();
  double bytes = kInstalled;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

void requireMemory(double bytes, std::string_view source, std::string_view advice) {
  const double most = usableMemory() / 2;
  if (bytes <= most) return;
  throw UnsupportedError(str(source, ": needs ", std::llround(bytes / 1e6), " MB of memory, and data may take ",
                             std::llround(most / 1e6), " MB here. ", advice));
}

}  // namespace dl4cpp::data
