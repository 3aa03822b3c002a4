#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "config/json_string.h"
#include "config/tree_builder.h"
#include "dl4cpp/core/error.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/memory.h"
#include "dl4cpp/core/internal/saved_json.h"

namespace dl4cpp {
namespace {

/// Tells how far the parser has read, which its events do not.
class Cursor : public std::stringbuf {
 public:
  using std::stringbuf::stringbuf;
  size_t offset() const { return gptr() - eback(); }
};

class JsonEvents : public nlohmann::json::json_sax_t {
 public:
  JsonEvents(TreeBuilder& tree, std::string_view text, const Cursor& cursor)
      : tree_(tree), text_(text), cursor_(cursor) {}

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool key(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Node::map()); }
  bool start_array(size_t /*size*/) override { return open(Node::list()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::json::exception& error) override {
    // The library's message starts with an error code and the place, and may end with all of a long token.
    std::string_view cause = error.what();
    const size_t start = cause.find(" - ");
    cause.remove_prefix(start == std::string_view::npos ? cause.find("] ") + 2 : start + 3);
    cause = cause.substr(0, cause.find("; last read"));
    throw InputError(locate(std::max<size_t>(position, 1) - 1).place(), str("not valid JSON: ", cause, '.'));
  }

 private:
  /// `offset` may not decrease from call to call.
  Location locate(size_t offset) {
    for (; counted_ < std::min(offset, text_.size()); ++counted_) {
      if (text_[counted_] != '\n') continue;
      ++line_;
      lineStart_ = counted_ + 1;
    }
    return tree_.locate(line_, static_cast<int>(counted_ - lineStart_) + 1);
  }

  Node placed(Node node) {
    node.setLocation(locate(text_.find_first_not_of(" \t\r\n,:", lastTokenEnd_)));
    lastTokenEnd_ = cursor_.offset();
    return node;
  }

  bool add(Node node) {
    tree_.add(placed(std::move(node)));
    return true;
  }

  bool open(Node collection) {
    tree_.open(placed(std::move(collection)));
    return true;
  }

  bool close() {
    lastTokenEnd_ = cursor_.offset();
    tree_.add(tree_.close());
    return true;
  }

  TreeBuilder& tree_;
  std::string_view text_;
  const Cursor& cursor_;
  size_t lastTokenEnd_ = 0;
  size_t counted_ = 0;
  size_t lineStart_ = 0;
  int line_ = 1;
};

Node parse(std::string_view text, TreeBuilder tree) {
  if (text.empty()) throw InputError(tree.locate(0, 0).place(), "not valid JSON: it is empty.");
  Cursor cursor{std::string(text)};
  std::istream stream(&cursor);
  JsonEvents events(tree, text, cursor);
  nlohmann::json::sax_parse(stream, &events);
  return tree.finish();
}

}  // namespace

Node parseJson(std::string_view text, Origin origin) {
  return parse(text, TreeBuilder(std::move(origin), text.size(), kMaxJsonBytes));
}

Node parseSavedJson(std::string_view text, Origin origin) {
  // Every value but the first follows a comma or a bracket, and a list that grows may take twice its room.
  const int64_t values = std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; });
  if (const double bytes = 2.0 * sizeof(Node) * static_cast<double>(values); bytes > memoryLimit()) {
    throw UnsupportedError({origin.name}, str("reading it needs ", byteSize(bytes), " of memory, but there are ",
                                              byteSize(memoryLimit()), '.'));
  }
  return parse(text, TreeBuilder(std::move(origin), text.size(), SIZE_MAX, SIZE_MAX));
}

std::string jsonString(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

Node readJson(const std::filesystem::path& file) {
  return parseJson(readFile(file, kMaxJsonBytes), {file.string(), file.parent_path()});
}

}  // namespace dl4cpp
