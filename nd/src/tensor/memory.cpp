#include "tensor/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/memory.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/execution.h"

namespace dl4cpp::nd {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
constexpr int64_t kMegabyte = 1'000'000;

std::atomic<int64_t> allocations = 0;

}  // namespace

std::shared_ptr<std::byte> allocateFromSystem(int64_t bytes) {
  // Huge pages spare a large buffer most of its page faults and TLB misses.
  const bool huge = bytes >= kHugePage;
  void* memory = nullptr;
  if ((huge && bytes > memoryLimit()) ||
      posix_memalign(&memory, huge ? kHugePage : kAlignment, aligned(std::max<int64_t>(bytes, 1))) != 0) {
    throw InputError(
        str("cannot allocate ", bytes / kMegabyte, " MB; this process has ", memoryLimit() / kMegabyte, " MB in all"));
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  allocations.fetch_add(1, std::memory_order_relaxed);
  return {static_cast<std::byte*>(memory), std::free};
}

int64_t allocationCount() { return allocations; }

}  // namespace dl4cpp::nd
