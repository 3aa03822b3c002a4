#include "dl4cpp/core/internal/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace dl4cpp {
namespace {

/// The least of `bytes` and the limits of this process's control groups and those above them, which is where
/// containers, systemd and Slurm put theirs.
uint64_t withinControlGroups(uint64_t bytes) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // number:controllers:path
    const bool isUnified = line.starts_with("0::");
    const size_t start = line.find(":/");
    if (start == std::string::npos || (!isUnified && line.find(":memory:") == std::string::npos)) continue;
    const std::string root = isUnified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    const std::string file = isUnified ? "/memory.max" : "/memory.limit_in_bytes";
    for (std::string path = line.substr(start + 1) + '/'; !path.empty();) {
      path.resize(path.rfind('/'));
      if (uint64_t limit = 0; std::ifstream(root + path + file) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace

int64_t memoryLimit() {
  static const uint64_t kMachine = withinControlGroups(static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) *
                                                       static_cast<uint64_t>(sysconf(_SC_PAGESIZE)));
  uint64_t bytes = kMachine;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min<uint64_t>(bytes, limit.rlim_cur);
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace dl4cpp
