#pragma once

#include <cstdint>
#include <functional>

namespace dl4cpp::nd {

/// Calls `body(item)` for each item below `count`, on the threads that run ops. It is for items that each take long,
/// such as the decoding of an image. `body` must not throw.
void parallelForEach(int64_t count, const std::function<void(int64_t)>& body);

}  // namespace dl4cpp::nd
