#include "cpu/team.h"

#include <hwy/cache_control.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "cpu/parallel.h"

namespace dl4cpp::nd::cpu {
namespace {

/// After this many looks, a waiting thread offers its core to others.
constexpr int kPatience = 512;

thread_local Team* innermost = nullptr;

template <class Condition>
void spinUntil(Condition condition) {
  for (int looks = 1; !condition(); ++looks) looks % kPatience == 0 ? std::this_thread::yield() : hwy::Pause();
}

/// Where one task of each loop is posted. Whoever is first takes it, so no loop waits for a thread that is elsewhere.
struct alignas(128) Post {
  enum class State : uint8_t { Idle, Ready, Taken };

  bool is(State wanted) const { return state.load(std::memory_order_acquire) == wanted; }

  void tryToRun(int task) {
    State expected = State::Ready;
    if (!is(expected) || !state.compare_exchange_strong(expected, State::Taken)) return;
    try {
      call(body, task);
    } catch (...) {
      error = std::current_exception();
    }
    state.store(State::Idle, std::memory_order_release);
  }

  std::atomic<State> state = State::Idle;
  void (*call)(const void* body, int task) = nullptr;
  const void* body = nullptr;
  std::exception_ptr error;
};

}  // namespace

class Team::Members {
 public:
  explicit Members(int size) : posts_(size) {
    for (int number = 1; number < size; ++number) threads_.run([this, number] { serve(number); });
  }

  ~Members() {
    dismissed_ = true;
    threads_.wait();
  }

  Members(const Members&) = delete;
  Members& operator=(const Members&) = delete;

  int size() const { return static_cast<int>(posts_.size()); }

  void run(int tasks, void (*call)(const void* body, int task), const void* body) {
    for (int task = 0; task < tasks; ++task) {
      posts_[task].call = call;
      posts_[task].body = body;
      posts_[task].state.store(Post::State::Ready, std::memory_order_release);
    }
    for (int task = 0; task < tasks; ++task) posts_[task].tryToRun(task);
    std::exception_ptr error;
    for (int task = 0; task < tasks; ++task) {
      spinUntil([&] { return posts_[task].is(Post::State::Idle); });
      if (posts_[task].error) error = std::exchange(posts_[task].error, nullptr);
    }
    if (error) std::rethrow_exception(error);
  }

 private:
  /// Takes the task of its own number, whose data is still in its cache, and then any that are left.
  void serve(int number) {
    while (!dismissed_) {
      spinUntil([&] { return posts_[number].is(Post::State::Ready) || dismissed_; });
      posts_[number].tryToRun(number);
      for (int task = size() - 1; task > 0; --task) posts_[task].tryToRun(task);
    }
  }

  std::vector<Post> posts_;
  alignas(128) std::atomic<bool> dismissed_ = false;
  tbb::task_group threads_;
};

Team::Team() : outer_(std::exchange(innermost, this)) {}
Team::~Team() { innermost = outer_; }

Team* Team::current() { return innermost; }

void Team::run(int tasks, void (*call)(const void* body, int task), const void* body) {
  if (!members_ || members_->size() < tasks) {
    members_.reset();
    members_ = std::make_unique<Members>(std::max(tasks, availableThreads()));
  }
  members_->run(tasks, call, body);
}

}  // namespace dl4cpp::nd::cpu
