#include "dl4cpp/data/subwords.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/saved_json.h"
#include "io/unicode.h"
#include "text/pretokenize.h"

namespace dl4cpp::data {
namespace {

constexpr int64_t kMaxId = (1 << 22) - 1;
constexpr int32_t kNone = -1;

/// Returns the value of a key that may be absent or null.
template <class T>
T valueOf(const Node& map, std::string_view key, T fallback) {
  const Node* node = map.find(key);
  return node == nullptr || node->isNull() ? fallback : fromNode<T>(*node);
}

std::string typeOf(const Node& description, std::string_view step) {
  const Node* own = description.find(step);
  // Older files do not state the model's type.
  if (own == nullptr || own->isNull() || (step == "model" && own->find("type") == nullptr)) return {};
  return own->at("type").asString();
}

[[noreturn]] void refuse(const std::string& what) {
  throw UnsupportedError(
      str("this tokenizer has ", what, ", but dl4cpp has only BERT's WordPiece and GPT-2's byte-level BPE."));
}

}  // namespace

struct Subwords::Impl {
  struct Merge {
    int32_t rank;
    int32_t result;
  };

  Impl() = default;

  explicit Impl(const Node& description) : json(toJsonLine(description)) {
    const Node& model = description.at("model");
    isBpe = model.find("merges") != nullptr;
    if (!model.at("vocab").isMap()) refuse("the model " + typeOf(description, "model"));
    for (const Node& entry : model.at("vocab").entries()) ids[entry.key()] = add(entry.key(), entry);
    for (const Node& token : valueOf(description, "added_tokens", std::vector<Node>())) addWhole(token);
    isBpe ? readBpe(description) : readWordPiece(description);
    readFrame(valueOf(description, "post_processor", Node()));
  }

  int32_t add(const std::string& token, const Node& number) {
    const auto id = static_cast<int32_t>(detail::readInteger(number, 0, kMaxId));
    tokens.resize(std::max<size_t>(tokens.size(), id + 1));
    tokens[id] = token;
    return id;
  }

  void addWhole(const Node& token) {
    const std::string& content = token.at("content").asString();
    if (content.empty()) token.fail("an added token is empty.");
    const bool isSpecial = valueOf(token, "special", false);
    // A special token that takes a space with it, as RoBERTa's mask does, is none that a text should hold.
    if (!isSpecial &&
        (valueOf(token, "lstrip", false) || valueOf(token, "rstrip", false) || valueOf(token, "single_word", false))) {
      refuse("an added token that depends on what is around it");
    }
    whole[content] = add(content, token.at("id"));
    if (isSpecial) special.insert(whole[content]);
  }

  int32_t idOf(const std::string& token) const {
    const auto found = ids.find(token);
    return found == ids.end() ? kNone : found->second;
  }

  void readWordPiece(const Node& description) {
    const Node& model = description.at("model");
    if (typeOf(description, "pre_tokenizer") != "BertPreTokenizer")
      refuse("the pre-tokenizer " + quote(typeOf(description, "pre_tokenizer")));
    if (const std::string type = typeOf(description, "normalizer"); type == "BertNormalizer") {
      const Node& own = description.at("normalizer");
      const bool lowercases = valueOf(own, "lowercase", true);
      normalizer = {valueOf(own, "clean_text", true), valueOf(own, "handle_chinese_chars", true),
                    valueOf(own, "strip_accents", lowercases), lowercases};
    } else if (!type.empty()) {
      refuse("the normalizer " + quote(type));
    }
    prefix = valueOf(model, "continuing_subword_prefix", std::string("##"));
    maxWordLength = valueOf<int64_t>(model, "max_input_chars_per_word", 100);
    unknown = idOf(model.at("unk_token").asString());
    if (unknown == kNone) model.at("unk_token").fail("the token for unknown words is not in the vocabulary.");
  }

