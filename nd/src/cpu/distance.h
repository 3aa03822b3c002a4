#pragma once

#include <chrono>
#include <cstdint>

// Where two cores share no cache, as on different chiplets, writing a line that the other has read takes seven times as
// long as sending it straight to memory. Where they do share one, the cache is the quicker. Threads and virtual
// processors move, so this is watched as the program runs. It decides how values are stored, never what they are.
namespace dl4cpp::nd::cpu {

/// Records how long one cache line took to come from another thread.
void noteCrossing(std::chrono::nanoseconds time);

/// By the last few crossings.
bool coresAreApart();

/// Whether an array that other threads may read next is large enough to be sent past the caches when cores are apart.
bool isWorthStreaming(int64_t elements);

}  // namespace dl4cpp::nd::cpu
