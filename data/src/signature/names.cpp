#include "signature/names.h"

#include "dl4cpp/core/text.h"
#include "io/unicode.h"

namespace dl4cpp::data {

NameIndex::NameIndex(const std::vector<std::string>& names) {
  for (const std::string& name : names) add(name);
}

void NameIndex::add(const std::string& name) {
  exact_.emplace(name, size_);
  if (const auto [entry, isNew] = loose_.emplace(looseKey(name), size_); !isNew) entry->second = -1;
  ++size_;
}

int64_t NameIndex::find(const std::string& name) const {
  if (const auto entry = exact_.find(name); entry != exact_.end()) return entry->second;
  const auto entry = loose_.find(looseKey(name));
  return entry != loose_.end() ? entry->second : -1;
}

std::string looseKey(std::string_view name) {
  std::string key = folded(name);
  if (key.ends_with('.')) key.pop_back();
  return key;
}

std::vector<std::string> numberedNames(int64_t count) {
  std::vector<std::string> names(count);
  for (int64_t i = 0; i < count; ++i) names[i] = str(i);
  return names;
}

std::string someOf(const std::vector<std::string>& names) {
  constexpr size_t kShown = 12;
  if (names.size() <= kShown) return join(names);
  return join({names.begin(), names.begin() + kShown}) + ", ...";
}

}  // namespace dl4cpp::data