  void readBpe(const Node& description) {
    const Node& model = description.at("model");
    if (typeOf(description, "pre_tokenizer") != "ByteLevel" ||
        !valueOf(description.at("pre_tokenizer"), "use_regex", true)) {
      refuse("the pre-tokenizer " + quote(typeOf(description, "pre_tokenizer")));
    }
    if (const std::string type = typeOf(description, "normalizer"); !type.empty())
      refuse("the normalizer " + quote(type));
    for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
      if (!valueOf(model, key, std::string()).empty()) refuse(key);
    }
    if (valueOf(model, "ignore_merges", false)) refuse("ignore_merges");
    addsSpace = valueOf(description.at("pre_tokenizer"), "add_prefix_space", false);
    for (const Node& merge : model.at("merges").items()) {
      const std::string text = merge.isList() ? join(fromNode<std::vector<std::string>>(merge), " ") : merge.asString();
      const std::string left = text.substr(0, text.find(' '));
      const std::string right = text.substr(std::min(left.size() + 1, text.size()));
      if (std::min({idOf(left), idOf(right), idOf(left + right)}) == kNone)
        merge.expected("two tokens that make a third");
      merges.try_emplace({idOf(left), idOf(right)}, static_cast<int32_t>(merges.size()), idOf(left + right));
    }
    for (int byte = 0; byte < 256; ++byte) bytes[symbolOfByte(byte)] = static_cast<char>(byte);
  }

  void readFrame(const Node& processor) {
    const std::string type = valueOf(processor, "type", std::string("ByteLevel"));
    const auto checked = [&](const Node& id) {
      return static_cast<int32_t>(detail::readInteger(id, 0, std::ssize(tokens) - 1));
    };
    if (type == "BertProcessing" || type == "RobertaProcessing") {
      before = {checked(fromNode<std::array<Node, 2>>(processor.at("cls"))[1])};
      after = {checked(fromNode<std::array<Node, 2>>(processor.at("sep"))[1])};
    } else if (type == "TemplateProcessing") {
      Ids* side = &before;
      for (const Node& piece : processor.at("single").items()) {
        const Node* token = piece.find("SpecialToken");
        if (token == nullptr) {
          side = &after;
          continue;
        }
        std::ranges::transform(processor.at("special_tokens").at(token->at("id").asString()).at("ids").items(),
                               std::back_inserter(*side), checked);
      }
    } else if (type != "ByteLevel") {
      refuse("the post-processor " + quote(type));
    }
  }

  /// Takes the longest piece that fits, again and again. A word that cannot be covered so is unknown as a whole.
  Ids wordPieces(const std::string& word) const {
    if (static_cast<int64_t>(characterCount(word)) > maxWordLength) return {unknown};
    Ids pieces;
    for (size_t start = 0, end = word.size(); start < word.size();) {
      if (end == start) return {unknown};
      const int32_t id = idOf((start > 0 ? prefix : "") + word.substr(start, end - start));
      if (id != kNone) pieces.push_back(id);
      std::tie(start, end) = id != kNone ? std::pair(end, word.size()) : std::pair(start, end - 1);
    }
    return pieces;
  }

  /// Merges neighbours, those of the lowest rank first, and of these the leftmost.
  Ids mergedBytes(const std::string& word) const {
    std::map<size_t, int32_t> parts;
    for (const char byte : word) {
      if (const int32_t id = idOf(symbolOfByte(byte)); id != kNone) parts.emplace(parts.size(), id);
    }
    using Place = std::map<size_t, int32_t>::iterator;
    const auto mergeAt = [&](Place left) -> const Merge* {
      if (left == parts.end() || std::next(left) == parts.end()) return nullptr;
      const auto found = merges.find({left->second, std::next(left)->second});
      return found == merges.end() ? nullptr : &found->second;
    };
    std::set<std::pair<int32_t, size_t>> queue;
    const auto offer = [&](Place left) {
      if (const Merge* merge = mergeAt(left)) queue.emplace(merge->rank, left->first);
    };
    for (auto part = parts.begin(); part != parts.end(); ++part) offer(part);
    while (!queue.empty()) {
      const auto [rank, position] = queue.extract(queue.begin()).value();
      const auto left = parts.find(position);
      const Merge* merge = mergeAt(left);
      if (merge == nullptr || merge->rank != rank) continue;
      left->second = merge->result;
      parts.erase(std::next(left));
      offer(left);
      if (left != parts.begin()) offer(std::prev(left));
    }
    Ids merged;
    for (const auto& [position, id] : parts) merged.push_back(id);
    return merged;
  }

