#pragma once

#include <algorithm>
#include <cstdint>

namespace dl4cpp::nd {

/// Below about this many simple element operations, waking another thread does not pay.
inline constexpr int64_t kWorkPerThread = 32768;

constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t multiple) { return ceilDiv(a, multiple) * multiple; }

/// Returns how many threads a kernel may use now, which is 1 inside another parallel loop.
int availableThreads();

/// Returns how many threads to give `count` items that cost `work` each.
inline int threadsFor(int64_t count, int64_t work) {
  const double worthwhile = static_cast<double>(count) * static_cast<double>(work) / kWorkPerThread;
  const int64_t maxThreads = std::min<int64_t>(availableThreads(), count);
  return static_cast<int>(std::max(1.0, std::min(worthwhile, static_cast<double>(maxThreads))));
}

void runTasks(int tasks, void (*call)(const void* body, int task), const void* body);

/// Runs `call(body)`, during which this thread takes on no TBB task of its caller's while it waits for its own. One
/// might call back into a network whose lock is held, or run in our floating-point mode.
void runIsolated(void (*call)(const void* body), const void* body);

template <class Body>
void isolated(const Body& body) {
  runIsolated([](const void* erased) { (*static_cast<const Body*>(erased))(); }, &body);
}

/// Calls `body(task)` for each task below `tasks`, in parallel. Tasks must not wait for one another.
template <class Body>
void parallelTasks(int tasks, const Body& body) {
  if (tasks == 1) return body(0);
  runTasks(tasks, [](const void* erased, int task) { (*static_cast<const Body*>(erased))(task); }, &body);
}

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }

  /// These return at most `count` items from the front, and the items from `start` on.
  Range first(int64_t count) const { return {begin, std::min(begin + count, end)}; }
  Range from(int64_t start) const { return {std::min(start, end), end}; }
};

/// Returns chunk `index` of [0, count), when that is cut into `chunks` nearly equal ones.
constexpr Range chunkOf(int64_t count, int64_t index, int64_t chunks) {
  const auto boundary = [&](int64_t part) { return count / chunks * part + std::min(part, count % chunks); };
  return {boundary(index), boundary(index + 1)};
}

// Cores differ in speed, and from moment to moment. So in the loops below a task goes through its own items in order
// and then steals from the others. Where the work is cut is fixed, but no result may depend on which task has a chunk.

void runItems(int tasks, int64_t count, void (*call)(const void* body, int task, int64_t item), const void* body);

/// Calls `body(task, item)` for each item below `count`.
template <class Body>
void parallelItems(int tasks, int64_t count, const Body& body) {
  const auto call = [](const void* erased, int task, int64_t item) { (*static_cast<const Body*>(erased))(task, item); };
  runItems(tasks, count, call, &body);
}

inline constexpr int64_t kMaxChunksEach = 8;

/// Returns into how many chunks to cut `count` items that cost `work` each.
int64_t chunkCount(int tasks, int64_t count, int64_t work);

/// Calls `body(task, range)` on ranges that cover [0, count), where one item costs `work`.
template <class Body>
void parallelRanges(int tasks, int64_t count, int64_t work, const Body& body) {
  if (tasks == 1) return body(0, Range{0, count});
  const int64_t chunks = chunkCount(tasks, count, work);
  parallelItems(tasks, chunks, [&](int task, int64_t chunk) { body(task, chunkOf(count, chunk, chunks)); });
}

/// Does the same with as many tasks as pay, for a `body(begin, end)` that needs no memory of its own.
template <class Body>
void parallelFor(int64_t count, int64_t work, const Body& body) {
  parallelRanges(threadsFor(count, work), count, work, [&](int, Range range) { body(range.begin, range.end); });
}

/// Treats denormal floats as zero, on this thread and in the loops that it starts, until the scope ends. Decaying
/// gradients and moments drift into that range, where arithmetic is many times slower.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  uint64_t outer_;
};

}  // namespace dl4cpp::nd
