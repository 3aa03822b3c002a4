#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dl4cpp {

namespace detail {

void appendNumber(std::string& text, int64_t value);
void appendNumber(std::string& text, uint64_t value);
void appendNumber(std::string& text, float value);
void appendNumber(std::string& text, double value);

template <class T>
void append(std::string& text, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    text += value ? "true" : "false";
  } else if constexpr (std::is_same_v<T, char> || std::is_convertible_v<const T&, std::string_view>) {
    text += value;
  } else if constexpr (std::is_floating_point_v<T>) {
    appendNumber(text, value);
  } else if constexpr (std::is_integral_v<T>) {
    appendNumber(text, static_cast<std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>(value));
  } else if constexpr (requires { toString(value); }) {
    text += toString(value);
  } else if constexpr (requires { value.string(); }) {
    text += value.string();
  } else {
    text += '[';
    const char* separator = "";
    for (const auto& item : value) {
      text += separator;
      append(text, item);
      separator = ", ";
    }
    text += ']';
  }
}

}  // namespace detail

/// The parts as one string. Takes text, numbers (in the shortest form that reads back the same, in any locale), paths,
/// anything with a `toString`, and ranges of these, which appear as `[a, b]`.
template <class... Parts>
std::string str(const Parts&... parts) {
  std::string text;
  (detail::append(text, parts), ...);
  return text;
}

/// `text` between double quotes.
std::string quote(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// A message such as `unknown key "n_otu". Did you mean "n_out"?`
std::string unknownName(std::string_view kind, std::string_view name, const std::vector<std::string>& known);

}  // namespace dl4cpp
