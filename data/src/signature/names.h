#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace dl4cpp::data {

inline constexpr size_t kMaxClasses = 1 << 18;

/// Finds names in a list: as they are, or else ignoring case, spaces and a final full stop where only one would match.
class NameIndex {
 public:
  NameIndex() = default;
  explicit NameIndex(const std::vector<std::string>& names);

  void add(const std::string& name);
  /// Returns -1 for a name that is not there.
  int64_t find(const std::string& name) const;

 private:
  std::unordered_map<std::string, int64_t> exact_;
  std::unordered_map<std::string, int64_t> loose_;
  int64_t size_ = 0;
};

/// Returns the key that two spellings of one name share.
std::string looseKey(std::string_view name);

/// Returns `0`, `1`, and so on.
std::vector<std::string> numberedNames(int64_t count);

/// Joins the first dozen names, for a message.
std::string someOf(const std::vector<std::string>& names);

}  // namespace dl4cpp::data
