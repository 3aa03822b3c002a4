#include "tensor/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/memory.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/execution.h"

namespace dl4cpp::nd {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;

/// The most freed memory that is kept for reuse. Keeping any would hide its misuse from the address sanitizer.
#ifdef __SANITIZE_ADDRESS__
constexpr int64_t kMaxSpareBytes = 0;
#else
constexpr int64_t kMaxSpareBytes = int64_t{256} << 20;
#endif

std::atomic<int64_t> allocations = 0;

/// The bytes of the large buffers that are in use.
std::atomic<int64_t> held = 0;

[[noreturn]] void refuse(int64_t bytes) {
  const auto size = [](int64_t count) { return byteSize(static_cast<double>(count)); };
  const int64_t others = held;
  throw InputError(str(
      "cannot allocate ", size(bytes), others > 0 ? str(", which with other tensors makes ", size(bytes + others)) : "",
      ". This process has ", size(memoryLimit()), " of memory, for the program too. Try a smaller batch or network."));
}

std::byte* takeAligned(int64_t alignment, int64_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes) != 0) refuse(bytes);
  return static_cast<std::byte*>(memory);
}

/// Buffers of huge pages. The system clears each page that it hands out, which takes as long as a simple op does, so
/// the last few to be freed wait here for the next tensor of their size.
class HugeBuffers {
 public:
  /// Never destroyed, since a static tensor may outlive it.
  static HugeBuffers& instance() {
    static auto* const kInstance = new HugeBuffers;
    return *kInstance;
  }

  std::byte* take(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = std::ranges::find(spare_, bytes, &Spare::bytes); found != spare_.end()) {
      std::byte* memory = found->memory;
      spareBytes_ -= bytes;
      spare_.erase(found);
      return memory;
    }
    shrinkTo(spareBytes_ - bytes);  // So that spare buffers do not raise the peak.
    std::byte* memory = takeAligned(kHugePage, bytes);
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
  }

  void giveBack(std::byte* memory, int64_t bytes) {
    if (bytes > capacity_) return std::free(memory);
    const std::scoped_lock lock(mutex_);
    spare_.push_front({memory, bytes});
    spareBytes_ += bytes;
    shrinkTo(capacity_);
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    shrinkTo(0);
  }

 private:
  struct Spare {
    std::byte* memory;
    int64_t bytes;
  };

  void shrinkTo(int64_t bytes) {
    for (; spareBytes_ > std::max<int64_t>(bytes, 0); spare_.pop_back()) {
      spareBytes_ -= spare_.back().bytes;
      std::free(spare_.back().memory);
    }
  }

  std::mutex mutex_;
  std::deque<Spare> spare_;  ///< The newest first.
  int64_t spareBytes_ = 0;
  int64_t capacity_ = std::min(kMaxSpareBytes, memoryLimit() / 16);
};

}  // namespace

std::shared_ptr<std::byte> allocateFromSystem(int64_t bytes) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  if (bytes < kHugePage) return {takeAligned(kAlignment, aligned(std::max<int64_t>(bytes, 1))), std::free};
  // The system would promise more than it has, and then end the process without a word.
  if (bytes > memoryLimit() - held) refuse(bytes);
  std::byte* memory = HugeBuffers::instance().take(aligned(bytes));
  held += bytes;
  return {memory, [bytes](std::byte* freed) {
            held -= bytes;
            HugeBuffers::instance().giveBack(freed, aligned(bytes));
          }};
}

void releaseSpareMemory() { HugeBuffers::instance().clear(); }

int64_t allocationCount() { return allocations; }

}  // namespace dl4cpp::nd
