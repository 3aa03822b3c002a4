#include "threads/parallel.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <vector>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/op.h"
#include "threads/handover.h"
#include "threads/team.h"

namespace dl4cpp::nd {
namespace {

constexpr int kMaxThreads = 1024;

std::atomic<int> processThreads = 0;
thread_local bool insideTask = false;

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // These are the flush-to-zero and denormals-are-zero bits.
uint64_t floatMode() { return __builtin_ia32_stmxcsr(); }
void setFloatMode(uint64_t mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = 1 << 24;
uint64_t floatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void setFloatMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr uint64_t kFlushBits = 0;
uint64_t floatMode() { return 0; }
void setFloatMode(uint64_t) {}
#endif

/// Runs a task in the floating-point mode of the thread that started the loop, whichever thread takes it.
class TaskScope {
 public:
  explicit TaskScope(uint64_t mode) {
    insideTask = true;
    setFloatMode(mode);
  }
  ~TaskScope() {
    insideTask = wasInside_;
    setFloatMode(outerMode_);
  }
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;

 private:
  bool wasInside_ = insideTask;
  uint64_t outerMode_ = floatMode();
};

/// A task takes its items from the front of its queue, and others steal from the back. So from loop to loop the same
/// items tend to go to the same core, whose cache holds their data.
struct alignas(128) WorkQueue {
  void assign(Range items) {
    next = items.begin;
    end.store(items.end, std::memory_order_relaxed);
    left.store(items.size(), std::memory_order_relaxed);
  }

  /// Returns whether the caller may take one more item.
  bool claim() { return left.load(std::memory_order_relaxed) > 0 && left.fetch_sub(1, std::memory_order_relaxed) > 0; }

  int64_t next = 0;
  std::atomic<int64_t> end;
  std::atomic<int64_t> left;
};

/// This is the body of a TBB loop. It reads nothing before the handover.
template <class Task>
struct TbbLoop {
  void operator()(int index) const {
    handover.atTaskStart();
    task(index);
    handover.atTaskEnd();
  }

  const Task& task;
  Handover handover;
};

}  // namespace

int threadCount() {
  static const int kCores = tbb::info::default_concurrency();
  const int chosen = processThreads;
  return chosen > 0 ? chosen : kCores;
}

void setThreadCount(int threads) {
  require(threads >= 1 && threads <= kMaxThreads, "the number of threads must be from 1 to ", kMaxThreads, ", not ",
          threads);
  processThreads = threads;
}

int availableThreads() {
  if (insideTask) return 1;
  return executionConfig().threads > 0 ? std::min(executionConfig().threads, kMaxThreads) : threadCount();
}

void runTasks(int tasks, void (*call)(const void* body, int task), const void* body) {
  const uint64_t mode = floatMode();
  const auto runTask = [&](int task) {
    const TaskScope scope(mode);
    call(body, task);
  };
  if (Team* team = insideTask ? nullptr : Team::current()) {
    using Task = decltype(runTask);
    return team->run(tasks, [](const void* erased, int task) { (*static_cast<Task*>(erased))(task); }, &runTask);
  }
  const TbbLoop<decltype(runTask)> loop{runTask};
  loop.handover.beforeSpawn();
  // TBB skips a loop whose context is bound to a group of the caller's that has been cancelled.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  // The static partitioner sends task i to the same thread each time, where its data is still in cache.
  isolated([&] { tbb::parallel_for(0, tasks, loop, tbb::static_partitioner(), context); });
  loop.handover.afterWait();
}

int64_t chunkCount(int tasks, int64_t count, int64_t work) {
  const double worthwhile = static_cast<double>(count) * static_cast<double>(work) / kWorkPerThread / tasks;
  const auto each = static_cast<int64_t>(std::clamp(worthwhile, 1.0, double{kMaxChunksEach}));
  return tasks == 1 ? 1 : tasks * std::clamp<int64_t>(count / tasks, 1, each);
}

void runItems(int tasks, int64_t count, void (*call)(const void* body, int task, int64_t item), const void* body) {
  if (count == tasks) return parallelTasks(tasks, [=](int task) { call(body, task, task); });
  if (tasks == 1 || insideTask) {
    for (int64_t item = 0; item < count; ++item) call(body, 0, item);
    return;
  }
  thread_local std::vector<WorkQueue> storage;
  if (std::ssize(storage) < tasks) storage = std::vector<WorkQueue>(tasks);
  WorkQueue* queues = storage.data();
  for (int task = 0; task < tasks; ++task) queues[task].assign(chunkOf(count, task, tasks));
  parallelTasks(tasks, [=](int task) {
    for (WorkQueue& own = queues[task]; own.claim();) call(body, task, own.next++);
    for (int turn = 1; turn < tasks; ++turn) {
      for (WorkQueue& other = queues[(task + turn) % tasks]; other.claim();) call(body, task, --other.end);
    }
  });
}

void runIsolated(void (*call)(const void* body), const void* body) {
  tbb::this_task_arena::isolate([&] { call(body); });
}

FlushDenormals::FlushDenormals() : outer_(floatMode()) { setFloatMode(outer_ | kFlushBits); }
FlushDenormals::~FlushDenormals() { setFloatMode(outer_); }

}  // namespace dl4cpp::nd
