#pragma once

#include <map>
#include <string>
#include <vector>

namespace dl4cpp::interop::mapping {

/// Gathers all that a graph needs and dl4cpp lacks, for one error.
class Unsupported {
 public:
  void add(const std::string& thing, const std::string& node) { nodes_[thing].push_back(node); }
  /// Throws an UnsupportedError with a line for each thing, and then the `advice`.
  void throwIfAny(std::string_view advice = {}) const;

 private:
  std::map<std::string, std::vector<std::string>> nodes_;
};

}  // namespace dl4cpp::interop::mapping
