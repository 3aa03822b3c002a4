#include "train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/run/error.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCheckpoints = "checkpoints";
/// Tells a run from a folder with files of the same names, and holds the name of its config.
constexpr const char* kMarker = ".dl4cpp-run";
constexpr std::string_view kLatest = "iteration-";
constexpr std::string_view kBest = "best-";
constexpr std::string_view kRefit = "refit-";
constexpr std::string_view kFold = "fold-";
constexpr size_t kDigits = 9;
constexpr std::array kFiles = {kModelFile,      kBeforeRefitFile, kConfigFile,   kHistoryFile,   kEpochsFile,
                               kEvaluationFile, kReportFile,      kOutcomesFile, kOutOfFoldFile, kTrialsFile};

/// The number that follows `prefix` in a file's name, or -1.
int64_t numberIn(const fs::path& file, std::string_view prefix) {
  const std::string name = file.filename().string();
  int64_t number = -1;
  if (name.starts_with(prefix)) std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  return number;
}

bool hasCheckpoints(const fs::path& folder) {
  std::error_code absent;
  return std::ranges::any_of(fs::directory_iterator(folder / kCheckpoints, absent), [](const fs::path& file) {
    return numberIn(file, kLatest) >= 0 && file.stem().string().size() == kLatest.size() + kDigits &&
           file.extension() == ".h5";
  });
}

bool isRunOf(const fs::path& folder, const std::string& name) {
  return fs::is_regular_file(folder / kMarker) && readFile(folder / kMarker) == name + '\n';
}

/// Returns false if the folder was there already.
bool makeFolder(const fs::path& folder) {
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  if (error) throw IoError(str("cannot make the folder ", folder, ": ", error.message(), '.'));
  return made;
}

void removeFile(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  if (error) throw IoError(str("cannot remove ", file, ": ", error.message(), '.'));
}

/// Removes what a killed process was in the middle of writing.
void removePartialFiles(const fs::path& folder) {
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const auto isOf = [&](std::string_view name) { return file.filename().string().starts_with(str('.', name)); };
    if (file.extension() == ".partial" &&
        (std::ranges::any_of(kFiles, isOf) || isOf(kLatest) || isOf(kBest) || isOf(kMarker))) {
      removeFile(file);
    }
  }
}

fs::path numberedFolder(const fs::path& parent, const std::string& name, int64_t number) {
  return parent / (number <= 1 ? name : str(name, '-', number));
}

/// The numbers of the folders `NAME`, `NAME-2` and so on that exist, the highest first.
std::set<int64_t, std::greater<>> folderNumbers(const fs::path& parent, const std::string& name) {
  std::set<int64_t, std::greater<>> numbers;
  std::error_code noRunsYet;
  for (const fs::path& folder : fs::directory_iterator(parent, noRunsYet)) {
    const int64_t number = folder.filename() == name ? 1 : numberIn(folder, name + '-');
    if (number >= 1 && folder == numberedFolder(parent, name, number)) numbers.insert(number);
  }
  return numbers;
}

}  // namespace

fs::path makeNextFolder(const fs::path& parent, const std::string& name) {
  const auto numbers = folderNumbers(parent, name);
  for (int64_t number = numbers.empty() ? 1 : *numbers.begin() + 1;; ++number) {
    if (fs::path folder = numberedFolder(parent, name, number); makeFolder(folder)) return folder;
  }
}

std::optional<fs::path> lastFolder(const fs::path& parent, const std::string& name) {
  for (const int64_t number : folderNumbers(parent, name)) {
    // The folder iris-2 may be that of iris-2.yaml.
    if (fs::path folder = numberedFolder(parent, name, number); isRunOf(folder, name)) return folder;
  }
  return std::nullopt;
}

bool RunFolder::isTaken(const fs::path& folder) {
  return hasCheckpoints(folder) ||
         std::ranges::any_of(kFiles, [&](const char* name) { return fs::exists(folder / name); });
}

void RunFolder::requireUsable(const fs::path& folder, IfExists ifExists, const Config& config) {
  if (isTaken(folder) && !holdsRun(folder)) {
    throw InputError({folder}, "this is not a run folder, and has files that a run would replace. Choose another.");
  }
  if (isTaken(folder) && ifExists == IfExists::Fail) {
    throw UsageError(UsageError::Remedy::ResumeOrOverwrite, {folder}, "this folder already holds a run.");
  }
  if (ifExists == IfExists::Overwrite && config.model.pretrained && fs::exists(folder) &&
      *fs::relative(config.model.pretrained->from, folder).begin() != "..") {
    config.fail("model.from", "overwriting the run would remove this model. Choose another folder.");
  }
}

