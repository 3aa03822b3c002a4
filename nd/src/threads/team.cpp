#include "threads/team.h"

#include <hwy/cache_control.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "threads/handover.h"
#include "threads/parallel.h"

namespace dl4cpp::nd {
namespace {

/// After this many spins, a waiting thread offers its core to others.
constexpr int kSpinsBeforeYield = 512;

thread_local Team* innermost = nullptr;

template <class Condition>
void spinUntil(Condition condition) {
  for (int spins = 1; !condition(); ++spins) spins % kSpinsBeforeYield == 0 ? std::this_thread::yield() : hwy::Pause();
}

/// One task of each loop is posted here. Whoever is first takes it, so no loop waits for a thread that is elsewhere.
struct alignas(128) Mailbox {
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

class Team::Workers {
 public:
  explicit Workers(int size) : mailboxes_(size) {
    handover_.beforeSpawn();
    for (int number = 1; number < size; ++number) threads_.run([this, number] { serve(number); });
  }

  ~Workers() {
    stopping_ = true;
    threads_.wait();
    handover_.afterWait();
  }

  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  int size() const { return static_cast<int>(mailboxes_.size()); }

  void run(int tasks, void (*call)(const void* body, int task), const void* body) {
    for (int task = 0; task < tasks; ++task) {
      mailboxes_[task].call = call;
      mailboxes_[task].body = body;
      mailboxes_[task].state.store(Mailbox::State::Ready, std::memory_order_release);
    }
    for (int task = 0; task < tasks; ++task) mailboxes_[task].tryToRun(task);
    std::exception_ptr error;
    for (int task = 0; task < tasks; ++task) {
      spinUntil([&] { return mailboxes_[task].is(Mailbox::State::Idle); });
      if (mailboxes_[task].error) error = std::exchange(mailboxes_[task].error, nullptr);
    }
    if (error) std::rethrow_exception(error);
  }

 private:
  /// Takes the task of its own number, whose data is still in its cache, and then any that are left.
  void serve(int number) {
    handover_.atTaskStart();
    while (!stopping_) {
      spinUntil([&] { return mailboxes_[number].is(Mailbox::State::Ready) || stopping_; });
      mailboxes_[number].tryToRun(number);
      for (int task = size() - 1; task > 0; --task) mailboxes_[task].tryToRun(task);
    }
    handover_.atTaskEnd();
  }

  std::vector<Mailbox> mailboxes_;
  alignas(128) std::atomic<bool> stopping_ = false;
  Handover handover_;
  /// The threads come even if a group of the caller's has been cancelled.
  tbb::task_group_context context_{tbb::task_group_context::isolated};
  tbb::task_group threads_{context_};
};

Team::Team() : outer_(std::exchange(innermost, this)) {}
Team::~Team() { innermost = outer_; }

Team* Team::current() { return innermost; }

void Team::run(int tasks, void (*call)(const void* body, int task), const void* body) {
  if (!workers_ || workers_->size() < tasks) {
    workers_.reset();
    workers_ = std::make_unique<Workers>(std::max(tasks, availableThreads()));
  }
  workers_->run(tasks, call, body);
}

}  // namespace dl4cpp::nd
