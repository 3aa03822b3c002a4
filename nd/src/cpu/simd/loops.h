#pragma once

#include <string_view>

#include "dl4cpp/nd/dtype.h"

namespace dl4cpp::nd::cpu::simd {

using Loop = void (*)(const void* a, const void* b, const void* c, void* out, int64_t count);

/// The vectorised float32 loop of an elementwise op, or null.
Loop findLoop(std::string_view op);

void convert(const float* from, bool* to, int64_t count);
void convert(const float* from, Float16* to, int64_t count);
void convert(const Float16* from, float* to, int64_t count);

void fill(float* to, int64_t count, float value);

/// to += factor from
void addScaled(const float* from, float factor, float* to, int64_t count);

/// Lists the positions of the values that are not zero, and returns how many there are.
int64_t findNonzeros(const float* x, int64_t count, int32_t* positions);

/// Writes 1 where the top 53 bits of a word of `SplitMix` are below the threshold, and 0 elsewhere.
void bernoulli(uint64_t state, uint64_t threshold, float* to, int64_t count);

}  // namespace dl4cpp::nd::cpu::simd
