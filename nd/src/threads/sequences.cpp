#include "threads/sequences.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace dl4cpp::nd {
namespace {

/// With fewer sequences than this a step's time goes on reading the weights, so halving them gains nothing.
constexpr int64_t kMinToHalve = 8;
constexpr int64_t kMinStepsToSteal = 2;

/// These sequences take this step next.
struct Work {
  Range sequences{0, 0};
  int64_t step = 0;
};

/// This holds the work that one task has left.
class alignas(128) SequenceQueue {
 public:
  void assign(Work work) {
    const std::scoped_lock lock(mutex_);
    work_ = work;
  }

  /// Gives the owner its next step, after which it calls `finish`.
  std::optional<Work> start(int64_t steps) {
    const std::scoped_lock lock(mutex_);
    if (work_.step >= steps) return std::nullopt;
    ++started_;
    return Work{work_.sequences, work_.step++};
  }

  void finish() { finished_.fetch_add(1, std::memory_order_release); }

  /// Gives another task half of the sequences. It waits only for a step that is already running.
  std::optional<Work> stealHalf(int64_t steps) {
    std::unique_lock lock(mutex_);
    Range& own = work_.sequences;
    if (own.size() < kMinToHalve || steps - work_.step < kMinStepsToSteal) return std::nullopt;
    const Work taken{own.from(own.begin + own.size() / 2), work_.step};
    own.end = taken.sequences.begin;
    const int64_t started = started_;
    lock.unlock();
    while (finished_.load(std::memory_order_acquire) < started) std::this_thread::yield();
    return taken;
  }

 private:
  std::mutex mutex_;
  Work work_;
  int64_t started_ = 0;
  std::atomic<int64_t> finished_ = 0;
};

}  // namespace

void runSequences(int tasks, int64_t count, int64_t steps,
                  void (*call)(const void* body, int task, Range sequences, int64_t step), const void* body) {
  thread_local std::vector<SequenceQueue> storage;
  if (std::ssize(storage) < tasks) storage = std::vector<SequenceQueue>(tasks);
  SequenceQueue* queues = storage.data();
  for (int task = 0; task < tasks; ++task) queues[task].assign({chunkOf(count, task, tasks)});

  parallelTasks(tasks, [=](int task) {
    SequenceQueue& own = queues[task];
    for (int other = 1;;) {
      for (; const std::optional<Work> work = own.start(steps); own.finish()) {
        call(body, task, work->sequences, work->step);
      }
      if (other == tasks) return;
      if (const std::optional<Work> half = queues[(task + other) % tasks].stealHalf(steps)) {
        own.assign(*half);
      } else {
        ++other;
      }
    }
  });
}

}  // namespace dl4cpp::nd
