#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "config/tree_builder.h"
#include "dl4cpp/core/error.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/encoding.h"
#include "dl4cpp/core/node.h"

namespace dl4cpp {
namespace {

/// A long string counts as several values against the alias limit.
constexpr size_t kBytesPerValue = 128;

struct Extent {
  size_t values = 0;
  size_t depth = 0;
};

Extent extentOf(const Node& node) {
  Extent total{1 + ((node.key().size() + (node.isScalar() ? node.asString().size() : 0)) / kBytesPerValue), 0};
  if (node.size() == 0) return total;
  for (const Node& child : node.isMap() ? node.entries() : node.items()) {
    const Extent part = extentOf(child);
    total = {total.values + part.values, std::max(total.depth, part.depth + 1)};
  }
  return total;
}

/// `<<: *other` brings in the entries of other maps, where this one lacks their keys.
void applyMergeKey(Node& map) {
  const Node& found = map.at("<<");
  const std::vector<Node> others = found.isList() ? found.items() : std::vector{found};
  map.erase("<<");
  std::unordered_set<std::string> keys;
  for (const Node& entry : map.entries()) keys.insert(entry.key());
  for (const Node& other : others) {
    for (const Node& entry : other.entries()) {
      if (keys.insert(entry.key()).second) map.append(entry.key(), entry, entry.keyLocation());
    }
  }
}

/// yaml-cpp scans to the end of a bracket before it reports the start, too late for the limit on nesting to save time
/// and memory. This count does not know of quotes and comments, so it allows far more.
void refuseRunawayBrackets(std::string_view text, const TreeBuilder& tree) {
  size_t open = 0;
  int line = 1;
  int column = 0;
  for (const char c : text) {
    column = c == '\n' ? 0 : column + 1;
    if (c == '\n') ++line;
    if ((c == ']' || c == '}') && open > 0) --open;
    if ((c == '[' || c == '{') && ++open > 100 * kMaxNesting) {
      throw InputError(tree.locate(line, column).place(), str("nested deeper than the limit of ", kMaxNesting, '.'));
    }
  }
}

class YamlEvents : public YAML::EventHandler {
 public:
  explicit YamlEvents(TreeBuilder& tree) : tree_(tree) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ > 2) rejectExtra(mark);
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (documents_ > 1) return;  // A closing `---`.
    add(placed(tree_.expectsKey() ? Node("null") : Node(), mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool quoted = tag == "!" || tag == "tag:yaml.org,2002:str";
    Node node = placed(quoted ? Node(text) : Node::scalar(text), mark);
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) node.fail(str("the tag ", tag, " has no meaning."));
    if (!quoted && text == "<<" && tree_.expectsKey()) open_.back().merges = true;
    add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node place = placed({}, mark);
    if (!anchors_.contains(anchor)) place.fail("an alias may not refer to a value that holds it.");
    const Node& value = anchors_.at(anchor);
    if (tree_.depth() + chargeCopy(value, place).depth > kMaxNesting) {
      place.fail(str("nested deeper than the limit of ", kMaxNesting, '.'));
    }
    tree_.add(value);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(placed(Node::list(), mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(placed(Node::map(), mark), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    YAML::anchor_t anchor;
    bool merges = false;  ///< Whether it has the key `<<`, without quotes.
  };

  [[noreturn]] void rejectExtra(const YAML::Mark& mark) const {
    throw InputError(tree_.locate(mark.line + 1, mark.column + 1).place(),
                     "this follows the end of the YAML document. Check its indentation, and remove any `---`.");
  }

  Node placed(Node node, const YAML::Mark& mark) const {
    if (documents_ > 1) rejectExtra(mark);
    node.setLocation(tree_.locate(mark.line + 1, mark.column + 1));
    return node;
  }

  Extent chargeCopy(const Node& value, const Node& place) {
    const Extent extent = extentOf(value);
    copied_ += extent.values;
    if (copied_ > kMaxAliasedNodes) place.fail(str("aliases expand past the limit of ", kMaxAliasedNodes, " values."));
    return extent;
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      chargeCopy(node, node);
      anchors_[anchor] = node;
    }
    tree_.add(std::move(node));
  }

  void open(Node collection, YAML::anchor_t anchor) {
    tree_.open(std::move(collection));
    open_.push_back({anchor});
  }

  void close() {
    Node collection = tree_.close();
    if (open_.back().merges) applyMergeKey(collection);
    add(std::move(collection), open_.back().anchor);
    open_.pop_back();
  }

  TreeBuilder& tree_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::vector<Collection> open_;
  size_t copied_ = 0;
  int documents_ = 0;
};

}  // namespace

Node parseYaml(std::string_view bytes, Origin origin) {
  TreeBuilder tree(origin, bytes.size(), kMaxYamlBytes);
  const std::string text = decodeText(bytes, origin.name);
  refuseRunawayBrackets(text, tree);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    YamlEvents events(tree);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    // YAML contains JSON, but yaml-cpp refuses the surrogate pairs with which JSON escapes an emoji.
    if (error.msg.starts_with(YAML::ErrorMsg::INVALID_UNICODE)) return parseJson(text, std::move(origin));
    const bool tabs = text.find("\n\t") != std::string_view::npos;
    throw InputError(tree.locate(error.mark.line + 1, error.mark.column + 1).place(),
                     str("not valid YAML: ", error.msg, '.', tabs ? " Indent with spaces, not tabs." : ""));
  }
  return tree.finish();
}

Node readYaml(const std::filesystem::path& file) {
  return parseYaml(readFile(file, kMaxYamlBytes), {file.string(), file.parent_path()});
}

}  // namespace dl4cpp
