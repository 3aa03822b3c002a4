#pragma once

#include <hwy/base.h>

#if HWY_IS_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace dl4cpp::nd {

/// TBB orders what a thread does before it spawns a task, the task, and what follows the wait for it. Its library is
/// not instrumented, so ThreadSanitizer has to be told of that order. In other builds this does nothing.
///
/// Starts and ends are released at different addresses, so that a race between two tasks still shows.
class Handover {
 public:
  void beforeSpawn() const { release(&start_); }
  void atTaskStart() const { acquire(&start_); }
  void atTaskEnd() const { release(&end_); }
  void afterWait() const { acquire(&end_); }

 private:
#if HWY_IS_TSAN
  static void release(char* address) { __tsan_release(address); }
  static void acquire(char* address) { __tsan_acquire(address); }
#else
  static void release(char* /*address*/) {}
  static void acquire(char* /*address*/) {}
#endif

  mutable char start_ = 0;
  mutable char end_ = 0;
};

}  // namespace dl4cpp::nd
