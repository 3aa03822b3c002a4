#pragma once

#include <random>

#include "nd/agreement.h"
#include "nd/vector_widths.h"

namespace dl4cpp::nd::test {

/// Compares float32 with float64, at each vector width and on several thread counts.
inline void expectAgreement(const std::string& name, const std::vector<Shape>& shapes, const Computation& computation) {
  SCOPED_TRACE(name);
  const Agreement agreement(shapes, computation);
  atEachVectorWidth([&](int64_t) {
    for (const int threads : {1, 2, 3, 8}) agreement.check(threads);
  });
}

/// As `expectAgreement`, and `count` different kernels have to have `method` in their names.
inline void expectMethod(const std::string& method, int64_t count, const std::vector<Shape>& shapes,
                         const Computation& computation) {
  const Agreement agreement(shapes, computation);
  const auto hasIt = [&](const std::string& kernel) { return kernel.find(method) != std::string::npos; };
  atEachVectorWidth([&](int64_t) {
    for (const int threads : {1, 3, 8})
      EXPECT_EQ(std::ranges::count_if(agreement.check(threads), hasIt), count) << method << str(shapes);
  });
}

/// Draws whole numbers from `low` to `high`. Each test has its own, so that its shapes do not depend on other tests.
class Draw {
 public:
  int64_t operator()(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }

 private:
  std::mt19937 engine_{1};  // NOLINT(bugprone-random-generator-seed)
};

}  // namespace dl4cpp::nd::test
