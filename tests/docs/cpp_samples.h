#pragma once

#include <vector>

namespace dl4cpp::test {

struct CppSample {
  const char* place;  ///< Such as `docs/networks.md:6`.
  void (*run)();
};

/// Those that take nothing as given. gather_samples.cmake writes the list.
extern const std::vector<CppSample> kCppSamples;

}  // namespace dl4cpp::test
