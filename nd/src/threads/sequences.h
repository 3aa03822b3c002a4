#pragma once

#include "threads/parallel.h"

namespace dl4cpp::nd {

void runSequences(int tasks, int64_t count, int64_t steps,
                  void (*call)(const void* body, int task, Range sequences, int64_t step), const void* body);

/// Takes `count` sequences through their steps in order, by calls of `body(task, some sequences, step)`, which must not
/// throw. Each task starts with an equal part, and on finishing steals half of another's for the steps that are
/// left. No sequence's result may depend on which others it goes with.
template <class Body>
void parallelSequences(int tasks, int64_t count, int64_t steps, const Body& body) {
  const auto call = [](const void* erased, int task, Range sequences, int64_t step) {
    (*static_cast<const Body*>(erased))(task, sequences, step);
  };
  runSequences(tasks, count, steps, call, &body);
}

}  // namespace dl4cpp::nd
