#pragma once

#include <memory>

namespace dl4cpp::nd {

/// Until the scope ends, the threads that this one's parallel loops use stay with it from one loop to the next. A loop
/// then starts in the time that one cache line takes to cross, which matters to the many short loops of a plan.
class Team {
 public:
  Team();
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Returns the innermost team on this thread, or null.
  static Team* current();

  /// Calls `call(body, task)` for each task below `tasks`, on the team's threads.
  void run(int tasks, void (*call)(const void* body, int task), const void* body);

 private:
  class Workers;

  Team* outer_;
  std::unique_ptr<Workers> workers_;  ///< They are started for the first loop.
};

}  // namespace dl4cpp::nd
