#include "dl4cpp/run/compare.h"

#include <algorithm>

#include "config/key_paths.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/run/folder.h"
#include "train/course.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxSettings = 200;

/// A page is handed on, so a folder goes by as few of its last names as tell it from the others.
std::string nameOf(const fs::path& folder, const std::vector<fs::path>& all) {
  const fs::path own = fs::canonical(folder);
  const auto isAnother = [&](const fs::path& other, const fs::path& name) {
    return fs::canonical(other) != own && fs::canonical(other).string().ends_with('/' + name.string());
  };
  fs::path name = own.filename();
  for (fs::path rest = own.parent_path(); rest.has_filename(); rest = rest.parent_path()) {
    if (std::ranges::none_of(all, [&](const fs::path& other) { return isAnother(other, name); })) break;
    name = rest.filename() / name;
  }
  return name.string();
}

eval::Comparison::Entry entryOf(const fs::path& folder, const std::vector<fs::path>& all) {
  const auto read = [&](const char* name) { return readFile(folder / name); };
  eval::Comparison::Entry entry{nameOf(folder, all),
                                parseSavedJson(read(kEvaluationFile), {(folder / kEvaluationFile).string()})};
  if (fs::exists(folder / kOutcomesFile)) {
    entry.outcomes = eval::Outcomes::fromJson(read(kOutcomesFile), (folder / kOutcomesFile).string());
  }
  if (fs::exists(folder / kEpochsFile)) entry.curves = Course::read(folder / kEpochsFile).curves();
  return entry;
}

Node configOf(const fs::path& folder, const Node& metrics) {
  const Node* provenance = metrics.find("provenance");
  if (const Node* config = provenance != nullptr ? provenance->find("config") : nullptr) return *config;
  return fs::exists(folder / kConfigFile) ? readYaml(folder / kConfigFile) : Node();
}

eval::Table settingsOf(const std::vector<eval::Comparison::Entry>& entries, const std::vector<Node>& configs) {
  eval::Table table{.header = {"Key"}, .nameColumns = 1 + entries.size()};
  for (const auto& entry : entries) table.header.push_back(entry.name);
  const auto first = std::ranges::find_if(configs, &Node::isMap);
  std::vector<std::string> paths;
  for (const Node& config : configs) {
    if (!config.isMap()) continue;
    for (const Difference& change : differences(*first, config)) {
      // A list of numbers or names reads best whole.
      const std::string parent = change.path.substr(0, change.path.rfind('.'));
      const Node* list = find(config, parent);
      const std::string& path =
          list != nullptr && list->isList() && !change.before.isMap() && !change.after.isMap() ? parent : change.path;
      if (std::ranges::count(paths, path) == 0 && paths.size() < kMaxSettings) paths.push_back(path);
    }
  }
  for (const std::string& path : paths) {
    table.rows.push_back({path});
    for (const Node& config : configs) {
      const Node* value = find(config, path);
      table.rows.back().push_back(value != nullptr ? toString(*value) : "");
    }
  }
  return table;
}

}  // namespace

eval::Comparison compare(const std::vector<fs::path>& folders) {
  if (folders.size() < 2) throw InputError("a comparison needs two runs or more.");
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / kEvaluationFile)) continue;
    throw InputError({folder}, holdsRun(folder)
                                   ? "this run has no evaluation: it has not ended, or it held nothing out."
                                   : "this is not the folder of a run or of an evaluation.");
  }
  std::vector<eval::Comparison::Entry> entries;
  std::vector<Node> configs;
  for (const fs::path& folder : folders) {
    entries.push_back(entryOf(folder, folders));
    configs.push_back(configOf(folder, entries.back().metrics));
  }
  eval::Table settings = settingsOf(entries, configs);
  return {std::move(entries), std::move(settings)};
}

}  // namespace dl4cpp::run
