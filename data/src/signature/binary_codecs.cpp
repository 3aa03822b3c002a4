#include <algorithm>

#include "dl4cpp/core/internal/base64.h"
#include "dl4cpp/data/signature.h"

namespace dl4cpp::data {
namespace {

struct StoredFilter {
  void fields(Fields& f) {
    f("examples", examples, "How many fingerprints the filter holds.").atLeast(0);
    f("by_position", byPosition, "Whether a fingerprint also covers the examples before it.");
    f("split", split, "A checksum of the source and of how it was split.");
    f("bits", bits, "The Bloom filter, in Base64.");
  }

  int64_t examples = 0;
  bool byPosition = false;
  uint64_t split = 0;
  std::string bits;
};

struct StoredCounts {
  static constexpr size_t kEntryBytes = 6;

  void fields(Fields& f) {
    f("texts", texts, "How many texts were counted.").atLeast(0);
    f("entries", entries, "Three bytes of hash and three of count for each token, the high ones first, in Base64.");
  }

  int64_t texts = 0;
  std::string entries;
};

}  // namespace

bool TokenCounts::operator==(const TokenCounts& other) const {
  return texts == other.texts && size() == other.size() && (size() == 0 || *entries == *other.entries);
}

bool ExampleFilter::operator==(const ExampleFilter& other) const {
  return examples == other.examples && byPosition == other.byPosition && split == other.split &&
         (bits && other.bits ? *bits == *other.bits : bits == other.bits);
}

}  // namespace dl4cpp::data

namespace dl4cpp {

void Codec<data::ExampleFilter>::read(const Node& node, data::ExampleFilter& filter) {
  const auto stored = fromNode<data::StoredFilter>(node);
  std::optional<std::vector<uint8_t>> bits = fromBase64(stored.bits);
  if (!bits || bits->empty()) node.expected("`bits` in Base64");
  filter = {stored.examples, stored.byPosition, stored.split,
            std::make_shared<const std::vector<uint8_t>>(std::move(*bits))};
}

Node Codec<data::ExampleFilter>::write(const data::ExampleFilter& filter) {
  return toNode(
      data::StoredFilter{filter.examples, filter.byPosition, filter.split, filter.bits ? toBase64(*filter.bits) : ""});
}

Node Codec<data::ExampleFilter>::schema() { return schemaOf<data::StoredFilter>(); }

void Codec<data::TokenCounts>::read(const Node& node, data::TokenCounts& counts) {
  const auto stored = fromNode<data::StoredCounts>(node);
  const std::optional<std::vector<uint8_t>> bytes = fromBase64(stored.entries);
  if (!bytes || bytes->size() % data::StoredCounts::kEntryBytes != 0) node.expected("`entries` in Base64");
  const auto numberAt = [&](size_t at) -> uint32_t {
    return (*bytes)[at] << 16 | (*bytes)[at + 1] << 8 | (*bytes)[at + 2];
  };
  std::vector<data::TokenCounts::Entry> entries;
  for (size_t at = 0; at < bytes->size(); at += data::StoredCounts::kEntryBytes) {
    entries.push_back({numberAt(at), numberAt(at + 3)});
  }
  counts = {stored.texts, std::make_shared<const decltype(entries)>(std::move(entries))};
}

Node Codec<data::TokenCounts>::write(const data::TokenCounts& counts) {
  std::vector<uint8_t> bytes;
  for (int64_t i = 0; i < counts.size(); ++i) {
    for (const uint32_t number : {(*counts.entries)[i].hash, (*counts.entries)[i].texts}) {
      for (int shift = 16; shift >= 0; shift -= 8) bytes.push_back(static_cast<uint8_t>(number >> shift));
    }
  }
  return toNode(data::StoredCounts{counts.texts, toBase64(bytes)});
}

Node Codec<data::TokenCounts>::schema() { return schemaOf<data::StoredCounts>(); }

}  // namespace dl4cpp
