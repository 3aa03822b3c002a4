#include "dl4cpp/nd/internal/parallel_for.h"

#include "threads/parallel.h"

namespace dl4cpp::nd {

void parallelForEach(int64_t count, const std::function<void(int64_t)>& body) {
  parallelItems(threadsFor(count, kWorkPerThread), count, [&](int, int64_t item) { body(item); });
}

}  // namespace dl4cpp::nd
