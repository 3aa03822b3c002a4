#include "report/provenance.h"

#include <array>
#include <charconv>

#include "config/files.h"
#include "config/relative_paths.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

/// A pattern may match very many files.
constexpr size_t kMaxFiles = 100;

std::string hexadecimal(uint32_t checksum) {
  std::array<char, 9> digits{};
  std::to_chars(digits.begin(), digits.end(), checksum + (uint64_t{1} << 32), 16);
  return {digits.begin() + 1, digits.end()};
}

const char* ruleOf(const data::DataConfig& data) {
  const auto* table = dynamic_cast<const data::CsvSource*>(data.train.get());
  if (table == nullptr)
    return dynamic_cast<const data::TextSource*>(data.train.get()) != nullptr ? "position" : "chance";
  return table->group ? (table->time ? "group and time" : "group") : table->time || table->window ? "time" : "chance";
}

}  // namespace

Node provenanceOf(const std::vector<fs::path>& files) {
  Node checksums = Node::list();
  for (const fs::path& file : files) {
    if (!fs::exists(file) || checksums.size() == kMaxFiles) continue;
    const fs::path name = (file.has_filename() ? file : file.parent_path()).filename();
    checksums.push(Node::map({{"file", name.string()}, {"crc32", hexadecimal(checksumOf(file))}}));
  }
  return Node::map({{"version", DL4CPP_VERSION}, {"data", checksums}});
}

Node provenanceOf(const Config& config, const Node& fullConfig, const data::Splits& data) {
  Node node = provenanceOf(config.dataFiles());
  Node& split = node.set("split", Node::map({{"train", data.train.examples},
                                             {"validation", data.validation.examples},
                                             {"test", data.test.examples}}));
  if (isSplit(config.data.value().validation) || isSplit(config.data.value().test)) {
    split.set("by", ruleOf(config.data.value()));
    split.set("seed", toNode(data.preprocessing.signature().training.value().splitSeed));
  }
  node.set("config", withPathsFrom({}, fullConfig, config));
  return node;
}

}  // namespace dl4cpp::run
