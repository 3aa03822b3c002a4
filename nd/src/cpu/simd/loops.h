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

}  // namespace dl4cpp::nd::cpu::simd
