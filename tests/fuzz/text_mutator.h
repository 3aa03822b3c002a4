#pragma once

#include <random>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace dl4cpp::fuzz {

/// Changes JSON, flow-style YAML or protobuf text in ways that mostly keep it well formed. A change of random bytes
/// seldom gets past the parser.
class TextMutator {
 public:
  /// The keys and values that it puts in come from `examples`.
  explicit TextMutator(std::vector<std::string> examples);
  TextMutator(const TextMutator&) = delete;
  TextMutator& operator=(const TextMutator&) = delete;

  std::string mutate(std::string_view text, unsigned seed);

  /// `key: value`, as views of one text.
  struct Entry {
    std::string_view key;
    std::string_view value;
    std::string_view whole;
  };

 private:
  template <class List>
  const auto& pick(const List& list) {
    return list[random_() % list.size()];
  }

  std::string changeNumber(std::string_view text);
  std::string changeItem(std::string_view text);
  std::string changeEntry(std::string_view text);

  std::vector<std::string> examples_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, std::vector<size_t>> byKey_;  ///< Only the first of those that are the same.
  std::unordered_map<std::string_view, std::vector<size_t>> byWhole_;
  std::minstd_rand random_;
};

}  // namespace dl4cpp::fuzz
