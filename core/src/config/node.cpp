#include "dl4cpp/core/node.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "dl4cpp/core/error.h"

namespace dl4cpp {
namespace {

constexpr size_t kLongestValueShown = 60;
constexpr double kLargestExactInteger = 0x1p53;

bool isOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

/// The number that fills `text`, which may start with a plus sign.
template <class T>
std::optional<T> parseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// Also takes `1e6` and `3.0`.
template <class T>
T wholeNumber(const Node& node, std::string_view description) {
  if (node.isNumber()) {
    if (const auto exact = parseNumber<T>(node.asString())) return *exact;
    const double value = node.asDouble();
    const bool fits = std::abs(value) <= kLargestExactInteger && (std::is_signed_v<T> || value >= 0);
    if (fits && value == std::trunc(value)) return static_cast<T>(value);
  }
  node.expected(description);
}

bool sameNumber(const Node& a, const Node& b) {
  const auto x = parseNumber<int64_t>(a.asString());
  const auto y = parseNumber<int64_t>(b.asString());
  if (x && y) return x == y;
  const auto u = parseNumber<uint64_t>(a.asString());
  const auto v = parseNumber<uint64_t>(b.asString());
  if (u && v) return u == v;
  return a.asDouble() == b.asDouble() || (std::isnan(a.asDouble()) && std::isnan(b.asDouble()));
}

}  // namespace

Place Location::place(std::string key) const {
  return origin ? Place{origin->name, line, column, std::move(key)} : Place{.name = std::move(key)};
}

Node& Node::operator=(Node other) noexcept {
  kind_ = other.kind_;
  text_ = std::move(other.text_);
  key_ = std::move(other.key_);
  children_ = std::move(other.children_);
  location_ = std::move(other.location_);
  keyLocation_ = std::move(other.keyLocation_);
  return *this;
}

Node Node::list(std::vector<Node> items) {
  Node node;
  node.kind_ = Kind::List;
  node.children_ = std::move(items);
  return node;
}

Node Node::map(std::vector<std::pair<std::string, Node>> entries) {
  Node node;
  node.kind_ = Kind::Map;
  for (auto& entry : entries) node.append(std::move(entry.first), std::move(entry.second));
  return node;
}

Node Node::scalar(std::string text) {
  if (isOneOf(text, {"", "~", "null", "Null", "NULL"})) return {};
  const bool truth = isOneOf(text, {"true", "True", "TRUE", "false", "False", "FALSE"});
  const bool special =
      isOneOf(text, {".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "-.inf", "-.Inf", "-.INF"});
  const bool numeral = text.find_first_not_of("0123456789+-.eE") == std::string::npos && parseNumber<double>(text);
  Node node(std::move(text));
  if (truth) node.kind_ = Kind::Bool;
  if (special || numeral) node.kind_ = Kind::Number;
  return node;
}

bool Node::asBool() const {
  if (kind_ != Kind::Bool) expected("true or false");
  return text_[0] == 't' || text_[0] == 'T';
}

int64_t Node::asInt() const { return wholeNumber<int64_t>(*this, "a whole number"); }

uint64_t Node::asUnsigned() const { return wholeNumber<uint64_t>(*this, "a whole number of 0 or more"); }

double Node::asDouble() const {
  if (!isNumber() && !(isString() && isOneOf(text_, {"NaN", "Infinity", "-Infinity"}))) expected("a number");
  if (const auto value = parseNumber<double>(text_)) return *value;
  // What remains is YAML's `.nan` and `.inf`.
  if (text_.find_first_of("fF") == std::string::npos) return std::numeric_limits<double>::quiet_NaN();
  return (text_[0] == '-' ? -1 : 1) * std::numeric_limits<double>::infinity();
}

const std::string& Node::asString() const {
  if (!isScalar()) expected("text");
  return text_;
}

std::filesystem::path Node::asPath() const {
  if (!isScalar() || text_.empty() || text_.find('\0') != std::string::npos) expected("a path");
  const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe)
  if (text_.starts_with("~/") && home != nullptr) return std::filesystem::path(home) / text_.substr(2);
  const auto path = std::filesystem::absolute((location_.origin ? location_.origin->folder : "") / text_);
  // Dropping `..` by its spelling alone would lead elsewhere after a symbolic link.
  std::filesystem::path tidy;
  for (const auto& part : path) {
    std::error_code ignored;
    if (part == ".." && tidy.filename() != ".." && !std::filesystem::is_symlink(tidy, ignored)) {
      tidy = tidy.parent_path();
    } else if (part != "." && !part.empty()) {
      tidy /= part;
    }
  }
  return tidy;
}

const std::vector<Node>& Node::items() const {
  if (!isList()) expected("a list");
  return children_;
}

std::vector<Node>& Node::items() {
  if (!isList()) expected("a list");
  return children_;
}

Node& Node::push(Node item) {
  if (isNull()) kind_ = Kind::List;
  return items().emplace_back(std::move(item));
}

const std::vector<Node>& Node::entries() const {
  if (!isMap()) expected("keys with values");
  return children_;
}

const Node* Node::find(std::string_view key) const {
  if (!isMap()) return nullptr;
  const auto found = std::ranges::find(children_, key, &Node::key_);
  return found == children_.end() ? nullptr : &*found;
}

Node* Node::find(std::string_view key) {
  const Node* found = std::as_const(*this).find(key);
  return found == nullptr ? nullptr : &children_[found - children_.data()];
}

const Node& Node::at(std::string_view key) const {
  if (!isMap()) expected(str("keys with values, among them ", quote(key)));
  const Node* found = find(key);
  if (found == nullptr) fail(str("the key ", quote(key), " is missing."));
  return *found;
}

Node& Node::set(std::string key, Node value) {
  Location keyLocation = value.location_;
  Node* old = find(key);
  if (old == nullptr) return append(std::move(key), std::move(value), std::move(keyLocation));
  value.key_ = std::move(key);
  value.keyLocation_ = std::move(keyLocation);
  return *old = std::move(value);
}

Node& Node::append(std::string key, Node value, Location keyLocation) {
  if (isNull()) kind_ = Kind::Map;
  if (!isMap()) expected("keys with values");
  value.key_ = std::move(key);
  value.keyLocation_ = std::move(keyLocation);
  return children_.emplace_back(std::move(value));
}

void Node::erase(std::string_view key) {
  if (const Node* found = find(key)) children_.erase(children_.begin() + (found - children_.data()));
}

const Location& Node::locationOf(std::string_view key) const {
  const Node* found = find(key);
  return found == nullptr ? location_ : found->location_;
}

void Node::fail(std::string_view message) const { throw InputError(location_.place(key_), std::string(message)); }

void Node::expected(std::string_view what) const {
  std::string found = isNull() ? "nothing" : isString() ? quote(text_) : toString(*this);
  if (found.size() > kLongestValueShown) found = found.substr(0, kLongestValueShown) + "...";
  fail(str(key_.empty() ? "" : quote(key_) + ": ", "expected ", what, ", but found ", found, '.'));
}

bool Node::operator==(const Node& other) const {
  if (kind_ != other.kind_ || size() != other.size()) return false;
  if (kind_ == Kind::Bool) return asBool() == other.asBool();
  if (isNumber()) return sameNumber(*this, other);
  for (size_t i = 0; i < size(); ++i) {
    const Node* match = &other.children_[i];
    if (isMap() && match->key_ != children_[i].key_) match = other.find(children_[i].key_);
    if (match == nullptr || children_[i] != *match) return false;
  }
  return text_ == other.text_;
}

}  // namespace dl4cpp