  void encodePlain(std::string_view text, Ids& all) const {
    const std::string spaced = str(addsSpace && !text.empty() && text[0] != ' ' ? " " : "", text);
    for (const std::string& word : isBpe ? gpt2Words(spaced) : bertWords(spaced, normalizer))
      std::ranges::copy(isBpe ? mergedBytes(word) : wordPieces(word), std::back_inserter(all));
  }

  std::string json;
  bool isBpe = false;
  std::vector<std::string> tokens;
  std::unordered_map<std::string, int32_t> ids;
  std::map<std::string, int32_t> whole;  ///< These are found in a text before it is split.
  std::set<int32_t> special;
  Ids before;
  Ids after;

  // These are for WordPiece.
  BertNormalizer normalizer;
  std::string prefix;
  int64_t maxWordLength = 0;
  int32_t unknown = 0;

  // These are for BPE.
  bool addsSpace = false;
  std::map<std::pair<int32_t, int32_t>, Merge> merges;
  std::map<std::string, char> bytes;
};

Subwords::Subwords() : impl_(std::make_shared<const Impl>()) {}
Subwords::Subwords(const Node& description) : impl_(std::make_shared<const Impl>(description)) {}

Subwords::Ids Subwords::encode(std::string_view text) const {
  Ids all;
  size_t start = 0;
  for (size_t at = 0; at < text.size();) {
    // Of the whole tokens that start here, the longest comes last.
    const std::pair<const std::string, int32_t>* found = nullptr;
    for (auto token = impl_->whole.lower_bound({text[at]}); token != impl_->whole.end() && token->first[0] == text[at];
         ++token) {
      if (text.substr(at).starts_with(token->first)) found = &*token;
    }
    if (found == nullptr) {
      ++at;
      continue;
    }
    impl_->encodePlain(text.substr(start, at - start), all);
    all.push_back(found->second);
    start = at += found->first.size();
  }
  impl_->encodePlain(text.substr(start), all);
  return all;
}

Subwords::Ids Subwords::framed(Ids tokens, int64_t maxLength) const {
  tokens.resize(
      std::clamp(maxLength - std::ssize(impl_->before) - std::ssize(impl_->after), int64_t{0}, std::ssize(tokens)));
  tokens.insert(tokens.begin(), impl_->before.begin(), impl_->before.end());
  tokens.insert(tokens.end(), impl_->after.begin(), impl_->after.end());
  return tokens;
}

std::string Subwords::decode(int32_t id) const {
  if (id < 0 || id >= size()) throw InputError(str("there is no token ", id, " among ", size(), '.'));
  const std::string& token = impl_->tokens[id];
  if (!impl_->isBpe) return token.starts_with(impl_->prefix) ? token.substr(impl_->prefix.size()) : ' ' + token;
  if (impl_->whole.contains(token)) return token;
  std::string text;
  for (std::string_view rest = token; !rest.empty(); rest.remove_prefix(characterLength(rest))) {
    const auto byte = impl_->bytes.find(std::string(rest.substr(0, characterLength(rest))));
    if (byte != impl_->bytes.end()) text += byte->second;
  }
  return text;
}

int64_t Subwords::size() const { return std::ssize(impl_->tokens); }
bool Subwords::isSpecial(int32_t id) const { return impl_->special.contains(id); }
const std::string& Subwords::json() const { return impl_->json; }

}  // namespace dl4cpp::data

void dl4cpp::Codec<dl4cpp::data::Subwords>::read(const Node& node, data::Subwords& subwords) {
  subwords = data::Subwords(parseSavedJson(node.asString(), {"subwords"}));
}
