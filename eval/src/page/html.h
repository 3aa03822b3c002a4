#pragma once

#include <concepts>

#include "report/tables.h"

namespace dl4cpp::eval {

/// Markup in which users' text cannot become a tag: C strings are taken as markup, and a std::string is escaped.
class Html {
 public:
  Html() = default;
  template <class... Parts>
  explicit Html(const Parts&... parts) {
    add(parts...);
  }

  template <class... Parts>
  Html& add(const Parts&... parts) {
    (append(parts), ...);
    return *this;
  }

  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  void append(const char* markup) { markup_ += markup; }
  void append(const Html& html) { markup_ += html.markup_; }
  void append(const std::string& text);
  void append(std::integral auto number) { markup_ += str(number); }  // For a fraction, see report/format.h.

  std::string markup_;
};

/// A titled box, or nothing if `body` is empty.
Html card(const std::string& title, const std::string& note, const Html& body);

/// Cards side by side where there is room.
Html columns(const Html& cards);

/// A table that `sorts` does so by a column when its heading is clicked.
Html tableOf(const Table& table, bool sorts = true);

/// `image` holds bytes, as [channels, height, width].
Html imageOf(const nd::Tensor& image);

/// Returns a whole page. One that `reloads` does so every few seconds.
std::string pageOf(const std::string& title, const std::vector<std::pair<std::string, std::string>>& facts,
                   const Html& body, bool reloads = false);

}  // namespace dl4cpp::eval
