#include "tune/study.h"

#include <algorithm>
#include <cmath>

#include "config/key_paths.h"
#include "csv.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/run/error.h"
#include "train/history.h"
#include "train/ranks.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kVersion = 1;
constexpr const char* kStateFile = "state.json";

}  // namespace

void Study::saveTo(const RunFolder& folder, Node start, bool resume) {
  folder_ = &folder;
  start_ = parseSavedJson(toJsonLine(start));
  const fs::path file = folder.trials() / kStateFile;
  if (!resume) return;
  if (!fs::exists(file)) {
    if (!fs::exists(folder / kModelFile) && folder.checkpoints().empty()) return;
    throw UsageError(UsageError::Remedy::Overwrite, {folder.path()},
                     "this run has no trials to go on from, and tuning would replace its model.");
  }
  const Node state = parseSavedJson(readFile(file), {file.string()});
  if (state.at("version").asInt() > kVersion)
    throw UnsupportedError({file}, "a newer dl4cpp began this search. Go on with that.");
  if (const std::vector<Difference> changes = differences(state.at("start"), start_); !changes.empty()) {
    const auto& [path, before, after] = changes[0];
    throw InputError(str(path == "checksum"
                             ? "the data are not those that this search began with."
                             : str(path, " was ", before, " when this search began, and is now ", after, '.'),
                         " Undo the change, or start a new run."));
  }
  earlierSeconds_ = state.at("seconds").asDouble();
  finished_ = state.at("finished").asBool();
  for (Attempt& attempt : fromNode<std::vector<Attempt>>(state.at("trials")))
    attempts_[attempt.trial.number] = std::move(attempt);
  for (const int64_t number : fromNode<std::vector<int64_t>>(state.at("kept"))) {
    std::map<std::string, nd::Tensor> arrays = nd::readNpz(fileOf(number));
    attempts_[number].parameters = arrays["parameters"];
    attempts_[number].steps = arrays["steps"];
    onDisk_.insert(number);
  }
}

void Study::broadcast() {
  std::vector<Attempt> own;
  for (const auto& entry : attempts_) own.push_back(entry.second);
  for (Attempt& attempt : gathered(std::move(own))) attempts_[attempt.trial.number] = std::move(attempt);
  earlierSeconds_ = Node::scalar(ranks::fromFirst(str(earlierSeconds_))).asDouble();
}

void Study::finish(double seconds) {
  finished_ = true;
  save(seconds, /*due=*/true);
}

void Study::add(Attempt attempt) {
  finished_ = false;
  attempts_[attempt.trial.number] = std::move(attempt);
  const std::vector<const Attempt*> order = best();
  for (size_t i = kept_; i < order.size(); ++i) {
    Attempt& beaten = attempts_.at(order[i]->trial.number);
    beaten.epochs = {};
    beaten.parameters = beaten.steps = {};
  }
}

void Study::save(double seconds, bool due) {
  if (folder_ == nullptr || (!due && sinceSaved_.seconds() < 1)) return;
  fs::create_directories(folder_->trials());
  std::set<int64_t> kept;
  for (const Attempt* attempt : best()) {
    const int64_t number = *kept.insert(attempt->trial.number).first;
    if (!onDisk_.contains(number))
      nd::writeNpz(fileOf(number), {{"parameters", attempt->parameters}, {"steps", attempt->steps}});
  }
  Node trials = Node::list();
  for (const auto& entry : attempts_) trials.push(toNode(entry.second));
  // The state comes after all that it refers to, and before what it no longer does is removed.
  writeFile(folder_->trials() / kStateFile, toJsonLine(Node::map({{"version", kVersion},
                                                                  {"start", start_},
                                                                  {"seconds", seconds},
                                                                  {"finished", finished_},
                                                                  {"kept", Node::listOf(kept)},
                                                                  {"trials", trials}})));
  for (const int64_t number : std::exchange(onDisk_, kept)) {
    if (!kept.contains(number)) fs::remove(fileOf(number));
  }
  if (!finished_) writeFile(*folder_ / kTrialsFile, csv({}));
  sinceSaved_.restart();
}

std::vector<const Attempt*> Study::ranked(int64_t end) const {
  std::vector<const Attempt*> order;
  for (const auto& [number, attempt] : attempts_) {
    if (number < end) order.push_back(&attempt);
  }
  // A pruned attempt had no time to do well, so it ranks by how far it came.
  std::ranges::stable_sort(order, {}, [&](const Attempt* own) {
    const size_t behind = own->trial.status == Trial::Status::Pruned ? kRungs + 1 - own->rungs.size() : 0;
    return own->trial.value ? std::pair(behind, errorOf(metric_, *own->trial.value)) : std::pair(kRungs + 2, 0.0);
  });
  return order;
}

std::vector<const Attempt*> Study::best() const {
  std::vector<const Attempt*> order = ranked();
  std::erase_if(order, [](const Attempt* own) { return !own->parameters.defined(); });
  return order;
}

eval::Table Study::tableOf(const std::vector<const Attempt*>& attempts, const std::vector<int64_t>& members,
                           int digits) const {
  eval::Table table{.header = {"trial", "status", "in_model", toNode(metric_).asString(), "epochs", "seconds"},
                    .nameColumns = 3};
  const auto withKeys = std::ranges::find_if(attempts, [](const Attempt* own) { return !own->trial.settings.empty(); });
  for (size_t i = 0; withKeys != attempts.end() && i < (*withKeys)->trial.settings.size(); ++i) {
    table.header.push_back((*withKeys)->trial.settings[i].first);
  }
  for (const Attempt* attempt : attempts) {
    const Trial& trial = attempt->trial;
    table.rows.push_back(
        {str(trial.number), toNode(trial.status).asString(), std::ranges::count(members, trial.number) > 0 ? "yes" : "",
         trial.value ? significant(*trial.value, digits) : "", str(trial.epochs), fixed(trial.seconds, 2)});
    for (const auto& setting : trial.settings) table.rows.back().push_back(toString(setting.second));
    table.rows.back().resize(table.header.size());
  }
  return table;
}

eval::Table Study::table(const std::vector<int64_t>& members, size_t limit) const {
  std::vector<const Attempt*> order = ranked();
  order.resize(std::min(limit, order.size()));
  return tableOf(order, members, 4);
}

std::string Study::csv(const std::vector<int64_t>& members) const {
  std::vector<const Attempt*> order;
  for (const auto& entry : attempts_) order.push_back(&entry.second);
  eval::Table table = tableOf(order, members, kScoreDigits);
  table.header.emplace_back("error");
  for (size_t i = 0; i < order.size(); ++i) table.rows[i].push_back(order[i]->trial.error);
  table.rows.insert(table.rows.begin(), table.header);
  std::string text;
  for (std::vector<std::string>& row : table.rows) {
    std::ranges::transform(row, row.begin(), csvCell);
    text += join(row, ",") + '\n';
  }
  return text;
}

}  // namespace dl4cpp::run