bool holdsRun(const fs::path& folder) { return fs::exists(folder / kMarker) || hasCheckpoints(folder); }

bool isRunFile(const fs::path& file) {
  const fs::path folder = file.parent_path();
  if (folder.filename() == kCheckpoints) return holdsRun(folder.parent_path());
  return holdsRun(folder) && std::ranges::any_of(kFiles, [&](const char* name) { return file.filename() == name; });
}

RunFolder::RunFolder(fs::path path) : path_(std::move(path)) {
  if (fs::exists(path_) && !fs::is_directory(path_)) throw InputError({path_}, "this is a file, not a folder.");
  makeFolder(path_ / kCheckpoints);

  // Where the file system has no locks, the run goes ahead without one.
  lock_ = ::open((path_ / kCheckpoints).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (::flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(lock_);
    throw InputError({path_}, "another process is training in this folder.");
  }
  removePartialFiles(path_);
  removePartialFiles(path_ / kCheckpoints);
}

void RunFolder::markAs(const std::string& name) const {
  if (!isRunOf(path_, name)) writeFile(path_ / kMarker, name + '\n');
}

RunFolder::~RunFolder() { ::close(lock_); }

fs::path RunFolder::numbered(std::string_view kind, int64_t number) const {
  const std::string digits = str(number);
  return path_ / kCheckpoints / str(kind, std::string(kDigits - std::min(kDigits, digits.size()), '0'), digits, ".h5");
}

std::set<int64_t, std::greater<>> RunFolder::numbersOf(std::string_view kind) const {
  std::set<int64_t, std::greater<>> numbers;
  for (const fs::path& file : fs::directory_iterator(path_ / kCheckpoints)) {
    const int64_t number = numberIn(file, kind);
    if (number >= 0 && file.filename() == numbered(kind, number).filename()) numbers.insert(number);
  }
  return numbers;
}

fs::path RunFolder::checkpoint(int64_t iteration) const { return numbered(kLatest, iteration); }

fs::path RunFolder::best(int64_t iteration) const { return numbered(kBest, iteration); }

std::vector<fs::path> RunFolder::checkpoints() const {
  std::vector<fs::path> files;
  for (const int64_t iteration : numbersOf(kLatest)) files.push_back(checkpoint(iteration));
  return files;
}

void RunFolder::prune(int64_t iteration, int64_t keep) const {
  int64_t oldest = iteration;
  for (const int64_t number : numbersOf(kLatest)) {
    if (number > iteration || keep-- <= 0) {
      removeFile(checkpoint(number));
    } else {
      oldest = number;
    }
  }
  // One saved at the very end of an epoch may not have judged that epoch yet, and refer to the best before it.
  bool covered = false;
  for (const int64_t number : numbersOf(kBest)) {
    if (covered || number > iteration) removeFile(best(number));
    covered = covered || number < oldest;
  }
}

void RunFolder::removeInnerRuns(std::string_view kind, const fs::path& except) const {
  for (const fs::path& folder : std::vector<fs::path>(fs::directory_iterator(path_ / kCheckpoints), {})) {
    if (folder != except && numberIn(folder, kind) >= 0 && holdsRun(folder)) fs::remove_all(folder);
  }
}

fs::path RunFolder::refit(int64_t iteration) const {
  fs::path folder = path_ / kCheckpoints / str(kRefit, iteration);
  removeInnerRuns(kRefit, folder);
  return folder;
}

fs::path RunFolder::fold(int64_t number) const { return path_ / kCheckpoints / str(kFold, number); }

fs::path RunFolder::trials() const { return path_ / kCheckpoints / "dl4cpp-trials"; }

fs::path RunFolder::events() const { return path_ / "tensorboard"; }

void RunFolder::clear() const {
  removeInnerRuns(kRefit);
  removeInnerRuns(kFold);
  fs::remove_all(trials());
  std::error_code absent;
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(events(), absent), {})) {
    if (file.extension() == ".dl4cpp") removeFile(file);
  }
  prune(-1, 0);
  for (const char* name : kFiles) removeFile(path_ / name);
}

}  // namespace dl4cpp::run
